# cpack reads this before it makes each kind of package.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

set(CPACK_COMPONENTS_ALL runtime development debian)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY OFF)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_PACKAGE_NAME paddle-trainer)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Fast trainer for recommenders and layer-based networks")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The paddle commands, the ready-made configs, the Python package and the C++ library.")
if(NOT CPACK_PACKAGE_CONTACT)
  set(CPACK_PACKAGE_CONTACT "The paddle_trainer project")
endif()

set(resources ${CPACK_PADDLE_BUILD_DIR}/lib/paddle)
execute_process(COMMAND /usr/bin/python3 -c [[
import sys, sysconfig
print(sysconfig.get_config_var("EXT_SUFFIX"), sys.version_info.minor, sep=";", end="")]]
  OUTPUT_VARIABLE python COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT python suffix minor)
if(NOT EXISTS ${resources}/_engine${suffix})
  message(FATAL_ERROR "The package needs the Python extension for Debian's own Python. Install "
    "python3-dev and pybind11-dev, and build with -DPython_EXECUTABLE=/usr/bin/python3.")
endif()
math(EXPR next_minor "${minor} + 1")

# CPack's own search would make every plug-in's libraries a requirement.
set(files -dDepends ${CPACK_PADDLE_BUILD_DIR}/paddle_trainer ${resources}/_engine${suffix})
if(EXISTS ${resources}/libpaddle_mpi.so)
  list(APPEND files -dRecommends ${resources}/libpaddle_mpi.so)
endif()
if(EXISTS ${resources}/libpaddle_opencl.so)
  list(APPEND files -dSuggests ${resources}/libpaddle_opencl.so)
endif()
set(scratch ${CPACK_PADDLE_BUILD_DIR}/_CPack_Packages/shlibdeps)
file(WRITE ${scratch}/debian/control "")
execute_process(COMMAND dpkg-shlibdeps -O --warnings=0 ${files} WORKING_DIRECTORY ${scratch}
  OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)
foreach(field Depends Recommends Suggests)
  string(TOUPPER ${field} upper)
  if(found MATCHES "shlibs:${field}=([^\n]+)")
    set(CPACK_DEBIAN_PACKAGE_${upper} ${CMAKE_MATCH_1})
  endif()
endforeach()
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS
  ", python3 (>= 3.${minor}~), python3 (<< 3.${next_minor}), python3-numpy")
