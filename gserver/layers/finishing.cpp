#include "gserver/layers/finishing.h"

#include <array>

#include "gserver/cluster/across_ranks.h"
#include "gserver/config_errors.h"
#include "gserver/layer_setup.h"
#include "gserver/layers/recipes.h"

namespace gserver {
namespace {

// Works in place, on the value and on the gradient.
class BiasAndActivation final : public Layer {
 public:
  BiasAndActivation(const Signal& y, const Parameter* bias, const Activation& activation)
      : y_(y), bias_(bias), activation_(activation) {}

  void forward(Step& step) override {
    const View y = step.value(y_);
    z_ = activation_.needsInput && y_.needsGradient ? step.scratchLike(y) : View{};
    const View bias = bias_ != nullptr ? widened(step, step.value(*bias_), y.columns) : View{};
    step.map(activation_.forward, assign(y), assign(z_), y, bias);
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    if (activation_.name != "linear") {
      step.map(activation_.backward, update(dy), step.value(y_), z_);
    }
    if (bias_ != nullptr && bias_->isTrained) sumBlocksOverRows(step, Step::toGradient(*bias_), dy);
  }

 private:
  const Signal& y_;
  const Parameter* bias_;
  const Activation& activation_;
  View z_;
};

// Training zeroes a share of the elements and rescales nothing; tests scale by what is kept.
class Dropout final : public Layer {
 public:
  Dropout(const Signal& x, const Signal& y, float rate, int salt, Table rowNumbers)
      : x_(x), y_(y), rate_(rate), salt_(salt), rowNumbers_(rowNumbers) {}

  void forward(Step& step) override {
    const Target y = assign(step.value(y_));
    if (step.isTraining()) {
      step.map(kernels::dropOut, y, step.value(x_), step.clock(), step.table(rowNumbers_), salt_,
               rate_);
    } else {
      step.map(kernels::scaleShift, y, step.value(x_), 1 - rate_, 0);
    }
  }

  void backward(Step& step) override {
    step.map(kernels::dropOut, step.toGradient(x_), step.gradient(y_), step.clock(),
             step.table(rowNumbers_), salt_, rate_);
  }

 private:
  const Signal &x_, &y_;
  float rate_;
  int salt_;
  Table rowNumbers_;
};

class ErrorClipping final : public Layer {
 public:
  ErrorClipping(const Signal& y, float limit) : y_(y), limit_(limit) {}

  void forward(Step& /*step*/) override {}
  void backward(Step& step) override {
    step.map(kernels::clipInPlace, update(step.gradient(y_)), limit_);
  }

 private:
  const Signal& y_;
  float limit_;
};

class InTurn final : public Layer {
 public:
  explicit InTurn(Stages stages) : stages_(std::move(stages)) {}

  void plan(BatchPlan& plan) const override {
    for (const auto& stage : stages_) stage->plan(plan);
  }
  void forward(Step& step) override {
    for (const auto& stage : stages_) stage->forward(step);
  }
  void backward(Step& step) override {
    for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) (*stage)->backward(step);
  }

 private:
  Stages stages_;
};

const Parameter* declareBias(LayerSetup& setup, const LayerType& type, int64_t width) {
  const paddle::LayerConfig& config = setup.config();
  if (config.bias_parameter_name().empty() || setup.biasIsTaken()) return nullptr;
  if (type.trait != LayerType::kTakesBias) {
    throw math::Error("a layer of type {} takes no bias", type.name);
  }
  const int64_t shared = config.bias_size() > 0 ? config.bias_size() : config.num_filters();
  if (!config.shared_biases() || shared == 0) return setup.bias(width);
  if (width % shared != 0) {
    throw math::Error("its {} shared biases do not divide its size, {}", shared, width);
  }
  return setup.bias(shared);
}

void checkFinishing(const paddle::LayerConfig& config, const LayerType& type, const Signal& z,
                    bool activates) {
  if (!(config.drop_rate() >= 0 && config.drop_rate() <= 1)) {
    throw math::Error("drop_rate is {}, but it must be from 0 to 1", config.drop_rate());
  }
  if (!(config.error_clipping_threshold() >= 0)) {
    throw math::Error("error_clipping_threshold must be 0 or more");
  }
  if (config.drop_rate() > 0 && config.active_type().ends_with("softmax")) {
    throw math::Error("dropout cannot follow a softmax");
  }
  const bool asksForAny =
      activates || config.drop_rate() > 0 || config.error_clipping_threshold() > 0;
  if (asksForAny &&
      (z.kind != Signal::Kind::kDense || z.slot >= 0 || type.trait == LayerType::kCost)) {
    throw math::Error("a layer of type {} takes no activation, dropout or error clipping",
                      type.name);
  }
}

}  // namespace

