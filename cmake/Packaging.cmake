# `cpack` makes two relocatable archives that unpack into the same folder:
#   all that is installed, with the third-party libraries
#   the test programs, tests/ and benchmarks/, laid out like a checkout with its build/
# `cpack -G DEB` makes a Debian package. pyproject.toml describes the wheel.
include(Installing)
if(SKBUILD)
  return()
endif()

function(install_link component link target)
  cmake_path(GET link PARENT_PATH folder)
  install(CODE "set(root \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
    file(MAKE_DIRECTORY \"\${root}/${folder}\")
    file(CREATE_LINK ${target} \"\${root}/${link}\" SYMBOLIC)"
    COMPONENT ${component} EXCLUDE_FROM_ALL)
endfunction()

set(CPACK_COMPONENTS_ALL runtime development libraries)
foreach(component IN ITEMS RUNTIME DEVELOPMENT LIBRARIES)
  set(CPACK_COMPONENT_${component}_GROUP main)
endforeach()

if(PADDLE_BUILD_TESTS)
  list(APPEND CPACK_COMPONENTS_ALL tests)
  set(only_for_tests COMPONENT tests EXCLUDE_FROM_ALL)
  foreach(target IN LISTS all_targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE AND target MATCHES "_test$")
      install_relocatable(${target} build ${only_for_tests})
    endif()
  endforeach()
  install_folders(. tests benchmarks ${only_for_tests})
  install_folders(build ${PROJECT_BINARY_DIR}/stand_ins ${only_for_tests})
  install(FILES pyproject.toml DESTINATION . ${only_for_tests})
  install_link(tests build/paddle ../bin/paddle)
  install_link(tests build/paddle_trainer ../bin/paddle_trainer)
  install_link(tests build/lib ../lib)
  install_link(tests build/share ../share)
  install_link(tests python lib/paddle/python)
  install_link(tests proto lib/paddle/proto)
  install_link(tests configs share/paddle/configs)
  install_link(tests demo share/paddle/demo)
endif()

foreach(package paddle py_paddle)
  install_link(debian lib/python3/dist-packages/${package} ../../paddle/python/${package})
endforeach()
install(FILES LICENSE DESTINATION share/doc/paddle-trainer RENAME copyright
  COMPONENT debian EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_ARCHIVE_MAIN_FILE_NAME ${CPACK_PACKAGE_FILE_NAME})
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/DebianPackage.cmake)
set(CPACK_PADDLE_BUILD_DIR ${PROJECT_BINARY_DIR})
include(CPack)
