// Layers without parameters that work on each row alone.
#include "gserver/layer_setup.h"
#include "gserver/layers/layer_types.h"
#include "gserver/layers/recipes.h"
#include "math/kernels/core/kernels.h"

namespace gserver {
namespace {

// y = slope * x + intercept
class SlopeIntercept final : public Layer {
 public:
  explicit SlopeIntercept(LayerSetup& setup)
      : x_(setup.values(0)),
        y_(setup.output(x_.width)),
        slope_(setup.config().has_slope() ? static_cast<float>(setup.config().slope()) : 1),
        intercept_(static_cast<float>(setup.config().intercept())) {}

  void forward(Step& step) override {
    step.map(kernels::scaleShift, assign(step.value(y_)), step.value(x_), slope_, intercept_);
  }

  void backward(Step& step) override {
    step.map(kernels::scaleShift, step.toGradient(x_), step.gradient(y_), slope_, 0);
  }

 private:
  const Signal &x_, &y_;
  float slope_, intercept_;
};

// y = w * x, with one weight for each row.
class Scaling final : public Layer {
 public:
  explicit Scaling(LayerSetup& setup)
      : w_(setup.values(0, 1)), x_(setup.values(1)), y_(setup.output(x_.width)) {}

  void forward(Step& step) override {
    step.map(kernels::scaleRows, assign(step.value(y_)), step.value(x_), step.value(w_));
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    if (x_.needsGradient) step.map(kernels::scaleRows, step.toGradient(x_), dy, step.value(w_));
    if (w_.needsGradient)
      step.launch(kernels::dotRows, dy, step.toGradient(w_), dy, step.value(x_));
  }

 private:
  const Signal &w_, &x_, &y_;
};

// y = a . b
class DotProduct final : public Layer {
 public:
  explicit DotProduct(LayerSetup& setup)
      : a_(setup.values(0)), b_(setup.values(1, a_.width)), y_(setup.output(1)) {}

  void forward(Step& step) override {
    const View a = step.value(a_);
    step.launch(kernels::dotRows, a, assign(step.value(y_)), a, step.value(b_));
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    if (a_.needsGradient) step.map(kernels::scaleRows, step.toGradient(a_), step.value(b_), dy);
    if (b_.needsGradient) step.map(kernels::scaleRows, step.toGradient(b_), step.value(a_), dy);
  }

 private:
  const Signal &a_, &b_, &y_;
};

// y = scale * (a . b) / (|a| |b|), and 0 if either is all zeros.
class Cosine final : public Layer {
 public:
  explicit Cosine(LayerSetup& setup)
      : a_(setup.values(0)),
        b_(setup.values(1, a_.width)),
        y_(setup.output(1)),
        scale_(setup.config().has_cos_scale() ? static_cast<float>(setup.config().cos_scale())
                                              : 1) {}

  void forward(Step& step) override {
    const View a = step.value(a_);
    terms_ = step.scratch(y_.rows.extent, 3);
    step.launch(kernels::cosineForward, a, assign(step.value(y_)), assign(terms_), a,
                step.value(b_), scale_);
  }

  void backward(Step& step) override {
    const auto toSide = [&](int side, const Signal& own, const Signal& other) {
      if (!own.needsGradient) return;
      step.map(kernels::cosineBackward, step.toGradient(own), step.value(own), step.value(other),
               terms_, step.gradient(y_), side, scale_);
    };
    toSide(0, a_, b_);
    toSide(1, b_, a_);
  }

 private:
  const Signal &a_, &b_, &y_;
  float scale_;
  View terms_;
};

// y = the columns of the beam_size largest x, best first. Earlier columns win ties.
class MaxId final : public Layer {
 public:
  explicit MaxId(LayerSetup& setup)
      : x_(setup.values(0)), y_(setup.output(x_.width, x_.rows, Signal::Kind::kIds)) {
    const int64_t count = std::max<int64_t>(1, setup.config().beam_size());
    setup.declaredOutput()->idsPerRow = std::min(count, x_.width);
    constexpr int64_t kWidest = 1 << 24;
    if (x_.width > kWidest) throw math::Error("its input may be {} wide at most", kWidest);
  }

  void forward(Step& step) override {
    const View x = step.value(x_);
    const View live = liveColumnCount(step, x_);
    const Target y = assign(step.ids(y_));
    if (y_.idsPerRow == 1 && !live) return step.launch(kernels::argMax, x, y, x);
    step.launch(kernels::bestColumns, x, y, x, live, static_cast<int>(y_.idsPerRow));
  }

 private:
  const Signal &x_, &y_;
};

}  // namespace

std::unique_ptr<Layer> makeSlopeIntercept(LayerSetup& setup) {
  return std::make_unique<SlopeIntercept>(setup);
}
std::unique_ptr<Layer> makeScaling(LayerSetup& setup) { return std::make_unique<Scaling>(setup); }
std::unique_ptr<Layer> makeDotProduct(LayerSetup& setup) {
  return std::make_unique<DotProduct>(setup);
}
std::unique_ptr<Layer> makeCosine(LayerSetup& setup) { return std::make_unique<Cosine>(setup); }
std::unique_ptr<Layer> makeMaxId(LayerSetup& setup) { return std::make_unique<MaxId>(setup); }

}  // namespace gserver
