add_library(paddle_math STATIC
  cgroup.cpp
  installation.cpp
  thread_pool.cpp)
target_link_libraries(paddle_math PUBLIC fmt::fmt Threads::Threads PRIVATE PkgConfig::highway)

add_subdirectory(discovery)
