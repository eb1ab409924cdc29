paddle_test(gserver_test
  SOURCES behaviour_test.cpp gradient_test.cpp harness.cpp host_tables_test.cpp replay_test.cpp
  LIBRARIES paddle_gserver test_devices)
