# The driver compiles the shared kernels, so they are embedded as one text.
set(kernel_dir ${PROJECT_SOURCE_DIR}/math/kernels)
file(STRINGS ${kernel_dir}/all.inc kernel_files REGEX "^#include")
list(TRANSFORM kernel_files REPLACE "^#include \"(.*)\"$" "${PROJECT_SOURCE_DIR}/\\1")
set(source_files ${CMAKE_CURRENT_SOURCE_DIR}/prelude.cl ${kernel_dir}/constants.h
  ${kernel_dir}/access.inc ${kernel_dir}/scalar.inc ${kernel_files})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source_files} ${kernel_dir}/all.inc)
set(shared_source "")
foreach(file IN LISTS source_files)
  file(READ ${file} text)
  string(APPEND shared_source "${text}")
endforeach()
file(CONFIGURE OUTPUT shared_source.inc CONTENT "R\"source(@shared_source@)source\"\n" @ONLY)

add_library(paddle_opencl MODULE
  context.cpp
  kernel_cache.cpp
  kernel_source.cpp
  memory.cpp
  opencl_device.cpp
  queued_program.cpp)
target_compile_definitions(paddle_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(paddle_opencl PRIVATE paddle_operations PkgConfig::opencl PkgConfig::xxhash)
set_target_properties(paddle_opencl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PADDLE_RESOURCE_DIR})
