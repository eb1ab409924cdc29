paddle_test(repeated_rows_test
  SOURCES repeated_rows_test.cpp table_rows_test.cpp
  LIBRARIES gserver_harness paddle_data)
