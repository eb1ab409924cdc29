target_sources(paddle_checks PRIVATE checks.cpp cost_checks.cpp move_checks.cpp)
