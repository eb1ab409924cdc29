pkg_check_modules(highway_sort REQUIRED IMPORTED_TARGET GLOBAL libhwy-contrib libhwy)
target_link_libraries(paddle_gserver PRIVATE PkgConfig::highway_sort)

target_sources(paddle_gserver PRIVATE
  area_under_curve.cpp
  auc.cpp
  class_figures.cpp
  evaluator_types.cpp
  kept_rows.cpp
  means.cpp
  printers.cpp
  result_file.cpp
  scored_row.cpp
  sequence_figures.cpp
  text_printer.cpp)
