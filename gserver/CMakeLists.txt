add_subdirectory(data)

add_library(paddle_gserver STATIC
  evaluation.cpp
  gradient_machine.cpp
  inspector.cpp
  layer_setup.cpp
  metrics.cpp
  model_ends.cpp
  model_parts.cpp
  network.cpp
  network_parts.cpp
  predicted_output.cpp
  routines.cpp
  step.cpp
  watched_training.cpp)
target_link_libraries(paddle_gserver
  PUBLIC paddle_math paddle_proto
  PRIVATE PkgConfig::glog PkgConfig::xxhash)
foreach(part cluster engine evaluators layers parameters repeats)
  add_subdirectory(${part})
endforeach()
