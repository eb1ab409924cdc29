add_library(paddle_proto STATIC)
foreach(name DataConfig ModelConfig ParameterConfig TablesConfig TrainerConfig UseConfig)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb.h)
  add_custom_command(
    OUTPUT ${generated}
    COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto
    DEPENDS ${name}.proto)
  target_sources(paddle_proto PRIVATE ${generated})
endforeach()
target_link_libraries(paddle_proto PUBLIC protobuf::libprotobuf)
