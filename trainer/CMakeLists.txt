include(${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)

add_library(paddle_jobs STATIC
  about.cpp
  checkgrad_job.cpp
  config_text.cpp
  feature_file.cpp
  file.cpp
  job_config.cpp
  legacy_flags.cpp
  merge_job.cpp
  options.cpp
  overview.cpp
  prediction_file.cpp
  processors.cpp
  progress.cpp
  script_flags.cpp
  session.cpp
  starting_point.cpp
  stored_source.cpp
  test_job.cpp
  time_job.cpp
  timing_device.cpp)
target_link_libraries(paddle_jobs
  PUBLIC paddle_gserver paddle_data paddle_discovery paddle_math paddle_proto PkgConfig::glog
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::gflags PkgConfig::xxhash)

add_subdirectory(checkpoint)
add_subdirectory(cluster)
add_subdirectory(serving)
add_subdirectory(training)

add_executable(paddle_trainer trainer_main.cpp)
target_link_libraries(paddle_trainer PRIVATE paddle_jobs paddle_check)

add_executable(paddle paddle_main.cpp ${PROJECT_SOURCE_DIR}/math/installation.cpp)
