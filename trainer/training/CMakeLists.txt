target_sources(paddle_jobs PRIVATE
  best_model.cpp
  record_rewind.cpp
  resumption.cpp
  run_identity.cpp
  stop_signals.cpp
  trials.cpp)
