#include <algorithm>
#include <utility>

#include "math/cuda/launch.h"
#include "math/cuda/teams.cuh"
#include "math/kernels/families.h"

namespace math::cuda {
namespace {

constexpr int kEarlyStartArchitecture = 90;
constexpr int kCallsInSharedMemory = 12;

template <auto kKernel, class Function = decltype(kKernel)>
struct Caller;

template <auto kKernel, class... Parameters>
struct Caller<kKernel, void (*)(dialect::Work, Parameters...)> {
  using Indices = std::index_sequence_for<Parameters...>;

  template <size_t... kIndex>
  FORMULA static void call(const BoundCall& bound, dialect::Work w,
                           std::index_sequence<kIndex...>) {
    kKernel(w, argumentOf<kIndex, Parameters, Parameters...>(bound)...);
  }
};

// Device code may use a constant, but not call the function that makes it.
namespace ids {
#define PADDLE_KERNEL_ID(name, shape) constexpr KernelId name = kernelIdOf(#name);
PADDLE_KERNELS(PADDLE_KERNEL_ID)
#undef PADDLE_KERNEL_ID
}  // namespace ids

FORMULA void runKernel(const BoundCall& call, dialect::Work w) {
  switch (call.kernel) {
#define PADDLE_KERNEL_CASE(name, shape) \
  case ids::name:                       \
    return Caller<dialect::narrow::name>::call(call, w, Caller<dialect::narrow::name>::Indices());
    PADDLE_KERNELS(PADDLE_KERNEL_CASE)
#undef PADDLE_KERNEL_CASE
  }
}

// One coalesced read fetches the calls, where reading field by field would wait for each.
FORMULA void fetchCalls(InterpretedCall* to, const InterpretedCall* from, int count,
                        int64_t feedShift) {
  using Piece = BoundCall::Operand;
  constexpr int kPieces = sizeof(InterpretedCall) / sizeof(Piece);
  static_assert(kCallsInSharedMemory * kPieces <= kBlockThreads);
  if (threadIdx.x >= count * kPieces) return;
  const unsigned operand = threadIdx.x % kPieces - offsetof(BoundCall, operands) / sizeof(Piece);
  const unsigned feedOperands = from[threadIdx.x / kPieces].feedOperands;
  Piece piece = reinterpret_cast<const Piece*>(from)[threadIdx.x];
  if (operand < kMostOperands && (feedOperands >> operand & 1) != 0) {
    piece.data = static_cast<float*>(piece.data) + feedShift;
  }
  reinterpret_cast<Piece*>(to)[threadIdx.x] = piece;
}

__global__ void __launch_bounds__(kBlockThreads, 4)
    runChains(const GRID_CONSTANT ChainGroup group) {
  const ChainStart* start = findChain(group.starts, group.count);
  const int count = start[1].firstItem - start->firstItem;
  __shared__ InterpretedCall calls[kCallsInSharedMemory];
  int live = 0;
  for (int i = 0, held = 0; i < count; ++i, held = (held + 1) % kCallsInSharedMemory) {
    if (held == 0) {
      if (i > 0) __syncthreads();
      fetchCalls(calls, group.calls + start->firstItem + i, min(count - i, kCallsInSharedMemory),
                 group.feedShift);
    }
    if (held == 0 || calls[held].division.startsStage) __syncthreads();
    const BoundCall& call = calls[held].call;
    if (i == 0) {
      if (call.liveRows != nullptr && !calls[0].liveRowsAreFed) waitForEarlierKernels();
      live = call.liveRows == nullptr
                 ? call.rows
                 : call.liveRows[calls[0].liveRowsAreFed ? group.feedShift : 0];
      waitForEarlierKernels();
    }
    runTeams(
        calls[held].division, blockIdx.x - start->block, call.rows, live, call.columns,
        [&](dialect::Work w) { runKernel(call, w); },
        [&](dialect::Work w) {
          for (int k = 0; k < kMostClearedOperands; ++k) {
            clearPadding(w, call.operands[k].data, call.operands[k].stride, call.clearedColumns[k]);
          }
        });
  }
}

FORMULA int64_t threadNumber() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__global__ void copyRows(float* to, int64_t toStride, const float* from, int64_t fromStride,
                         int64_t rows, int64_t columns) {
  const int64_t row = threadNumber() / columns;
  const int64_t column = threadNumber() % columns;
  if (row < rows) to[row * toStride + column] = from[row * fromStride + column];
}

__global__ void padCsr(const CsrPadding p) {
  const int64_t i = threadNumber();
  const int live = p.liveRows != nullptr ? *p.liveRows : p.rows;
  if (i <= p.rows) p.paddedStarts[i] = i == p.rows ? p.entries : p.starts[i < live ? i : live];
  if (i >= p.entries) return;
  const bool isReal = i < p.starts[live];
  p.paddedIndices[i] = isReal ? p.indices[i] : 0;
  p.paddedValues[i] = !isReal ? 0 : p.values != nullptr ? p.values[i] : 1;
}

unsigned blocksFor(int64_t threads) { return (threads + kBlockThreads - 1) / kBlockThreads; }

}  // namespace

cudaError_t launchGroup(const ChainGroup& group, bool startsEarly, cudaStream_t stream) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(group.starts[group.count].block),
                                  dim3(kBlockThreads),
                                  0,
                                  stream,
                                  &early,
                                  startsEarly ? 1U : 0U};
  return cudaLaunchKernelEx(&config, runChains, group);
}

cudaError_t canStartEarly(bool& answer) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, runChains);
  answer = attributes.ptxVersion >= kEarlyStartArchitecture;
  return status;
}

cudaError_t launchCopy(float* to, int64_t toStride, const float* from, int64_t fromStride,
                       int64_t rows, int64_t columns, cudaStream_t stream) {
  copyRows<<<blocksFor(rows * columns), kBlockThreads, 0, stream>>>(to, toStride, from, fromStride,
                                                                    rows, columns);
  return cudaGetLastError();
}

cudaError_t launchCsrPadding(const CsrPadding& padding, cudaStream_t stream) {
  padCsr<<<blocksFor(std::max(padding.rows + 1, padding.entries)), kBlockThreads, 0, stream>>>(
      padding);
  return cudaGetLastError();
}

}  // namespace math::cuda
