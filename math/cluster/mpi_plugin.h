#pragma once

#include <memory>

#include "math/cluster/transport.h"

// What libpaddle_mpi.so exports.
namespace math {

// For one thread at a time. Negative channels match one another, whatever their numbers.
class MpiTransport : public Transport {
 public:
  // Whether all ranks share memory, so that no network is involved.
  virtual bool isOnOneMachine() const = 0;
  // Collective, on the thread that started MPI, once every channel is done.
  virtual void finish() = 0;
};

// It waits for all ranks. The number in its name is raised whenever these classes change shape.
using StartMpi = MpiTransport*();
inline constexpr const char* kMpiEntry = "paddleStartMpi1";

}  // namespace math
