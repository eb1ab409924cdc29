#include "gserver/layers/alarm.h"

#include "math/kernels/core/kernels.h"

namespace gserver {

void Alarm::watch(Step& step, const View& x, float low, float high) const {
  const View counts = step.scratchLike(x.columnRange(0, 1));
  step.launch(kernels::countOutside, x, assign(counts), x, low, high);
  step.keep(count_, counts);
}

}  // namespace gserver
