find_package(GTest REQUIRED)
include(GoogleTest)
# Optimising the tests' own code would take longer than running it.
add_compile_options(-O0)

# paddle_test(NAME SOURCES files... LIBRARIES targets...) builds build/NAME and lists it in CTest.
function(paddle_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

foreach(part math discovery cluster data fuzz gserver trainer)
  add_subdirectory(${part})
endforeach()
