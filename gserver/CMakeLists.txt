add_subdirectory(data)

add_library(paddle_gserver STATIC
  engine/batch_runner.cpp
  engine/layout.cpp
  engine/result_ring.cpp
  engine/row_groups.cpp
  engine/schema.cpp
  evaluators/area_under_curve.cpp
  evaluators/auc.cpp
  evaluators/evaluator_types.cpp
  evaluators/means.cpp
  gradient_machine.cpp
  layer_setup.cpp
  layers/concat.cpp
  layers/context_window.cpp
  layers/costs.cpp
  layers/data.cpp
  layers/finishing.cpp
  layers/layer_types.cpp
  layers/pooling.cpp
  layers/projections.cpp
  layers/row_arithmetic.cpp
  layers/sum_of_terms.cpp
  model_ends.cpp
  network.cpp
  network_parts.cpp
  parameters/initial_values.cpp
  parameters/optimizer.cpp
  parameters/parameter_set.cpp
  parameters/parameter_updater.cpp
  parameters/row_gradient.cpp
  parameters/schedule.cpp
  parameters/stored_array.cpp
  parameters/update_rule.cpp
  routines.cpp
  step.cpp)
target_link_libraries(paddle_gserver
  PUBLIC paddle_math paddle_proto
  PRIVATE PkgConfig::glog PkgConfig::xxhash)
