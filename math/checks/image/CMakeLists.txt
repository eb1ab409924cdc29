target_sources(paddle_checks PRIVATE checks.cpp normalisation_checks.cpp window_checks.cpp)