std::span<const Activation> activations() {
#define PADDLE_ACTIVATION(name) #name, kernels::name##Forward, kernels::name##Backward
  static constexpr auto kActivations = std::to_array<Activation>({
      {PADDLE_ACTIVATION(linear)},
      {PADDLE_ACTIVATION(sigmoid)},
      {PADDLE_ACTIVATION(tanh)},
      {PADDLE_ACTIVATION(stanh)},
      {PADDLE_ACTIVATION(softsign)},
      {PADDLE_ACTIVATION(relu)},
      {PADDLE_ACTIVATION(brelu)},
      {PADDLE_ACTIVATION(softrelu)},
      {PADDLE_ACTIVATION(abs), true},
      {PADDLE_ACTIVATION(square), true},
      {PADDLE_ACTIVATION(exponential)},
      {PADDLE_ACTIVATION(log)},
      {PADDLE_ACTIVATION(sqrt)},
      {PADDLE_ACTIVATION(reciprocal)},
      {PADDLE_ACTIVATION(softmax)},
  });
#undef PADDLE_ACTIVATION
  return kActivations;
}

bool isLinear(const paddle::LayerConfig& config) {
  return config.active_type().empty() || config.active_type() == "linear";
}

std::unique_ptr<Layer> inTurn(Stages stages) { return std::make_unique<InTurn>(std::move(stages)); }

Stages activationStages(LayerSetup& setup, const Signal& y, const Parameter* bias,
                        std::string_view activation) {
  static const std::vector<SpanActivation> kAll = [] {
    std::vector<SpanActivation> all = sequenceActivations();
    for (const Activation& each : activations()) all.push_back({each.name, nullptr});
    return all;
  }();
  const auto [name, make] =
      findByName(kAll, activation.empty() ? "linear" : activation, "activation");
  const Activation& inRow =
      findByName(activations(), make != nullptr ? "linear" : name, "activation");
  Stages stages;
  if (bias != nullptr || inRow.name != "linear") {
    stages.push_back(std::make_unique<BiasAndActivation>(y, bias, inRow));
  }
  if (make != nullptr) stages.push_back(make(setup, y));
  return stages;
}

Stages finishingStages(LayerSetup& setup, const LayerType& type) {
  const paddle::LayerConfig& config = setup.config();
  Signal& z = *setup.declaredOutput();
  const bool activates = !isLinear(config) && !setup.activationIsTaken();
  const Parameter* bias = declareBias(setup, type, z.width);
  // Sparse rows that a layer computes are generated, and nothing is trained through them.
  if (z.kind == Signal::Kind::kSparse && z.slot < 0 && !activates) return {};
  checkFinishing(config, type, z, activates);
  z.needsGradient = setup.anythingNeedsGradient() && z.kind == Signal::Kind::kDense &&
                    type.trait != LayerType::kCost;

  Stages stages = activationStages(setup, z, bias, activates ? config.active_type() : "");
  if (config.drop_rate() > 0) {
    const Signal& y = setup.output(static_cast<int64_t>(config.size()), z.rows);
    *setup.declaredOutput() = z;
    const Table numbers =
        setup.network().isTraining ? rowNumbers(setup, z.rows.extent) : Table::kNone;
    stages.push_back(std::make_unique<Dropout>(z, y, config.drop_rate(),
                                               setup.network().outputs.size(), numbers));
  }
  if (config.error_clipping_threshold() > 0) {
    stages.push_back(std::make_unique<ErrorClipping>(*setup.declaredOutput(),
                                                     config.error_clipping_threshold()));
  }
  return stages;
}

}  // namespace gserver
