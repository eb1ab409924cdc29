target_sources(paddle_math PRIVATE communicator.cpp thread_ranks.cpp)
