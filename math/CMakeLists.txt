configure_file(release.h.in release.h)

# What the plug-ins share with the programs.
add_library(paddle_operations STATIC
  binary_cache.cpp
  convolution_by_products.cpp
  kernel_signatures.cpp
  operation.cpp)
target_link_libraries(paddle_operations PUBLIC fmt::fmt PRIVATE PkgConfig::xxhash)

set(kernel_families core evaluators image recommender recurrent retrieval sequence totals)
list(TRANSFORM kernel_families REPLACE ".+" "cpu/loops/\\0.cpp" OUTPUT_VARIABLE kernel_loops)
list(APPEND kernel_loops cpu/loops/base.cpp cpu/loops/plain_steps.cpp
  cpu/column_update_task.cpp cpu/indexing_loops.cpp)

add_library(paddle_math STATIC
  ${kernel_loops}
  catalogue.cpp
  cgroup.cpp
  core_watch.cpp
  cpu/blas.cpp
  cpu/convolution_loops.cpp
  cpu/convolution_method.cpp
  cpu/convolution_task.cpp
  cpu/cpu_device.cpp
  cpu/cpu_loop.cpp
  cpu/cpu_program.cpp
  cpu/cpu_waves.cpp
  cpu/direct_convolution.cpp
  cpu/host_product.cpp
  cpu/kernel_loops.cpp
  cpu/kernel_task.cpp
  cpu/packed_product.cpp
  cpu/product_loops.cpp
  cpu/product_task.cpp
  cpu/transposing_loops.cpp
  cpu/winograd_convolution.cpp
  gpu_catalogue.cpp
  installation.cpp
  loop_program.cpp
  matrix.cpp
  recorder.cpp
  row_totals.cpp
  scheduler.cpp
  thread_choice.cpp
  thread_pool.cpp
  windows.cpp)
target_link_libraries(paddle_math
  PUBLIC paddle_operations Threads::Threads
  PRIVATE PkgConfig::highway PkgConfig::openblas)
set(kernel_options -fno-math-errno -ffp-contract=fast)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Setting up induction variables for every operand costs more than a short row does.
  list(APPEND kernel_options -fno-ivopts)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND kernel_options -mprfchw)  # older processors ignore the instruction
endif()
set_source_files_properties(${kernel_loops} PROPERTIES COMPILE_OPTIONS "${kernel_options}")

add_library(paddle_checks STATIC
  checks/element_checks.cpp
  checks/indexing_checks.cpp
  checks/memory_checks.cpp
  checks/optimizer_checks.cpp
  checks/product_checks.cpp
  checks/row_checks.cpp
  checks/trial.cpp)
target_link_libraries(paddle_checks PUBLIC paddle_math)
foreach(family IN LISTS kernel_families)
  add_subdirectory(checks/${family})
endforeach()

add_subdirectory(cluster)
add_subdirectory(discovery)

include(EmbedSources)
if(PADDLE_CUDA_FOUND)
  add_subdirectory(cuda)
endif()
pkg_check_modules(opencl IMPORTED_TARGET OpenCL clblast)
if(opencl_FOUND)
  add_subdirectory(opencl)
endif()
