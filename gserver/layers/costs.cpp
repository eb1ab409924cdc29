// Squared error, the cross entropies and the plain sum.
#include <optional>

#include "gserver/layers/alarm.h"
#include "gserver/layers/cost.h"
#include "gserver/layers/layer_types.h"
#include "math/kernels/core/kernels.h"

namespace gserver {
namespace {

bool isSigmoid(LayerSetup& setup, const Signal& signal) {
  const auto& layers = setup.network().parameters.model().layers();
  const auto layer = std::ranges::find(layers, signal.name, &paddle::LayerConfig::name);
  return layer != layers.end() && layer->active_type() == "sigmoid" && layer->drop_rate() == 0;
}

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
        backward_(backward) {
    if (isSet_ && !isSigmoid(setup, p_)) improbable_.emplace(setup.schema(), p_.rows.extent);
  }

  void forward(Step& step) override {
    const View p = step.value(p_);
    targets_ = isSet_ ? step.indicator(label_, p_.width) : step.value(label_);
    step.launch(forward_, p, assign(step.value(y_)), p, targets_, step.value(weight_));
    if (improbable_) improbable_->watch(step, p, 0, 1);
  }

  void inspect(const BatchResults& results) override {
    if (improbable_ && improbable_->wentOff(results)) {
      throw math::Error("\"{}\" must lie strictly between 0 and 1; give it a sigmoid activation",
                        p_.name);
    }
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
  std::optional<Alarm> improbable_;
  View targets_;
};

// y = -ln p[label]
class CrossEntropy : public Cost {
 public:
  explicit CrossEntropy(LayerSetup& setup) : Cost(setup, 2), label_(setup.ids(1, p_.width)) {}

  void plan(BatchPlan& plan) const override {
    if (p_.liveColumns == Extent::kNone) return;
    const int32_t width = plan.count(p_.liveColumns);
    for (const int32_t label : plan.read(label_.entries.ids)) {
      if (label < width) continue;
      throw math::Error(R"("{}" has the label {}, but in that batch "{}" is only {} wide)",
                        label_.name, label, p_.name, width);
    }
  }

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

// y = -ln p[label] + ln Z + alpha (ln Z)^2, for Z = sum(p)
class SelfNormCrossEntropy final : public CrossEntropy {
 public:
  explicit SelfNormCrossEntropy(LayerSetup& setup)
      : CrossEntropy(setup), alpha_(static_cast<float>(setup.config().softmax_selfnorm_alpha())) {}

  void forward(Step& step) override {
    CrossEntropy::forward(step);
    const View p = step.value(p_), y = step.value(y_);
    slopes_ = step.scratchLike(y);
    step.launch(kernels::selfNormPenalty, p, addTo(y), assign(slopes_), p, step.value(weight_),
                alpha_);
  }

  void backward(Step& step) override {
    if (!p_.needsGradient) return;
    CrossEntropy::backward(step);
    step.map(kernels::spreadColumn, step.toGradient(p_), slopes_, coefficient_);
  }

 private:
  float alpha_;
  View slopes_;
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
std::unique_ptr<Layer> makeSoftBinaryCrossEntropy(LayerSetup& setup) {
  return std::make_unique<ColumnCost>(setup, kernels::softBinaryForward,
                                      kernels::softBinaryBackward, false);
}
std::unique_ptr<Layer> makeSelfNormCrossEntropy(LayerSetup& setup) {
  return std::make_unique<SelfNormCrossEntropy>(setup);
}
std::unique_ptr<Layer> makeCrossEntropy(LayerSetup& setup) {
  return std::make_unique<CrossEntropy>(setup);
}
std::unique_ptr<Layer> makeSumCost(LayerSetup& setup) { return std::make_unique<SumCost>(setup); }

}  // namespace gserver
