#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "math/kernels/bound_call.h"

// The entry points of kernels.cu. Each returns the status of its launch.
namespace math::cuda {

inline constexpr int kBlockThreads = 128;

// A kernel call with its division into teams. A team of 2^laneShift threads takes one chunk of
// one row.
struct DividedCall {
  BoundCall call;
  int laneShift;
  int chunkColumns;
  int chunksPerRow;
};

// Independent calls that share one launch. Call i has the blocks from ends[i - 1] to ends[i] - 1.
struct CallGroup {
  static constexpr int kMostCalls = 64;

  const DividedCall* calls;  // on the device
  int count;
  uint32_t ends[kMostCalls];
};

// With `startsEarly` it may be scheduled while the kernels before it run, and waits for them
// itself.
cudaError_t launchGroup(const CallGroup& group, bool startsEarly, cudaStream_t stream);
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
