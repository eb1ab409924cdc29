// The terms that multiply element by element.
#include "gserver/layers/projections.h"
#include "gserver/layers/recipes.h"
#include "math/kernels/core/kernels.h"

namespace gserver {
namespace {

// y[j] = w[j] x[j], or w[0] x[j] if there is only one weight.
class Weighted final : public Projection {
 public:
  Weighted(const Signal& x, const Parameter& weight) : x_(x), weight_(weight) {}

  void forward(Step& step, const Target& y) override { scale(step, y, step.value(x_)); }

  void backward(Step& step, const View& dy) override {
    if (x_.needsGradient) scale(step, step.toGradient(x_), dy);
    if (!weight_.isTrained) return;
    if (weight_.columns > 1) {
      return sumProductsOverRows(step, Step::toGradient(weight_), dy, step.value(x_));
    }
    const View dots = step.scratchLike(dy.columnRange(0, 1));
    step.launch(kernels::dotRows, dy, assign(dots), dy, step.value(x_));
    step.sumRows(Step::toGradient(weight_), dots);
  }

 private:
  void scale(Step& step, const Target& to, const View& from) const {
    const View weight = inEveryRow(step.value(weight_), from);
    if (weight_.columns > 1) return step.map(kernels::multiplyElements, to, from, weight, 1);
    step.map(kernels::scaleRows, to, from, weight);
  }

  const Signal& x_;
  const Parameter& weight_;
};

// y[j] = scale a[j] b[j]
class ElementProduct final : public Projection {
 public:
  ElementProduct(const Signal& a, const Signal& b, float scale) : a_(a), b_(b), scale_(scale) {}

  void forward(Step& step, const Target& y) override {
    step.map(kernels::multiplyElements, y, step.value(a_), step.value(b_), scale_);
  }

  void backward(Step& step, const View& dy) override {
    for (const auto& [own, other] : {std::pair(&a_, &b_), std::pair(&b_, &a_)}) {
      if (!own->needsGradient) continue;
      step.map(kernels::multiplyElements, step.toGradient(*own), dy, step.value(*other), scale_);
    }
  }

 private:
  const Signal &a_, &b_;
  float scale_;
};

}  // namespace

std::unique_ptr<Projection> makeColumnWeights(LayerSetup& setup, int input, int64_t width) {
  const Signal& x = setup.values(input, width);
  return std::make_unique<Weighted>(x, setup.weight(input, 1, width));
}

std::unique_ptr<Projection> makeOneWeight(LayerSetup& setup, int input, int64_t width) {
  const Signal& x = setup.values(input, width);
  return std::make_unique<Weighted>(x, setup.weight(input, 1, 1));
}

std::unique_ptr<Projection> makeElementProduct(LayerSetup& setup,
                                               const paddle::OperatorConfig& config,
                                               int64_t width) {
  const Signal& a = setup.values(config.input_indices(0), width);
  const Signal& b = setup.values(config.input_indices(1), width);
  return std::make_unique<ElementProduct>(a, b, static_cast<float>(config.dotmul_scale()));
}

}  // namespace gserver
