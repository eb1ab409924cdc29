// Costs that are quadratic near the target and linear far from it.
#include "gserver/layers/core/core_layers.h"
#include "gserver/layers/cost.h"

namespace gserver {
namespace {

// y = the sum over e = |p - t| of e^2 / 2 up to delta, and delta (e - delta / 2) beyond
class HuberRegression final : public Cost {
 public:
  HuberRegression(LayerSetup& setup, double delta)
      : Cost(setup, 2), label_(setup.values(1, p_.width)), delta_(static_cast<float>(delta)) {
    if (!(delta >= 0)) throw math::Error("delta is {}, but it must be 0 or more", delta);
  }

  void forward(Step& step) override {
    const View p = step.value(p_);
    step.launch(kernels::huberForward, p, assign(step.value(y_)), p, step.value(label_),
                step.value(weight_), delta_);
  }

  void backward(Step& step) override {
    if (!p_.needsGradient) return;
    step.map(kernels::huberBackward, step.toGradient(p_), step.value(p_), step.value(label_),
             step.value(weight_), delta_, coefficient_);
  }

 private:
  const Signal& label_;
  float delta_;
};

// With the margin m = p (2 label - 1): y = -4 m below -1, (1 - m)^2 below 1, and else 0.
class HuberClassification final : public Cost {
 public:
  explicit HuberClassification(LayerSetup& setup) : Cost(setup, 2), label_(setup.ids(1, 2)) {
    requireValues(p_, 1);
  }

  void forward(Step& step) override {
    const View y = step.value(y_);
    slopes_ = step.scratchLike(y);
    step.map(kernels::huberMargin, assign(y), assign(slopes_), step.value(p_), step.ids(label_),
             step.value(weight_));
  }

  void backward(Step& step) override {
    if (!p_.needsGradient) return;
    step.map(kernels::scaleShift, step.toGradient(p_), slopes_, coefficient_, 0);
  }

 private:
  const Signal& label_;
  View slopes_;
};

}  // namespace

std::unique_ptr<Layer> makeHuberRegression(LayerSetup& setup) {
  return std::make_unique<HuberRegression>(setup, setup.config().delta());
}
std::unique_ptr<Layer> makeSmoothL1(LayerSetup& setup) {
  return std::make_unique<HuberRegression>(setup, 1);
}
std::unique_ptr<Layer> makeHuberClassification(LayerSetup& setup) {
  return std::make_unique<HuberClassification>(setup);
}

}  // namespace gserver
