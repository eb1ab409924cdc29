#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "math/cuda/division.h"
#include "math/kernels/bound_call.h"

// The entry points of kernels.cu. Each returns the status of its launch.
namespace math::cuda {

inline constexpr int kMostChainsInGroup = 63;

struct InterpretedCall {
  BoundCall call;
  Division division;
  uint32_t feedOperands;  // a bit for each operand that lies in the feed
  bool liveRowsAreFed;
};

// Independent chains that share one launch of the general kernel, which reads their calls.
struct ChainGroup {
  const InterpretedCall* calls;  // on the device
  int64_t feedShift;             // elements from the first feed to this run's
  int count;
  ChainStart starts[kMostChainsInGroup + 1];
};

// With `startsEarly` it may be scheduled while the kernels before it run, and waits for them
// itself.
cudaError_t launchGroup(const ChainGroup& group, bool startsEarly, cudaStream_t stream);
// Whether this build's code for the current device has that wait.
cudaError_t canStartEarly(bool& answer);

cudaError_t launchCopy(float* to, int64_t toStride, const float* from, int64_t fromStride,
                       int64_t rows, int64_t columns, cudaStream_t stream);

// Sparse rows filled up to their capacities with empty rows and zero entries.
struct CsrPadding {
  const int* liveRows;  // null if all are live
  const int* starts;
  const int* indices;
  const float* values;  // null if all are 1
  int rows;
  int entries;
  int* paddedStarts;
  int* paddedIndices;
  float* paddedValues;
};
cudaError_t launchCsrPadding(const CsrPadding& padding, cudaStream_t stream);

}  // namespace math::cuda
