add_library(paddle_check STATIC
  ${CMAKE_CURRENT_LIST_DIR}/check.cpp
  ${CMAKE_CURRENT_LIST_DIR}/check_training.cpp)
target_link_libraries(paddle_check PUBLIC paddle_discovery PRIVATE paddle_checks paddle_gserver paddle_proto)
