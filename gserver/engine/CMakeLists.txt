target_sources(paddle_gserver PRIVATE
  batch_plan.cpp
  batch_runner.cpp
  layer_stack.cpp
  layout.cpp
  model_outline.cpp
  result_ring.cpp
  row_groups.cpp
  schema.cpp
  unit_selection.cpp)
