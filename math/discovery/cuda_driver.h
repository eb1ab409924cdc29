#pragma once

#include "math/discovery/cuda_facts.h"
#include "math/discovery/shared_library.h"

namespace math {

// NVIDIA's driver, reached without its headers so that this part builds anywhere.
class CudaDriver {
 public:
  // Loads and starts the driver, if there is one.
  CudaDriver();

  const DriverFacts& facts() const { return facts_; }

  // Creates the card's primary context, which the runtime then adopts at no further cost.
  ContextFacts retainContext(int card) const;
  void releaseContext(int card) const;

 private:
  DriverStatus listCards();
  int handleOf(int card) const;

  SharedLibrary library_;
  DriverFacts facts_;
};

}  // namespace math
