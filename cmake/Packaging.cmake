# `cpack` makes two relocatable archives that unpack into the same folder:
#   runtime   bin/, lib/ and share/
#   tests     the test programs, tests/ and benchmarks/, laid out like a checkout with its build/

function(list_targets directory result)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  get_directory_property(subdirectories DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    list_targets(${subdirectory} below)
    list(APPEND targets ${below})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

# An RPATH, unlike a RUNPATH, also serves the bundled libraries' own dependencies.
function(install_relocatable target folder component)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${ARGN}")
  target_link_options(${target} PRIVATE $<HOST_LINK:LINKER:--disable-new-dtags>)
  install(TARGETS ${target} DESTINATION ${folder} COMPONENT ${component})
endfunction()

function(install_folders component destination)
  install(DIRECTORY ${ARGN} DESTINATION ${destination} COMPONENT ${component}
    USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE PATTERN ".*" EXCLUDE)
endfunction()

function(install_link link target)
  install(CODE "file(CREATE_LINK ${target} \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${link}\" SYMBOLIC)"
    COMPONENT tests)
endfunction()

set(shipped_binaries)
list_targets(${PROJECT_SOURCE_DIR} all_targets)
foreach(target IN LISTS all_targets)
  get_target_property(type ${target} TYPE)
  if(target MATCHES "^paddle(_trainer)?$")
    install_relocatable(${target} bin runtime ../lib)
    list(APPEND shipped_binaries $<TARGET_FILE:${target}>)
  elseif(target MATCHES "^paddle_(cuda|opencl)$")
    install_relocatable(${target} lib/paddle runtime ..)
    list(APPEND shipped_binaries $<TARGET_FILE:${target}>)
  elseif(type STREQUAL EXECUTABLE AND target MATCHES "_test$")
    install_relocatable(${target} build tests ../lib)
  endif()
endforeach()

if(TARGET paddle_cuda)
  install(FILES ${PADDLE_RESOURCE_DIR}/libpaddle_cuda.json DESTINATION lib/paddle COMPONENT runtime)
endif()
install_folders(runtime lib/paddle python)
# Without bytecode, a Python that may not write any compiles the package for each config it reads.
find_program(PYTHON3 python3)
if(PYTHON3)
  add_custom_target(paddle_bytecode
    COMMAND ${PYTHON3} -m compileall -qq ${PROJECT_SOURCE_DIR}/python || true)
  add_dependencies(paddle_trainer paddle_bytecode)
  install(CODE "execute_process(COMMAND ${PYTHON3} -m compileall -qq --invalidation-mode checked-hash
    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/paddle/python\")" COMPONENT runtime)
endif()
# The config language reads the schema.
install(DIRECTORY proto DESTINATION lib/paddle COMPONENT runtime FILES_MATCHING PATTERN *.proto)
install_folders(runtime share/paddle configs demo docs)
install(FILES LICENSE README.md DESTINATION share/paddle COMPONENT runtime OPTIONAL)
install(CODE "set(binaries \"${shipped_binaries}\")" COMPONENT runtime)
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/BundleLibraries.cmake COMPONENT runtime)
set(CPACK_COMPONENTS_ALL runtime)

if(PADDLE_BUILD_TESTS)
  list(APPEND CPACK_COMPONENTS_ALL tests)
  install_folders(tests . tests benchmarks)
  install_folders(tests build ${PROJECT_BINARY_DIR}/stand_ins)
  install(FILES pyproject.toml DESTINATION . COMPONENT tests)
  install_link(build/paddle ../bin/paddle)
  install_link(build/paddle_trainer ../bin/paddle_trainer)
  install_link(build/lib ../lib)
  install_link(python lib/paddle/python)
  install_link(proto lib/paddle/proto)
  install_link(configs share/paddle/configs)
  install_link(demo share/paddle/demo)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_ARCHIVE_RUNTIME_FILE_NAME ${CPACK_PACKAGE_FILE_NAME})
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
set(CPACK_STRIP_FILES ON)
include(CPack)
