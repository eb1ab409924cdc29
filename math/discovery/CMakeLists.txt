add_library(paddle_discovery STATIC
  backend.cpp
  cuda_backend.cpp
  cuda_driver.cpp
  cuda_libraries.cpp
  diagnosis.cpp
  library_search.cpp
  opencl_backend.cpp
  select_device.cpp
  shared_library.cpp)
target_link_libraries(paddle_discovery
  PUBLIC paddle_math
  PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
