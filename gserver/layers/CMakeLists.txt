target_sources(paddle_gserver PRIVATE
  alarm.cpp
  concat.cpp
  context_window.cpp
  costs.cpp
  data.cpp
  elementwise_terms.cpp
  finishing.cpp
  layer_types.cpp
  pooling.cpp
  projections.cpp
  recipes.cpp
  row_arithmetic.cpp
  sparse_matrix.cpp
  sum_of_terms.cpp
  term_types.cpp)
foreach(family core image recommender recurrent sequence)
  add_subdirectory(${family})
endforeach()
