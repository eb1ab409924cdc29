#pragma once

#include <memory>
#include <string>

#include "math/cluster/communicator.h"

namespace math {

// A second base of a Device that can sum with its peers without the host's help.
class LinkableDevice {
 public:
  virtual ~LinkableDevice() = default;

  // Tells this device from all others on any machine. Empty if the library for links is missing.
  virtual std::string identity() const = 0;
  // One rank makes it, and all give it to `link`, which waits for the others.
  virtual std::string newLinkName() = 0;
  virtual std::unique_ptr<DeviceSums> link(const std::string& name, int rank, int ranks) = 0;
};

}  // namespace math
