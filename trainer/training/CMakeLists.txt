target_sources(paddle_jobs PRIVATE
  stop_signals.cpp)
