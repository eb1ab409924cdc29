target_sources(paddle_gserver PRIVATE
  initial_values.cpp
  optimizer.cpp
  parameter_set.cpp
  parameter_updater.cpp
  row_gradient.cpp
  schedule.cpp
  sparse_pattern.cpp
  stored_array.cpp
  update_rule.cpp)
