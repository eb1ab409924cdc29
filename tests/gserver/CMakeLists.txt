add_library(gserver_harness STATIC harness.cpp on_ranks.cpp)
target_link_libraries(gserver_harness PUBLIC paddle_data paddle_gserver test_devices)
add_library(gradient_check OBJECT gradient_check.cpp)
target_link_libraries(gradient_check PUBLIC gserver_harness)

paddle_test(gserver_test
  SOURCES behaviour_test.cpp gradient_test.cpp host_tables_test.cpp replay_test.cpp
  LIBRARIES gradient_check)

foreach(family cluster core image recommender recurrent repeats sequence)
  add_subdirectory(${family})
endforeach()
