target_sources(paddle_gserver PRIVATE
  distinct_units.cpp
  key_choice.cpp
  partial_terms.cpp
  repeated_rows.cpp
  row_graph.cpp
  row_spaces.cpp)
