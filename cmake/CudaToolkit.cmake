# Finds CUDA 12 or 13 and enables the language. It provides:
#   PADDLE_CUDA_FOUND
#   paddle_cuda_libraries      headers, cudart, cuBLAS, cuBLASLt and cuSPARSE, with no RPATH
#   CMAKE_CUDA_ARCHITECTURES
#   lib/paddle/libpaddle_cuda.json, which tells math/discovery what the plug-in was built for
#
# FindCUDAToolkit is not used: it needs unversioned library names, which NVIDIA's wheels lack.
set(PADDLE_CUDA_DIR "" CACHE STRING "The CUDA toolkit's folder; empty to search, \"none\" to omit")
option(PADDLE_CUDA_RELEASE "Compile native code for every supported GPU architecture" OFF)

set(PADDLE_CUDA_FOUND FALSE)
set(cuda_manifest ${PADDLE_RESOURCE_DIR}/libpaddle_cuda.json)
set(cuda_oldest_architecture 60)

# The compilers that may be used, best first.
function(list_cuda_compilers result)
  if(PADDLE_CUDA_DIR)
    set(roots ${PADDLE_CUDA_DIR})
  elseif(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
    find_program(named NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} NO_CACHE REQUIRED)
    set(${result} ${named} PARENT_SCOPE)
    return()
  else()
    find_program(on_path nvcc NO_CACHE)
    if(on_path)
      cmake_path(GET on_path PARENT_PATH on_path)
    endif()
    file(GLOB side_by_side /usr/local/cuda-* /opt/cuda-* /opt/nvidia/hpc_sdk/*/*/cuda/[0-9]*)
    list(SORT side_by_side COMPARE NATURAL ORDER DESCENDING)
    set(roots ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${on_path}
      $ENV{CONDA_PREFIX} $ENV{VIRTUAL_ENV} /usr/local/cuda /opt/cuda ${side_by_side}
      $ENV{HOME}/.local /usr/local)
  endif()
  set(compilers)
  foreach(root IN LISTS roots)
    foreach(folder "" /bin /cu1?/bin /nvidia/cu1?/bin /lib/python3*/*-packages/nvidia/cu1?/bin)
      file(GLOB found ${root}${folder}/nvcc)
      list(APPEND compilers ${found})
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES compilers)
  set(${result} ${compilers} PARENT_SCOPE)
endfunction()

# Sets cuda_problem, or else cuda_release, cuda_includes, cuda_folders and cuda_sonames.
function(inspect_cuda_toolkit nvcc)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner ERROR_QUIET)
  if(NOT banner MATCHES "release ((1[23])\\.[0-9]+)")
    set(cuda_problem "it is not CUDA 12 or 13" PARENT_SCOPE)
    return()
  endif()
  set(cuda_release ${CMAKE_MATCH_1} PARENT_SCOPE)
  set(major ${CMAKE_MATCH_2})
  set(sonames libcudart.so.${major} libcublasLt.so.${major} libcublas.so.${major} libcusparse.so.12)

  file(REAL_PATH ${nvcc} real)
  cmake_path(GET real PARENT_PATH bin)
  cmake_path(GET bin PARENT_PATH root)
  # The HPC SDK keeps the maths libraries in a tree of their own.
  string(REPLACE /cuda/ /math_libs/ math_root ${root})
  file(GLOB prefixes ${root}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux ${root}/targets/sbsa-linux)
  list(APPEND prefixes ${root} ${math_root})

  foreach(name cuda_runtime.h cublas_v2.h cusparse.h ${sonames})
    unset(folder)
    find_path(folder ${name} PATHS ${prefixes}
      PATH_SUFFIXES include lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE} NO_DEFAULT_PATH NO_CACHE)
    if(NOT folder)
      set(cuda_problem "${root} has no ${name}" PARENT_SCOPE)
      return()
    elseif(name MATCHES "\\.h$")
      list(APPEND found_includes ${folder})
    else()
      list(APPEND found_folders ${folder})
    endif()
  endforeach()

  # A toolkit that refuses the host compiler must not stop the CPU build.
  if(NOT nvcc STREQUAL PADDLE_CUDA_WORKING_COMPILER)
    if(CMAKE_CUDA_HOST_COMPILER)
      set(host -ccbin ${CMAKE_CUDA_HOST_COMPILER})
    endif()
    separate_arguments(flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS} $ENV{CUDAFLAGS}")
    execute_process(COMMAND ${nvcc} ${host} ${flags} -std=c++20 -x cu -c /dev/null
        -o ${CMAKE_CURRENT_BINARY_DIR}/cuda_probe.o
      RESULT_VARIABLE failed ERROR_VARIABLE complaint OUTPUT_QUIET)
    if(failed)
      set(cuda_problem "it cannot compile (see CMAKE_CUDA_HOST_COMPILER):\n${complaint}" PARENT_SCOPE)
      return()
    endif()
  endif()

  list(REMOVE_DUPLICATES found_includes)
  list(REMOVE_DUPLICATES found_folders)
  set(cuda_problem "" PARENT_SCOPE)
  set(cuda_includes ${found_includes} PARENT_SCOPE)
  set(cuda_folders ${found_folders} PARENT_SCOPE)
  set(cuda_sonames ${sonames} PARENT_SCOPE)
endfunction()

# Spells the choice of architectures out as numbers, so that the manifest can list them.
function(choose_cuda_architectures nvcc result)
  execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE listed)
  string(REGEX MATCHALL "[0-9]+" listed "${listed}")
  foreach(architecture IN LISTS listed)
    if(architecture GREATER_EQUAL cuda_oldest_architecture)
      list(APPEND supported ${architecture})
    endif()
  endforeach()
  list(SORT supported COMPARE NATURAL)
  list(GET supported 0 oldest)
  list(GET supported -1 newest)

  set(chosen "$CACHE{CMAKE_CUDA_ARCHITECTURES}")
  if(NOT chosen)
    set(chosen "$ENV{CUDAARCHS}")
  endif()
  if(chosen MATCHES "^all" OR (PADDLE_CUDA_RELEASE AND NOT chosen))
    list(TRANSFORM supported APPEND -real OUTPUT_VARIABLE chosen)
    list(APPEND chosen ${newest}-virtual)
  elseif(NOT chosen OR chosen STREQUAL native)
    # The oldest PTX runs on every card; the cards in this machine are spared its translation.
    set(chosen ${oldest}-virtual)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
      OUTPUT_VARIABLE present ERROR_QUIET)
    string(REPLACE "." "" present "${present}")
    foreach(architecture IN LISTS supported)
      if("\n${present}" MATCHES "\n${architecture}\n")
        list(APPEND chosen ${architecture}-real)
      endif()
    endforeach()
  endif()
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

function(write_cuda_manifest)
  foreach(entry IN LISTS CMAKE_CUDA_ARCHITECTURES)
    string(REGEX MATCH "^[0-9]+" number ${entry})
    if(NOT entry MATCHES "-virtual$")
      list(APPEND native_code ${number})
    endif()
    if(NOT entry MATCHES "-real$")
      list(APPEND ptx_code ${number})
    endif()
  endforeach()
  list(JOIN native_code ", " native_code)
  list(JOIN ptx_code ", " ptx_code)
  list(JOIN cuda_folders "\", \"" folders)
  string(REPLACE . ", " release ${cuda_release})
  file(CONFIGURE OUTPUT ${cuda_manifest} CONTENT [[
{"release": [${release}], "native": [${native_code}], "ptx": [${ptx_code}], "folders": ["${folders}"]}
]])
endfunction()

set(cuda_compilers)
string(TOLOWER "${PADDLE_CUDA_DIR}" cuda_choice)
if(NOT cuda_choice MATCHES "^(none|off)$")
  list_cuda_compilers(cuda_compilers)
  set(cuda_problem "it has no nvcc")
  foreach(candidate IN LISTS cuda_compilers)
    inspect_cuda_toolkit(${candidate})
    if(NOT cuda_problem)
      set(cuda_compiler ${candidate})
      set(PADDLE_CUDA_FOUND TRUE)
      break()
    endif()
    message(STATUS "Passing over ${candidate}: ${cuda_problem}")
  endforeach()
  if(PADDLE_CUDA_DIR AND NOT PADDLE_CUDA_FOUND)
    message(FATAL_ERROR "PADDLE_CUDA_DIR=${PADDLE_CUDA_DIR} cannot be used: ${cuda_problem}")
  endif()
endif()

if(NOT PADDLE_CUDA_FOUND)
  message(STATUS "CUDA: none, so the CUDA plug-in is not built")
  file(REMOVE ${cuda_manifest} ${PADDLE_RESOURCE_DIR}/libpaddle_cuda.so)
  return()
endif()
if(PADDLE_CUDA_WORKING_COMPILER AND NOT cuda_compiler STREQUAL PADDLE_CUDA_WORKING_COMPILER)
  message(FATAL_ERROR "This build folder uses ${PADDLE_CUDA_WORKING_COMPILER}, and CMake cannot "
    "change a compiler. Use a new build folder for ${cuda_compiler}.")
endif()
set(PADDLE_CUDA_WORKING_COMPILER ${cuda_compiler} CACHE INTERNAL "")

set(CMAKE_CUDA_COMPILER ${cuda_compiler})
choose_cuda_architectures(${cuda_compiler} CMAKE_CUDA_ARCHITECTURES)
list(TRANSFORM cuda_folders PREPEND -L OUTPUT_VARIABLE cuda_folder_flags)
# CMake's trial program must link, and in a wheel nvcc looks in a lib64 that does not exist.
list(JOIN cuda_folders ":" cuda_library_path)
set(ENV{LIBRARY_PATH} "${cuda_library_path}:$ENV{LIBRARY_PATH}")
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)

# CMake learned nvcc's C++20 flag only in 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)

# Given as flags, the libraries add no RPATH: math/discovery chooses their files at run time.
list(TRANSFORM cuda_sonames PREPEND -l: OUTPUT_VARIABLE cuda_library_flags)
add_library(paddle_cuda_libraries INTERFACE)
target_include_directories(paddle_cuda_libraries SYSTEM INTERFACE ${cuda_includes})
target_link_libraries(paddle_cuda_libraries INTERFACE ${cuda_folder_flags} ${cuda_library_flags})
target_compile_options(paddle_cuda_libraries INTERFACE
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all;-Wno-deprecated-gpu-targets>")

write_cuda_manifest()
message(STATUS "CUDA: ${cuda_release} (${cuda_compiler}) for ${CMAKE_CUDA_ARCHITECTURES}")
