# The Python extensions `paddle._engine` and `paddle._encoder`. The programs need neither.
find_package(Python 3.9 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  # Providers use it where it suits their interpreter.
  Python_add_library(paddle_encoder MODULE WITH_SOABI encoder.cpp)
  set_target_properties(paddle_encoder PROPERTIES
    OUTPUT_NAME _encoder
    LIBRARY_OUTPUT_DIRECTORY ${PADDLE_RESOURCE_DIR}
    CXX_VISIBILITY_PRESET hidden)
  add_dependencies(paddle_trainer paddle_encoder)
  find_package(pybind11 CONFIG QUIET)
endif()
if(NOT pybind11_FOUND)
  message(STATUS "Python binding: none, for want of pybind11 or Python's headers")
  return()
endif()
message(STATUS "Python binding: for ${Python_EXECUTABLE}")

Python_add_library(paddle_engine MODULE WITH_SOABI
  columns.cpp
  description.cpp
  fed_batch.cpp
  forks.cpp
  gil.cpp
  machine.cpp
  model.cpp
  module.cpp
  runtime.cpp
  training.cpp)
target_link_libraries(paddle_engine PRIVATE pybind11::headers paddle_jobs)
add_dependencies(paddle_engine paddle_encoder)
# Only the entry point is exported, so nothing clashes with the process's other extensions.
target_link_options(paddle_engine PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(paddle_engine PROPERTIES
  OUTPUT_NAME _engine
  LIBRARY_OUTPUT_DIRECTORY ${PADDLE_RESOURCE_DIR}
  CXX_VISIBILITY_PRESET hidden)
