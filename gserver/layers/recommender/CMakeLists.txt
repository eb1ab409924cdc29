target_sources(paddle_gserver PRIVATE
  factorization_machine.cpp
  fields.cpp
  history_attention.cpp
  logit_costs.cpp
  types.cpp)
