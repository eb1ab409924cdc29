target_sources(paddle_checks PRIVATE chain_checks.cpp checks.cpp structure_checks.cpp)
