#pragma once

#include "math/cuda/context.h"

namespace math::cuda {

// Pinned host memory and its twin on the device. Uploads have a stream of their own, so they
// overlap the programs that read other staging areas.
class CudaStaging final : public Staging {
 public:
  CudaStaging(Context& context, size_t bytes);
  ~CudaStaging() override;
  CudaStaging(const CudaStaging&) = delete;
  CudaStaging& operator=(const CudaStaging&) = delete;

  std::byte* acquire() override;
  void send(size_t bytes) override;

  // The twin, for work that is about to be enqueued.
  const std::byte* use();

 private:
  void stopUsing();

  Context& context_;
  Owned<void*, cudaFreeHost> host_;
  DeviceBuffer twin_;
  Event sent_ = makeEvent();
  Event consumed_ = makeEvent();
};

}  // namespace math::cuda
