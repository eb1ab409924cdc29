target_sources(paddle_gserver PRIVATE
  batch_plan.cpp
  batch_runner.cpp
  layer_stack.cpp
  layout.cpp
  model_outline.cpp
  result_ring.cpp
  row_groups.cpp
  schema.cpp)

foreach(source cpu/cpu_loop cpu/cpu_waves cpu/packed_product loop_program)
  target_sources(paddle_math PRIVATE ${PROJECT_SOURCE_DIR}/math/${source}.cpp)
endforeach()
