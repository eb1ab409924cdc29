paddle_test(data_test
  SOURCES permutation_test.cpp pool_test.cpp provider_fixture.cpp python_process_test.cpp python_provider_test.cpp
          features_test.cpp table_files_test.cpp table_fixture.cpp
  LIBRARIES paddle_data)
