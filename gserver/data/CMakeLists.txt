find_package(ZLIB REQUIRED)

add_library(paddle_data STATIC
  column.cpp
  data_provider.cpp
  gather.cpp
  open_provider.cpp
  paged_array.cpp
  pooled_provider.cpp
  provider_channel.cpp
  python_process.cpp
  python_source.cpp
  reply_stream.cpp
  sample_table.cpp
  slot_checker.cpp)
target_link_libraries(paddle_data
  PUBLIC paddle_math paddle_proto
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::glog PkgConfig::highway PkgConfig::xxhash
          ZLIB::ZLIB)
add_subdirectory(../features ${CMAKE_CURRENT_BINARY_DIR}/features)
