target_sources(paddle_gserver PRIVATE
  convolution.cpp
  image_shape.cpp
  normalisation.cpp
  pooling.cpp
  rearranging.cpp
  resampling.cpp
  types.cpp)
