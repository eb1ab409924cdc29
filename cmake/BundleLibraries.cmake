# Runs at installation: copies the shared libraries that `binaries` need, with their licences.
cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

# The C and C++ runtimes stay the machine's own, since its GPU drivers are built against them. So do
# MPI and NVIDIA's libraries, which must suit its network and its driver.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${binaries} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES
    "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so" "^lib(mpi|open-)"
    "^lib(cuda|cudart|cublas|cublasLt|cusparse|nvJitLink|nccl)\\.so")

set(patterns)
foreach(library IN LISTS libraries)
  file(REAL_PATH ${library} real)
  cmake_path(GET library FILENAME soname)
  file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/${tree}lib/paddle/libraries RENAME ${soname})
  # The package database may know it with or without /usr.
  string(REGEX REPLACE "^/usr/|^/" "*/" pattern ${real})
  list(APPEND patterns ${pattern})
endforeach()

set(licences ${CMAKE_INSTALL_PREFIX}/${tree}share/paddle/licenses)
execute_process(COMMAND dpkg-query --search ${patterns} */nlohmann/json.hpp
  OUTPUT_VARIABLE owners RESULT_VARIABLE incomplete)
if(incomplete)
  message(WARNING "Not every bundled library is from a Debian package. Add their licences to "
    "share/paddle/licenses before you distribute this: ${libraries}")
endif()
string(REGEX MATCHALL "\n[^:\n ]+:" owners "\n${owners}")
foreach(owner IN LISTS owners)
  string(REGEX MATCH "[^:\n]+" package ${owner})
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    file(INSTALL ${notice} DESTINATION ${licences} RENAME ${package})
  else()
    message(WARNING "This system lacks ${package}'s licence; add it to share/paddle/licenses")
  endif()
endforeach()
# The notices refer to these texts.
if(EXISTS /usr/share/common-licenses)
  file(INSTALL /usr/share/common-licenses DESTINATION ${licences})
endif()

cmake_policy(POP)
