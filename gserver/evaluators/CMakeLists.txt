target_sources(paddle_gserver PRIVATE
  area_under_curve.cpp
  auc.cpp
  evaluator_types.cpp
  means.cpp)
