#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <memory>

namespace math::cuda {

// The functions of cuDNN 8 and 9 that convolution needs, as cudnn.h declares them; few toolkits
// have that header. Handles and descriptors are pointers, enumerations are ints, and 0 is success.
struct Cudnn {
  static constexpr int kFloat = 0;
  static constexpr int kChannelsFirst = 0;
  static constexpr int kUnflipped = 1;
  static constexpr int kTensorFloatMath = 0;
  static constexpr int kFloatMath = 3;
  static constexpr int kDeterministic = 1;

  struct Suggestion {
    int algorithm;
    int status;
    float time;
    size_t memory;
    int determinism;
    int mathType;
    int reserved[3];
  };

  struct Kind {
    int (*create)(void**);
    int (*destroy)(void*);
  };

  // Each takes its two inputs, the convolution and its result, in that order.
  struct Pass {
    int (*suggest)(void* handle, void*, void*, void*, void*, int most, int* count, Suggestion*);
    int (*workspaceBytes)(void* handle, void*, void*, void*, void*, int algorithm, size_t* bytes);
    int (*run)(void* handle, const void* alpha, void*, const void*, void*, const void*, void*,
               int algorithm, void* workspace, size_t bytes, const void* beta, void*, void*);
    int roughAlgorithm;  // Winograd's with large tiles, which loses several digits
  };

  // Null unless math/discovery has offered a cuDNN that was built for this release of CUDA.
  static std::unique_ptr<Cudnn> find();

  Kind handle, tensor, filter, convolution;
  int (*setStream)(void*, cudaStream_t);
  int (*setTensor)(void*, int type, int n, int c, int h, int w, int, int, int, int);
  int (*setFilter)(void*, int type, int format, int k, int c, int h, int w);
  int (*setConvolution)(void*, int, int, int, int, int, int, int mode, int type);
  int (*setGroups)(void*, int);
  int (*setMathType)(void*, int);
  const char* (*describe)(int status);
  std::array<Pass, 3> passes;  // in the order of Convolution::Pass
};

}  // namespace math::cuda
