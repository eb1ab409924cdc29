paddle_test(image_layers_test
  SOURCES behaviour_test.cpp gradient_test.cpp
  LIBRARIES gradient_check)
