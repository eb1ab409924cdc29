#include "math/cuda/context.h"

#include <algorithm>

#include "math/cuda/launch.h"
#include "math/error.h"

namespace math::cuda {

void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // or the next launch would report it again
  throw MachineError("{}: CUDA failed with {} ({})", doing, cudaGetErrorName(status),
                     cudaGetErrorString(status));
}

void check(cublasStatus_t status, std::string_view doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw MachineError("{}: cuBLAS failed with {} ({})", doing, cublasLtGetStatusName(status),
                     cublasLtGetStatusString(status));
}

void check(cusparseStatus_t status, std::string_view doing) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  throw MachineError("{}: cuSPARSE failed with {} ({})", doing, cusparseGetErrorName(status),
                     cusparseGetErrorString(status));
}

Event makeEvent() {
  Event event;
  check(cudaEventCreateWithFlags(Into(event), cudaEventDisableTiming), "creating an event");
  return event;
}

DeviceBuffer::DeviceBuffer(size_t bytes) {
  check(cudaMalloc(Into(memory_), std::max<size_t>(bytes, 1)),
        fmt::format("allocating {} bytes on the GPU", bytes));
}

Context::Context(int index, Precision precision) : index_(index), precision_(precision) {
  makeCurrent();
  for (Stream* stream : {&stream_, &uploadStream_}) {
    check(cudaStreamCreateWithFlags(Into(*stream), cudaStreamNonBlocking), "creating a stream");
  }
  check(canStartEarly(startsKernelsEarly_), "loading the kernels");
  int major = 0;
  int minor = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index),
        "describing the GPU");
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index),
        "describing the GPU");
  compiler_ = RuntimeCompiler::find(10 * major + minor);
  // Graphs have had such dependencies since 12.3.
  constexpr int kFirstRelease = 12030;
  int runtime = 0;
  int driver = 0;
  check(cudaRuntimeGetVersion(&runtime), "reading the runtime's version");
  check(cudaDriverGetVersion(&driver), "reading the driver's version");
  startsKernelsEarly_ &= std::min(runtime, driver) >= kFirstRelease;
}

void Context::makeCurrent() const { check(cudaSetDevice(index_), "selecting the GPU"); }

cublasLtHandle_t Context::blas() {
  if (!blas_) check(cublasLtCreate(Into(blas_)), "starting the library");
  return blas_.get();
}

cusparseHandle_t Context::sparse() {
  if (!sparse_) {
    check(cusparseCreate(Into(sparse_)), "starting the library");
    check(cusparseSetStream(sparse_.get(), stream()), "setting the stream");
  }
  return sparse_.get();
}

}  // namespace math::cuda
