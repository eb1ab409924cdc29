target_sources(paddle_jobs PRIVATE
  array_file.cpp
  checkpoint_writer.cpp
  layout.cpp
  manifest.cpp
  merged_model.cpp
  model_loader.cpp
  parameter_file.cpp
  save_dir.cpp
  save_queue.cpp
  snapshot.cpp
  stored_model.cpp)
