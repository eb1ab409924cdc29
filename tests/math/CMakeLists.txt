add_library(test_devices STATIC test_devices.cpp)
target_link_libraries(test_devices PUBLIC paddle_discovery GTest::gtest)

paddle_test(math_test
  SOURCES cgroup_test.cpp host_product_test.cpp primitives_test.cpp scheduling_test.cpp
  LIBRARIES paddle_checks test_devices PkgConfig::highway)
if(TARGET paddle_cuda_sources)
  target_sources(math_test PRIVATE cuda_source_test.cpp nccl_test.cpp)
  target_link_libraries(math_test PRIVATE paddle_cuda_sources)
endif()
