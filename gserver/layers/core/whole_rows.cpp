// Layers that sum along each row.
#include <optional>

#include "gserver/cluster/across_ranks.h"
#include "gserver/layers/alarm.h"
#include "gserver/layers/core/core_layers.h"

namespace gserver {
namespace {

// y = |a - b|
class Distance final : public Layer {
 public:
  explicit Distance(LayerSetup& setup)
      : a_(setup.values(0)), b_(setup.values(1, a_.width)), y_(setup.output(1)) {}

  void forward(Step& step) override {
    const View a = step.value(a_), y = step.value(y_);
    distances_ = step.scratchLike(y);
    step.launch(kernels::distanceForward, a, assign(y), assign(distances_), a, step.value(b_));
  }

  void backward(Step& step) override {
    for (const auto& [own, other] : {std::pair(&a_, &b_), std::pair(&b_, &a_)}) {
      if (!own->needsGradient) continue;
      step.map(kernels::distanceBackward, step.toGradient(*own), step.value(*own),
               step.value(*other), distances_, step.gradient(y_));
    }
  }

 private:
  const Signal &a_, &b_, &y_;
  View distances_;
};

// y = x / |x|, and 0 if x is all zeros; or y = x / sum(x), which must be positive.
class Normalize final : public Layer {
 public:
  Normalize(LayerSetup& setup, bool byLength)
      : x_(setup.values(0)), y_(setup.output(x_.width)), byLength_(byLength ? 1 : 0) {
    if (!byLength) badSums_.emplace(setup.schema(), x_.rows.extent);
  }

  void forward(Step& step) override {
    sizes_ = step.scratch(x_.rows.extent, 1);
    step.map(kernels::normalizeForward, assign(step.value(y_)), assign(sizes_), step.value(x_),
             byLength_);
    if (badSums_) badSums_->watch(step, sizes_, 0, INFINITY);
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_), x = step.value(x_), dots = step.scratchLike(sizes_);
    step.launch(kernels::dotRows, x, assign(dots), dy, x);
    step.map(kernels::normalizeBackward, step.toGradient(x_), dy, x, sizes_, dots, byLength_);
  }

  void inspect(const BatchResults& results) override {
    if (badSums_ && badSums_->wentOff(results)) {
      throw math::Error("each row of \"{}\" must have a positive, finite sum, but one has not",
                        x_.name);
    }
  }

 private:
  const Signal &x_, &y_;
  int byLength_;
  std::optional<Alarm> badSums_;
  View sizes_;
};

// y = a column, drawn with the probabilities x
class SampledId final : public Layer {
 public:
  explicit SampledId(LayerSetup& setup)
      : x_(setup.values(0)),
        y_(setup.output(x_.width, x_.rows, Signal::Kind::kIds)),
        salt_(static_cast<int>(setup.network().outputs.size())),
        rowNumbers_(rowNumbers(setup, x_.rows.extent)) {}

  void forward(Step& step) override {
    const View x = step.value(x_);
    step.launch(kernels::sampleColumn, x, assign(step.ids(y_)), x, step.clock(),
                step.table(rowNumbers_), liveColumnCount(step, x_), salt_);
  }

 private:
  const Signal &x_, &y_;
  int salt_;
  Table rowNumbers_;
};

}  // namespace

std::unique_ptr<Layer> makeDistance(LayerSetup& setup) { return std::make_unique<Distance>(setup); }
std::unique_ptr<Layer> makeUnitLength(LayerSetup& setup) {
  return std::make_unique<Normalize>(setup, true);
}
std::unique_ptr<Layer> makeUnitSum(LayerSetup& setup) {
  return std::make_unique<Normalize>(setup, false);
}
std::unique_ptr<Layer> makeSampledId(LayerSetup& setup) {
  return std::make_unique<SampledId>(setup);
}

}  // namespace gserver
