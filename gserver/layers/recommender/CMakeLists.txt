target_sources(paddle_gserver PRIVATE types.cpp)
