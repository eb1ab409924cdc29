#pragma once

// What the shared kernels need on an NVIDIA GPU, and the loop that runs them. Both nvcc and NVRTC
// compile this file.
#include "math/cuda/division.h"
#include "math/kernels/constants.h"
#include "math/kernels/types.h"

#define FORMULA __device__ __forceinline__
#define KERNEL FORMULA void
#define MAYBE_UNUSED [[maybe_unused]]
#define PREFETCHES false
#define OVERLAPPED _Pragma("unroll 4")
// Lets a kernel index its parameters without copying them first.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define GRID_CONSTANT
#else
#define GRID_CONSTANT __grid_constant__
#endif
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#endif

namespace math::dialect {

FORMULA float asFloat(int bits) { return __int_as_float(bits); }
FORMULA void prefetchRow(Floats, int, int, bool) {}

// Teams leave a warp independently, so a shuffle names its own team alone.
FORMULA unsigned teamMask(Work w) {
  return (0xffffffffU >> (32 - w.step)) << (threadIdx.x & 31 & -w.step);
}

FORMULA void syncLanes(Work w) { __syncwarp(teamMask(w)); }

FORMULA float sumLanes(Work w, float x) {
  for (int reach = w.step / 2; reach > 0; reach /= 2) x += __shfl_xor_sync(teamMask(w), x, reach);
  return x;
}

FORMULA float maxLanes(Work w, float x) {
  for (int reach = w.step / 2; reach > 0; reach /= 2) {
    x = fmaxf(x, __shfl_xor_sync(teamMask(w), x, reach));
  }
  return x;
}

// See host_atomics.h.
FORMULA int bitsOf(float x) { return __float_as_int(x); }

// A popular id is seldom raised, and looking first spares it most of the atomics.
FORMULA int raiseId(Ints m, int row, int value) {
  int* element = m.data + Offset{row} * m.stride;
  const int seen = __ldcg(element);
  return seen < value ? atomicMax(element, value) : seen;
}

// One thread takes the numbers of all in its warp that want one.
FORMULA int takeNumber(Ints counter) {
  const unsigned takers = __activemask();
  const int lane = threadIdx.x & 31;
  const int leader = __ffs(takers) - 1;
  const int first = lane == leader ? atomicAdd(counter.data, __popc(takers)) : 0;
  return __shfl_sync(takers, first, leader) + __popc(takers & ((1U << lane) - 1));
}

FORMULA void addToPair(Ints m, int row, int column, Offset x) {
  atomicAdd(reinterpret_cast<unsigned long long*>(m.data + Offset{row} * m.stride + column), x);
}

// clang-format off
#include "math/kernels/access.inc"

namespace narrow {
#include "math/kernels/scalar.inc"
#include "math/kernels/families.inc"
}  // namespace narrow

namespace wide {
#include "math/cuda/wide_dialect.cuh"
#include "math/kernels/families.inc"
}  // namespace wide
// clang-format on

}  // namespace math::dialect

namespace math::cuda {

// A launch may begin before those that it follows have ended. Until this call it may read only
// what no kernel writes.
FORMULA void waitForEarlierKernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

FORMULA ChainStart const* findChain(const ChainStart* starts, int count) {
  int chain = 0;
#pragma unroll
  for (int reach = 32; reach > 0; reach /= 2) {
    if (chain + reach < count && starts[chain + reach].block <= blockIdx.x) chain += reach;
  }
  return starts + chain;
}

// `w` is a padding row's share: the columns from w.first on, w.step apart.
FORMULA void clearPadding(dialect::Work w, void* data, int stride, int columns) {
  float* elements = static_cast<float*>(data) + dialect::Offset{w.row} * stride;
  for (int c = w.first; c < columns; c += w.step) elements[c] = 0;
}

template <class OnLiveRow, class OnPadding>
FORMULA void runTeams(const Division& division, unsigned block, int rows, int live, int columns,
                      const OnLiveRow& onLiveRow, const OnPadding& onPadding) {
  const int lanes = 1 << division.laneShift;
  const int lane = threadIdx.x & (lanes - 1);
#pragma unroll 1
  for (unsigned thread = (threadIdx.x - division.firstThread) % kBlockThreads;
       (thread >> division.laneShift) < division.teamsPerBlock; thread += kBlockThreads) {
    const unsigned team = block * division.teamsPerBlock + (thread >> division.laneShift);
    const int row = division.chunksPerRow == 1 ? team : team / division.chunksPerRow;
    const int chunk = team - row * division.chunksPerRow;
    if (row < live) {
      const int first = chunk * division.chunkColumns;
      const int end = min(first + division.chunkColumns, columns);
      onLiveRow(dialect::Work{row, first + lane, end, lanes, live, columns});
    } else if (row < rows) {
      onPadding(dialect::Work{row, chunk * lanes + lane, 0, division.chunksPerRow * lanes, 0, 0});
    }
  }
}

}  // namespace math::cuda
