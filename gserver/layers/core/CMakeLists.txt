target_sources(paddle_gserver PRIVATE
  alias_table.cpp
  block_products.cpp
  chosen_rows.cpp
  elementwise.cpp
  huber_costs.cpp
  print.cpp
  ranking_costs.cpp
  real_width.cpp
  rearranging.cpp
  selective_fc.cpp
  types.cpp
  vocabulary_costs.cpp
  whole_rows.cpp)
