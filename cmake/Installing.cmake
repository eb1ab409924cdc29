# What `cmake --install` installs, in the layout of math/installation.h. The components are:
#   runtime       the programs, plug-ins, Python package, configs, demos and manual
#   development   the C++ library, its headers and its CMake package
#   libraries     copies of the third-party libraries; only when asked for

function(list_targets directory result)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  get_directory_property(subdirectories DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    list_targets(${subdirectory} below)
    list(APPEND targets ${below})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

# Further arguments go to install(). An RPATH, unlike a RUNPATH, also serves the bundled libraries'
# own dependencies.
function(install_relocatable target folder)
  file(RELATIVE_PATH bundled /${folder} /lib/paddle/libraries)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${bundled}")
  target_link_options(${target} PRIVATE $<HOST_LINK:LINKER:--disable-new-dtags>)
  install(TARGETS ${target} ${ARGN} DESTINATION ${tree}${folder})
endfunction()

function(install_folders destination)
  install(DIRECTORY ${ARGN} DESTINATION ${destination} USE_SOURCE_PERMISSIONS
    PATTERN __pycache__ EXCLUDE PATTERN ".*" EXCLUDE)
endfunction()

set(tree "")
if(SKBUILD)
  set(tree paddle/_native/)
endif()
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
list_targets(${PROJECT_SOURCE_DIR} all_targets)

set(runtime_targets paddle paddle_trainer)
install_relocatable(paddle bin)
install_relocatable(paddle_trainer bin)
foreach(target IN LISTS all_targets)
  get_target_property(folder ${target} LIBRARY_OUTPUT_DIRECTORY)
  if(folder STREQUAL PADDLE_RESOURCE_DIR)
    install_relocatable(${target} lib/paddle)
    list(APPEND runtime_targets ${target})
  endif()
endforeach()
if(TARGET paddle_cuda)
  install(FILES ${PADDLE_RESOURCE_DIR}/libpaddle_cuda.json DESTINATION ${tree}lib/paddle)
endif()

# The config language reads the schema.
install(DIRECTORY proto DESTINATION ${tree}lib/paddle FILES_MATCHING PATTERN *.proto)
install_folders(${tree}share/paddle configs demo docs)
install(FILES LICENSE README.md DESTINATION ${tree}share/paddle)

list(TRANSFORM runtime_targets REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE binaries)
install(CODE "set(binaries \"${binaries}\")\nset(tree \"${tree}\")"
  COMPONENT libraries EXCLUDE_FROM_ALL)
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/BundleLibraries.cmake COMPONENT libraries EXCLUDE_FROM_ALL)

if(SKBUILD)
  add_subdirectory(${CMAKE_CURRENT_LIST_DIR}/wheel)
  return()
endif()

install_folders(lib/paddle python)
# Without bytecode, a Python that may not write any compiles the package for each config it reads.
find_package(Python 3.9 QUIET COMPONENTS Interpreter)
if(Python_Interpreter_FOUND)
  add_custom_target(paddle_bytecode
    COMMAND ${Python_EXECUTABLE} -m compileall -qq ${PROJECT_SOURCE_DIR}/python || true)
  add_dependencies(paddle_trainer paddle_bytecode)
  install(CODE "execute_process(COMMAND \"${Python_EXECUTABLE}\" -m compileall -qq -d python
    --invalidation-mode checked-hash \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/paddle/python\")")
endif()

if(TARGET paddle_api)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
  set_target_properties(paddle_api PROPERTIES
    EXPORT_NAME model VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  target_include_directories(paddle_api INTERFACE $<INSTALL_INTERFACE:include>)
  install_relocatable(paddle_api lib EXPORT PaddleTrainerConfig)
  install_folders(include api/include/)
  install_folders(share/paddle api/example)

  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(PaddleTrainerConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(EXPORT PaddleTrainerConfig NAMESPACE PaddleTrainer:: DESTINATION lib/cmake/PaddleTrainer)
  install(FILES ${PROJECT_BINARY_DIR}/PaddleTrainerConfigVersion.cmake
    DESTINATION lib/cmake/PaddleTrainer)
endif()
