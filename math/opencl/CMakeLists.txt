list_kernel_files(kernel_files)
embed_sources(math/opencl/prelude.cl ${kernel_files})

add_library(paddle_opencl MODULE
  context.cpp
  kernel_cache.cpp
  kernel_source.cpp
  memory.cpp
  opencl_device.cpp
  queued_program.cpp)
target_compile_definitions(paddle_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(paddle_opencl PRIVATE paddle_operations PkgConfig::opencl)
set_target_properties(paddle_opencl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PADDLE_RESOURCE_DIR})
