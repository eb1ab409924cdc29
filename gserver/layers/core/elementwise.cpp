// Layers in which each column of the output depends on that column of the inputs.
#include <array>

#include "gserver/config_errors.h"
#include "gserver/layers/core/core_layers.h"
#include "gserver/layers/finishing.h"
#include "gserver/layers/projections.h"

namespace gserver {
namespace {

// y = clamp(x, min, max)
class Clip final : public Layer {
 public:
  explicit Clip(LayerSetup& setup)
      : x_(setup.values(0)),
        y_(setup.output(x_.width)),
        low_(static_cast<float>(setup.config().inputs(0).clip_conf().min())),
        high_(static_cast<float>(setup.config().inputs(0).clip_conf().max())) {
    if (!(low_ < high_)) throw math::Error("its min, {}, must be below its max, {}", low_, high_);
  }

  void forward(Step& step) override {
    step.map(kernels::clipForward, assign(step.value(y_)), step.value(x_), low_, high_);
  }

  void backward(Step& step) override {
    step.map(kernels::clipBackward, step.toGradient(x_), step.gradient(y_), step.value(x_), low_,
             high_);
  }

 private:
  const Signal &x_, &y_;
  float low_, high_;
};

// y = (x - centre) * factor, which are rows of a static parameter.
class DataNorm final : public Layer {
 public:
  explicit DataNorm(LayerSetup& setup)
      : x_(setup.values(0)),
        y_(setup.output(x_.width)),
        statistics_(setup.table(0, kStatistics, x_.width)) {
    if (x_.slot < 0) throw math::Error("its input, \"{}\", must be a data layer", x_.name);
    if (!setup.network().parameters.configOf(statistics_.name).is_static()) {
      throw math::Error("its parameter, \"{}\", must be static", statistics_.name);
    }
    const std::string& name = setup.config().data_norm_strategy();
    strategy_ = findByName(kStrategies, name.empty() ? "z-score" : name, "data_norm_strategy");
  }

  void forward(Step& step) override {
    const View x = step.value(x_);
    const auto row = [&](int number) {
      return number < 0 ? View{} : inEveryRow(step.value(statistics_).rowRange(number, 1), x);
    };
    step.map(kernels::standardize, assign(step.value(y_)), x, row(strategy_.centreRow),
             row(strategy_.factorRow));
  }

 private:
  struct Strategy {
    std::string_view name;
    int centreRow;
    int factorRow;
  };
  static constexpr int kStatistics = 5;
  static constexpr std::array<Strategy, 3> kStrategies = {
      {{"min-max", 0, 1}, {"z-score", 2, 3}, {"decimal-scaling", -1, 4}}};

  const Signal &x_, &y_;
  const Parameter& statistics_;
  Strategy strategy_ = {};
};

// y = w * a + (1 - w) * b, with one weight for each row.
class Interpolation final : public Layer {
 public:
  explicit Interpolation(LayerSetup& setup)
      : w_(setup.values(0, 1)),
        a_(setup.values(1)),
        b_(setup.values(2, a_.width)),
        y_(setup.output(a_.width)) {}

  void forward(Step& step) override {
    step.map(kernels::blendRows, assign(step.value(y_)), step.value(a_), step.value(b_),
             step.value(w_));
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    if (a_.needsGradient) step.map(kernels::blendRows, step.toGradient(a_), dy, {}, step.value(w_));
    if (b_.needsGradient) step.map(kernels::blendRows, step.toGradient(b_), {}, dy, step.value(w_));
    if (!w_.needsGradient) return;
    step.launch(kernels::dotDifference, dy, step.toGradient(w_), dy, step.value(a_),
                step.value(b_));
  }

 private:
  const Signal &w_, &a_, &b_, &y_;
};

// y = x ^ w, with one exponent for each row.
class Power final : public Layer {
 public:
  explicit Power(LayerSetup& setup)
      : w_(setup.values(0, 1)), x_(setup.values(1)), y_(setup.output(x_.width)) {}

  void forward(Step& step) override {
    step.map(kernels::powerForward, assign(step.value(y_)), step.value(x_), step.value(w_));
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_), x = step.value(x_), w = step.value(w_);
    if (x_.needsGradient) step.map(kernels::powerBackward, step.toGradient(x_), dy, x, w);
    if (w_.needsGradient) step.launch(kernels::exponentBackward, x, step.toGradient(w_), dy, x, w);
  }

 private:
  const Signal &w_, &x_, &y_;
};

// y[j] = x[j] if that is positive, else w[j / partial_sum] * x[j]
class ParametricRelu final : public Layer {
 public:
  explicit ParametricRelu(LayerSetup& setup)
      : x_(setup.values(0)),
        y_(setup.output(x_.width)),
        weight_(setup.weight(0, 1, slopeCount(setup.config(), x_.width))) {}

  void forward(Step& step) override {
    const View x = step.value(x_);
    const View slopes = inEveryRow(widened(step, step.value(weight_), x.columns), x);
    step.map(kernels::scaleWhereNegative, assign(step.value(y_)), x, x, slopes);
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_), x = step.value(x_);
    if (x_.needsGradient) {
      const View slopes = inEveryRow(widened(step, step.value(weight_), x.columns), x);
      step.map(kernels::scaleWhereNegative, step.toGradient(x_), dy, x, slopes);
    }
    if (weight_.isTrained) {
      sumProductsOverRows(step, Step::toGradient(weight_), dy, x, /*ofNegatives=*/true);
    }
  }

 private:
  static int64_t slopeCount(const paddle::LayerConfig& config, int64_t width) {
    const int64_t shared = config.has_partial_sum() ? config.partial_sum() : 1;
    if (shared == 0 || width % shared != 0) {
      throw math::Error("partial_sum is {}, but it must divide the width, {}", shared, width);
    }
    return width / shared;
  }

  const Signal &x_, &y_;
  const Parameter& weight_;
};

}  // namespace

std::unique_ptr<Layer> makeClip(LayerSetup& setup) { return std::make_unique<Clip>(setup); }
std::unique_ptr<Layer> makeDataNorm(LayerSetup& setup) { return std::make_unique<DataNorm>(setup); }
std::unique_ptr<Layer> makeInterpolation(LayerSetup& setup) {
  return std::make_unique<Interpolation>(setup);
}
std::unique_ptr<Layer> makePower(LayerSetup& setup) { return std::make_unique<Power>(setup); }
std::unique_ptr<Layer> makeParametricRelu(LayerSetup& setup) {
  return std::make_unique<ParametricRelu>(setup);
}

// y = w * x + b, with one weight and one bias.
std::unique_ptr<Layer> makeScaleShift(LayerSetup& setup) {
  const Signal& y = setup.output(setup.values(0).width);
  Projections terms;
  terms.push_back(makeOneWeight(setup, 0, y.width));
  Stages stages = activationStages(setup, y, setup.bias(1), setup.takeActivation());
  stages.insert(stages.begin(), makeSumOfTerms(y, std::move(terms)));
  return inTurn(std::move(stages));
}

}  // namespace gserver
