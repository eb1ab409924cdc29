add_library(paddle_data STATIC
  python_process.cpp)
target_link_libraries(paddle_data PUBLIC paddle_math paddle_proto)
