target_sources(paddle_gserver PRIVATE
  batch_runner.cpp
  layout.cpp
  result_ring.cpp
  row_groups.cpp
  schema.cpp)
