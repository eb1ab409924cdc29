#pragma once

#include "gserver/layer_setup.h"

namespace gserver {

// One value for each row, times an optional weight. `coeff` scales only the gradient.
class Cost : public Layer {
 protected:
  Cost(LayerSetup& setup, int weightInput)
      : p_(setup.values(0)),
        weight_(setup.optionalValues(weightInput, 1)),
        y_(setup.output(1)),
        coefficient_(static_cast<float>(setup.config().coeff())) {}

  const Signal& p_;
  const Signal* weight_;
  const Signal& y_;
  float coefficient_;
};

}  // namespace gserver
