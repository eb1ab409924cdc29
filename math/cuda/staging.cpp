#include "math/cuda/staging.h"

#include <fmt/core.h>

#include <algorithm>

namespace math::cuda {
namespace {

constexpr const char* kUploading = "uploading batches";

}  // namespace

CudaStaging::CudaStaging(Context& context, size_t bytes) : context_(context), twin_(bytes) {
  check(cudaHostAlloc(Into(host_), std::max<size_t>(bytes, 1), cudaHostAllocDefault),
        fmt::format("allocating {} bytes of pinned memory", bytes));
}

CudaStaging::~CudaStaging() {
  if (context_.stagingInUse == this) context_.stagingInUse = nullptr;
  static_cast<void>(cudaEventSynchronize(sent_.get()));
}

std::byte* CudaStaging::acquire() {
  check(cudaEventSynchronize(sent_.get()), kUploading);
  return static_cast<std::byte*>(host_.get());
}

void CudaStaging::send(size_t bytes) {
  if (context_.stagingInUse == this) stopUsing();
  cudaStream_t stream = context_.uploadStream();
  check(cudaStreamWaitEvent(stream, consumed_.get()), kUploading);
  check(cudaMemcpyAsync(twin_.handle(), host_.get(), bytes, cudaMemcpyHostToDevice, stream),
        kUploading);
  check(cudaEventRecord(sent_.get(), stream), kUploading);
}

// Events are needed only where the compute stream turns from one area to another.
const std::byte* CudaStaging::use() {
  if (context_.stagingInUse != this) {
    if (context_.stagingInUse != nullptr) context_.stagingInUse->stopUsing();
    check(cudaStreamWaitEvent(context_.stream(), sent_.get()), kUploading);
    context_.stagingInUse = this;
  }
  return static_cast<const std::byte*>(twin_.handle());
}

void CudaStaging::stopUsing() {
  check(cudaEventRecord(consumed_.get(), context_.stream()), kUploading);
  context_.stagingInUse = nullptr;
}

}  // namespace math::cuda
