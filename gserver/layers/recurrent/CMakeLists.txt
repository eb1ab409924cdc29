target_sources(paddle_gserver PRIVATE
  cells.cpp
  generation.cpp
  group.cpp
  hoisting.cpp
  loop_step.cpp
  packing.cpp
  time_loop.cpp
  time_plan.cpp
  types.cpp)
