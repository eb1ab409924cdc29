// Costs: one value for each row, times an optional weight. `coeff` scales only the gradient.
#include "gserver/layer_setup.h"
#include "gserver/layers/layer_types.h"

namespace gserver {
namespace {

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

// A sum over the columns of a term in the prediction and the target.
class ColumnCost final : public Cost {
 public:
  using Forward = decltype(kernels::squareErrorForward);
  using Backward = decltype(kernels::squareErrorBackward);

  // If `labelsAreSets`, an id or a sparse row stands for 1 in the columns that it names.
  ColumnCost(LayerSetup& setup, Forward forward, Backward backward, bool labelsAreSets)
      : Cost(setup, 2),
        label_(labelsAreSets && setup.input(1).kind == Signal::Kind::kIds
                   ? setup.ids(1, p_.width)
                   : setup.values(1, p_.width)),
        isSet_(labelsAreSets && label_.kind != Signal::Kind::kDense),
        forward_(forward),
        backward_(backward) {}

  void forward(Step& step) override {
    const View p = step.value(p_);
    targets_ = isSet_ ? step.indicator(label_, p_.width) : step.value(label_);
    step.launch(forward_, p, assign(step.value(y_)), p, targets_, step.value(weight_));
  }

  void backward(Step& step) override {
    if (!p_.needsGradient) return;
    step.map(backward_, step.toGradient(p_), step.value(p_), targets_, step.value(weight_),
             coefficient_);
  }

 private:
  const Signal& label_;
  bool isSet_;
  Forward forward_;
  Backward backward_;
  View targets_;
};

// y = -ln p[label]
class CrossEntropy final : public Cost {
 public:
  explicit CrossEntropy(LayerSetup& setup) : Cost(setup, 2), label_(setup.ids(1, p_.width)) {}

  void forward(Step& step) override {
    step.map(kernels::crossEntropyForward, assign(step.value(y_)), step.value(p_), step.ids(label_),
             step.value(weight_));
  }

  void backward(Step& step) override {
    if (!p_.needsGradient) return;
    step.map(kernels::crossEntropyBackward, step.toGradient(p_), step.value(p_), step.ids(label_),
             step.value(weight_), coefficient_);
  }

 private:
  const Signal& label_;
};

// y = sum(x)
class SumCost final : public Layer {
 public:
  explicit SumCost(LayerSetup& setup)
      : x_(setup.values(0)),
        y_(setup.output(1)),
        coefficient_(static_cast<float>(setup.config().coeff())) {}

  void forward(Step& step) override {
    const View x = step.value(x_);
    step.launch(kernels::sumColumns, x, assign(step.value(y_)), x, {});
  }

  void backward(Step& step) override { step.map(kernels::fill, step.toGradient(x_), coefficient_); }

 private:
  const Signal &x_, &y_;
  float coefficient_;
};

}  // namespace

std::unique_ptr<Layer> makeSquareError(LayerSetup& setup) {
  return std::make_unique<ColumnCost>(setup, kernels::squareErrorForward,
                                      kernels::squareErrorBackward, false);
}
std::unique_ptr<Layer> makeBinaryCrossEntropy(LayerSetup& setup) {
  return std::make_unique<ColumnCost>(setup, kernels::binaryCrossEntropyForward,
                                      kernels::binaryCrossEntropyBackward, true);
}
std::unique_ptr<Layer> makeCrossEntropy(LayerSetup& setup) {
  return std::make_unique<CrossEntropy>(setup);
}
std::unique_ptr<Layer> makeSumCost(LayerSetup& setup) { return std::make_unique<SumCost>(setup); }

}  // namespace gserver
