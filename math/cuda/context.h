#pragma once

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cusparse.h>

#include <string_view>

#include "math/cuda/runtime_compiler.h"
#include "math/device.h"
#include "math/owned_handle.h"

namespace math::cuda {

// Each throws a MachineError that says what was being done.
void check(cudaError_t status, std::string_view doing);
void check(cublasStatus_t status, std::string_view doing);
void check(cusparseStatus_t status, std::string_view doing);

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

Event makeEvent();

// Memory that is not yet cleared. Freeing it waits for the device.
class DeviceBuffer final : public Buffer {
 public:
  explicit DeviceBuffer(size_t bytes);
  void* handle() const override { return memory_.get(); }

 private:
  Owned<void*, cudaFree> memory_;
};

class CudaStaging;

// What the objects of one device share. Libraries are started on first use.
class Context {
 public:
  Context(int index, Precision precision);

  // A thread must do this before its first call for the device.
  void makeCurrent() const;

  Precision precision() const { return precision_; }
  bool startsKernelsEarly() const { return startsKernelsEarly_; }
  cudaStream_t stream() const { return stream_.get(); }
  cudaStream_t uploadStream() const { return uploadStream_.get(); }
  // Null without NVRTC.
  RuntimeCompiler* compiler() const { return compiler_.get(); }
  cublasLtHandle_t blas();
  cusparseHandle_t sparse();

  // The staging area that the latest programs read.
  CudaStaging* stagingInUse = nullptr;

 private:
  int index_;
  Precision precision_;
  bool startsKernelsEarly_ = false;
  std::unique_ptr<RuntimeCompiler> compiler_;
  Stream stream_;
  Stream uploadStream_;
  Owned<cublasLtHandle_t, cublasLtDestroy> blas_;
  Owned<cusparseHandle_t, cusparseDestroy> sparse_;
};

}  // namespace math::cuda
