target_sources(paddle_jobs PRIVATE failure.cpp placement.cpp run_on_ranks.cpp)
target_link_libraries(paddle_jobs PRIVATE paddle_process_ranks)
