# The files that `file` includes, directly or not, in that order, and then `file` itself.
function(list_included_files result file)
  file(STRINGS ${PROJECT_SOURCE_DIR}/${file} includes REGEX "^#include")
  list(TRANSFORM includes REPLACE "^#include \"(.*)\"$" "\\1")
  set(files "")
  foreach(included IN LISTS includes)
    list_included_files(nested ${included})
    list(APPEND files ${nested})
  endforeach()
  set(${result} ${files} ${file} PARENT_SCOPE)
endfunction()

# The kernel files in the order of their inclusion, from the project's root.
function(list_kernel_files result)
  list_included_files(files math/kernels/families.inc)
  set(${result} math/kernels/constants.h math/kernels/access.inc math/kernels/scalar.inc ${files}
    PARENT_SCOPE)
endfunction()

# Writes embedded_sources.inc, a `{"path", "text"},` for each file, for a compiler at run time.
function(embed_sources)
  set(entries "")
  foreach(file IN LISTS ARGN)
    file(READ ${PROJECT_SOURCE_DIR}/${file} text)
    string(APPEND entries "{\"${file}\", R\"source(${text})source\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded_sources.inc CONTENT "@entries@" @ONLY)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()
