# What only a wheel has. scikit-build-core adds the Python package.
if(SKBUILD_STATE STREQUAL editable)
  message(FATAL_ERROR "`pip install -e` is not supported. Run scripts/build.sh, and use the "
    "checkout with PYTHONPATH=build/lib/paddle/python.")
endif()
if(NOT TARGET paddle_engine)
  message(FATAL_ERROR "A wheel needs pybind11 and Python's headers (on Debian, python3-dev).")
endif()

find_package(Python REQUIRED COMPONENTS Interpreter)
add_executable(launcher launcher.c)
target_compile_definitions(launcher PRIVATE
  PYTHON="python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
foreach(command paddle paddle_trainer)
  install(PROGRAMS $<TARGET_FILE:launcher> DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${command})
endforeach()

install(FILES redirect.py DESTINATION ${tree}lib/paddle/python/paddle RENAME __init__.py)
