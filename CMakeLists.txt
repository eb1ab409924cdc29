cmake_minimum_required(VERSION 3.22)
project(paddle_trainer VERSION 1.1.0 LANGUAGES C CXX)

option(PADDLE_BUILD_TESTS "Build the test programs" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR})

# The build tree mirrors an installation: see math/installation.h.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(PADDLE_RESOURCE_DIR ${PROJECT_BINARY_DIR}/lib/paddle)
file(MAKE_DIRECTORY ${PADDLE_RESOURCE_DIR})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PADDLE_RESOURCE_DIR}/python SYMBOLIC)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Dependencies)
include(CudaToolkit)

add_subdirectory(proto)
add_subdirectory(math)
add_subdirectory(gserver)
add_subdirectory(trainer)
if(PADDLE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks/layers)
endif()

include(Packaging)
