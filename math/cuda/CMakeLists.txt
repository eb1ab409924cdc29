list_kernel_files(kernel_files)
embed_sources(${kernel_files} math/kernels/types.h math/cuda/division.h
  math/cuda/teams.cuh math/cuda/wide_dialect.cuh)

# The part that writes and compiles kernels needs no GPU, so it is tested everywhere.
add_library(paddle_cuda_sources STATIC divided_chain.cpp group_source.cpp runtime_compiler.cpp)
target_link_libraries(paddle_cuda_sources PUBLIC paddle_operations Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(paddle_cuda_sources SYSTEM PRIVATE
  $<TARGET_PROPERTY:paddle_cuda_libraries,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(paddle_cuda MODULE
  capture.cpp
  compiled_group.cpp
  context.cpp
  convolution.cpp
  cuda_device.cpp
  cudnn.cpp
  dense_product.cpp
  graph_plan.cpp
  graph_program.cpp
  interpreted_group.cpp
  kernels.cu
  nccl.cpp
  sparse_product.cpp
  staging.cpp)
target_link_libraries(paddle_cuda PRIVATE paddle_cuda_sources paddle_cuda_libraries)
set_target_properties(paddle_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PADDLE_RESOURCE_DIR})
