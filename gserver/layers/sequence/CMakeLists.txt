target_sources(paddle_gserver PRIVATE
  crf.cpp
  ctc.cpp
  regrouping.cpp
  selection.cpp
  spans.cpp
  stepwise.cpp
  table_program.cpp
  types.cpp)
