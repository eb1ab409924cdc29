target_sources(paddle_checks PRIVATE checks.cpp)
