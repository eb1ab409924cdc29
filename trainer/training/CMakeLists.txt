target_sources(paddle_jobs PRIVATE
  best_model.cpp
  event_file.cpp
  record_rewind.cpp
  resumption.cpp
  run_folder.cpp
  run_identity.cpp
  run_record.cpp
  selection.cpp
  statistics.cpp
  stop_signals.cpp
  train_job.cpp
  trials.cpp)
