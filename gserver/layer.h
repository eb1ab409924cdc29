#pragma once

#include <memory>
#include <string_view>

#include "gserver/engine/batch_plan.h"
#include "gserver/step.h"

namespace gserver {

class BatchResults;
class LayerSetup;

// A layer's constructor takes a LayerSetup, checks its config and declares what it needs.
// Bias, activation, dropout and error clipping are added around it: see layers/finishing.h.
class Layer {
 public:
  virtual ~Layer() = default;

  // Makes the layer's index tables for one batch, on the host. Several threads call it at once.
  virtual void plan(BatchPlan& /*plan*/) const {}
  // These only record work. `backward` is left out if nothing before the layer is trained.
  virtual void forward(Step& step) = 0;
  virtual void backward(Step& /*step*/) {}

  // Reads what `forward` kept of a batch, in order and some time later. It may throw an Error.
  virtual void inspect(const BatchResults& /*results*/) {}
  virtual void finishTrainingPass() {}
};

struct LayerType {
  enum Trait : uint8_t {
    kPlain,
    kTakesBias,
    kCost,  // it starts gradients, and takes none
  };

  std::string_view name;
  std::unique_ptr<Layer> (*make)(LayerSetup&);
  Trait trait;
};

}  // namespace gserver
