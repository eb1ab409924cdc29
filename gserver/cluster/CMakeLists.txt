target_sources(paddle_gserver PRIVATE
  across_ranks.cpp
  gradient_sums.cpp
  joined_results.cpp
  row_exchange.cpp
  sharded_tables.cpp
  sharing.cpp)
