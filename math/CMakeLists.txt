# What the plug-ins share with the programs.
add_library(paddle_operations STATIC operation.cpp)
target_link_libraries(paddle_operations PUBLIC fmt::fmt)

add_library(paddle_math STATIC
  cgroup.cpp
  checks/element_checks.cpp
  checks/indexing_checks.cpp
  checks/memory_checks.cpp
  checks/optimizer_checks.cpp
  checks/product_checks.cpp
  checks/row_checks.cpp
  checks/trial.cpp
  cpu/cpu_device.cpp
  cpu/cpu_program.cpp
  cpu/kernel_loops.cpp
  cpu/kernel_task.cpp
  cpu/product_task.cpp
  installation.cpp
  matrix.cpp
  recorder.cpp
  thread_pool.cpp)
target_link_libraries(paddle_math
  PUBLIC paddle_operations Threads::Threads
  PRIVATE PkgConfig::highway PkgConfig::openblas)
set_source_files_properties(cpu/kernel_loops.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-ffp-contract=fast")

add_subdirectory(discovery)

if(PADDLE_CUDA_FOUND)
  add_subdirectory(cuda)
endif()
pkg_check_modules(opencl IMPORTED_TARGET OpenCL clblast)
if(opencl_FOUND)
  add_subdirectory(opencl)
endif()
