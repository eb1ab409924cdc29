paddle_test(trainer_test SOURCES files_test.cpp LIBRARIES paddle_jobs PkgConfig::xxhash)
