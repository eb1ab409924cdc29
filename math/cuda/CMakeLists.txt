add_library(paddle_cuda MODULE
  context.cpp
  cuda_device.cpp
  dense_product.cpp
  graph_plan.cpp
  graph_program.cpp
  kernel_group.cpp
  kernels.cu
  sparse_product.cpp
  staging.cpp)
target_link_libraries(paddle_cuda PRIVATE paddle_operations paddle_cuda_libraries)
set_target_properties(paddle_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PADDLE_RESOURCE_DIR})
