target_sources(paddle_jobs PRIVATE
  csv_writer.cpp
  embeddings.cpp
  predict.cpp
  ranker.cpp
  ranking_figures.cpp
  recommend.cpp
  serving_flags.cpp
  serving_jobs.cpp
  trained_model.cpp)
