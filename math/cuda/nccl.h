#pragma once

#include "math/cluster/linkable_device.h"
#include "math/cuda/context.h"

namespace math::cuda {

// Links a GPU to others by NCCL, if math/discovery has offered that library.
class NcclLinks : public LinkableDevice {
 public:
  // The context is not used before the first call.
  explicit NcclLinks(const Context& context) : linked_(context) {}

  std::string identity() const override;
  std::string newLinkName() override;
  std::unique_ptr<DeviceSums> link(const std::string& name, int rank, int ranks) override;

 private:
  const Context& linked_;
};

}  // namespace math::cuda
