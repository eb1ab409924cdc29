cmake_minimum_required(VERSION 3.22)
project(score LANGUAGES CXX)

find_package(PaddleTrainer REQUIRED)
add_executable(score score.cpp)
target_link_libraries(score PRIVATE PaddleTrainer::model)
