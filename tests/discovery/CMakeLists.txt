paddle_test(discovery_test SOURCES diagnosis_test.cpp LIBRARIES paddle_discovery)

# Stand-ins for NVIDIA's libraries, which test_loading.py lays out in installations of its own.
function(stand_in folder name soversion)
  set(target stand_in_${folder}_${name})
  add_library(${target} SHARED stand_in_${ARGV3}.c)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .so.${soversion} SKIP_BUILD_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins/${folder})
  if(ARGC GREATER 4)
    string(REPLACE . , version ${ARGV4})
    target_compile_definitions(${target} PRIVATE VERSION=${version})
  endif()
endfunction()

function(stand_in_release release runtime blas sparse)
  string(REGEX MATCH "^[0-9]+" major ${release})
  string(REGEX MATCH "^[0-9]+" sparse_major ${sparse})
  stand_in(${release} cudart ${major} library ${runtime})
  stand_in(${release} cublas ${major} library ${blas})
  stand_in(${release} cublasLt ${major} library ${blas})
  stand_in(${release} cusparse ${sparse_major} library ${sparse})
endfunction()

stand_in(driver cuda 1 driver)
stand_in(cudnn cudnn_graph 9 library 9.1.7)
stand_in_release(10.2 10.2.0 10.2.2 10.3.1)
stand_in_release(12.4 12.4.0 12.4.5 12.3.1)
stand_in_release(12.8 12.8.0 12.8.4 12.5.8)
stand_in_release(13.0 13.0.0 13.1.0 12.6.3)

add_library(stand_in_plugin MODULE stand_in_plugin.cpp)
target_link_libraries(stand_in_plugin PRIVATE fmt::fmt stand_in_12.4_cudart)
set_target_properties(stand_in_plugin PROPERTIES
  OUTPUT_NAME paddle_cuda SKIP_BUILD_RPATH ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins)
