paddle_test(core_layers_test
  SOURCES behaviour_test.cpp gradient_test.cpp
  LIBRARIES gradient_check PkgConfig::glog)
