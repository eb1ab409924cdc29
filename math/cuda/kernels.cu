#include <algorithm>
#include <utility>

#include "math/cuda/launch.h"
#include "math/kernels/constants.h"

#define FORMULA __device__ __forceinline__
#define KERNEL FORMULA void
#define MAYBE_UNUSED [[maybe_unused]]
#define PREFETCHES false

namespace math::dialect {
namespace {

FORMULA float asFloat(int bits) { return __int_as_float(bits); }
FORMULA void prefetchRow(Floats, int, int) {}

// Teams leave a warp independently, so a shuffle names its own team alone.
FORMULA unsigned teamMask(Work w) {
  return (0xffffffffU >> (32 - w.step)) << (threadIdx.x & 31 & -w.step);
}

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

// clang-format off
#include "math/kernels/access.inc"
#include "math/kernels/scalar.inc"
#include "math/kernels/all.inc"
// clang-format on

template <auto kKernel, class Function = decltype(kKernel)>
struct Caller;

template <auto kKernel, class... Parameters>
struct Caller<kKernel, void (*)(Work, Parameters...)> {
  using Indices = std::index_sequence_for<Parameters...>;

  template <size_t... kIndex>
  FORMULA static void call(const BoundCall& bound, Work w, std::index_sequence<kIndex...>) {
    kKernel(w, argumentOf<kIndex, Parameters, Parameters...>(bound)...);
  }
};

FORMULA void runKernel(const BoundCall& call, Work w) {
  switch (call.kernel) {
#define PADDLE_KERNEL_CASE(name, shape) \
  case KernelId::name:                  \
    return Caller<name>::call(call, w, Caller<name>::Indices());
    PADDLE_KERNELS(PADDLE_KERNEL_CASE)
#undef PADDLE_KERNEL_CASE
  }
}

}  // namespace
}  // namespace math::dialect

namespace math::cuda {
namespace {

constexpr int kEarlyStartArchitecture = 90;

FORMULA void waitForEarlierKernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

FORMULA void clearPadding(const DividedCall& divided, int row, int firstColumn) {
  const int step = divided.chunksPerRow << divided.laneShift;
  for (int i = 0; i < kMostClearedOperands; ++i) {
    const BoundCall::Operand operand = divided.call.operands[i];
    float* elements = static_cast<float*>(operand.data) + int64_t{row} * operand.stride;
    for (int c = firstColumn; c < divided.call.clearedColumns[i]; c += step) elements[c] = 0;
  }
}

__global__ void __launch_bounds__(kBlockThreads) runCalls(const CallGroup group) {
  // The ends that lie at or below this block number the calls before its own.
  int index = 0;
  unsigned firstBlock = 0;
#pragma unroll
  for (int i = 0; i < CallGroup::kMostCalls; ++i) {
    if (i >= group.count || group.ends[i] > blockIdx.x) break;
    index = i + 1;
    firstBlock = group.ends[i];
  }
  // One coalesced read fetches the call, where reading field by field would wait for each.
  __shared__ DividedCall divided;
  static_assert(sizeof divided <= kBlockThreads * sizeof(int));
  if (threadIdx.x < sizeof divided / sizeof(int)) {
    reinterpret_cast<int*>(&divided)[threadIdx.x] =
        reinterpret_cast<const int*>(group.calls + index)[threadIdx.x];
  }
  __syncthreads();
  waitForEarlierKernels();

  const BoundCall& call = divided.call;
  const int lanes = 1 << divided.laneShift;
  const int lane = threadIdx.x & (lanes - 1);
  const unsigned team = (blockIdx.x - firstBlock) * (kBlockThreads >> divided.laneShift) +
                        (threadIdx.x >> divided.laneShift);
  const unsigned row = team / divided.chunksPerRow;
  const int chunk = team % divided.chunksPerRow;
  if (row >= call.rows) return;
  const int live = call.liveRows != nullptr ? *call.liveRows : call.rows;
  if (row >= live) return clearPadding(divided, row, chunk * lanes + lane);
  const int first = chunk * divided.chunkColumns;
  const int end = min(first + divided.chunkColumns, call.columns);
  dialect::runKernel(call, {static_cast<int>(row), first + lane, end, lanes, live, call.columns});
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

cudaError_t launchGroup(const CallGroup& group, bool startsEarly, cudaStream_t stream) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(group.ends[group.count - 1]),
                                  dim3(kBlockThreads),
                                  0,
                                  stream,
                                  &early,
                                  startsEarly ? 1U : 0U};
  return cudaLaunchKernelEx(&config, runCalls, group);
}

cudaError_t canStartEarly(bool& answer) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, runCalls);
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
