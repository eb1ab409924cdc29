target_sources(paddle_jobs PRIVATE
  csv_writer.cpp
  embeddings.cpp
  held_samples.cpp
  input_samples.cpp
  lanes.cpp
  output.cpp
  predictor.cpp
  ranker.cpp
  ranking_figures.cpp
  served_model.cpp
  serving_flags.cpp
  serving_jobs.cpp
  trained_model.cpp)
