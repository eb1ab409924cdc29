# The library for programs that use a trained model. It exports only what its header declares.
add_library(paddle_api SHARED model.cpp)
target_include_directories(paddle_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(paddle_api INTERFACE cxx_std_17)
target_link_libraries(paddle_api PRIVATE paddle_jobs)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(paddle_api PRIVATE LINKER:--version-script=${exports})
set_target_properties(paddle_api PROPERTIES
  OUTPUT_NAME paddle_model
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${exports}
  CXX_VISIBILITY_PRESET hidden)

if(PADDLE_BUILD_TESTS)
  # tests/cli/test_models_in_programs.py runs it.
  add_executable(api_user ${PROJECT_SOURCE_DIR}/tests/api/api_user.cpp)
  target_link_libraries(api_user PRIVATE paddle_api Threads::Threads)
endif()
