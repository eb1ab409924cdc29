add_library(layer_timing STATIC cases.cpp meter.cpp timing.cpp traffic.cpp)
target_link_libraries(layer_timing PUBLIC gserver_harness paddle_jobs)

add_executable(layer_benchmark main.cpp)
target_link_libraries(layer_benchmark PRIVATE layer_timing PkgConfig::gflags)

find_package(GTest REQUIRED)
paddle_test(layer_benchmark_test SOURCES cases_test.cpp LIBRARIES layer_timing)
