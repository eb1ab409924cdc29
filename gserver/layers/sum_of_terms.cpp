// The layers that add up projections of their inputs: fc, mixed and addto.
#include <array>
#include <numeric>

#include "gserver/config_errors.h"
#include "gserver/layers/layer_types.h"
#include "gserver/layers/projections.h"

namespace gserver {
namespace {

class SumOfTerms final : public Layer {
 public:
  SumOfTerms(const Signal& y, Projections terms) : y_(y), terms_(std::move(terms)) {}

  void plan(BatchPlan& plan) const override {
    for (const auto& term : terms_) term->plan(plan);
  }

  void forward(Step& step) override {
    const View y = step.value(y_);
    for (const auto& term : terms_) term->forward(step, term == terms_[0] ? assign(y) : addTo(y));
  }

  void backward(Step& step) override {
    for (const auto& term : terms_) term->backward(step, step.gradient(y_));
  }

 private:
  const Signal& y_;
  Projections terms_;
};

struct ProjectionType {
  std::string_view name;
  std::unique_ptr<Projection> (*make)(LayerSetup&, int, int64_t);  // null: see appendMatrixTerms
};

constexpr auto kProjectionTypes = std::to_array<ProjectionType>({
    {"fc", nullptr},
    {"trans_fc", makeTransposedMatrix},
    {"table", makeLookUp},
    {"identity", makeIdentity},
    {"identity_offset", makeColumnRange},
    {"context", makeContextWindow},
});

// The layer's own size, or else that of the first term that has one.
int64_t mixedWidth(LayerSetup& setup) {
  paddle::LayerConfig& config = setup.config();
  for (int i = 0; i < setup.inputCount() && !config.has_size(); ++i) {
    const paddle::ProjectionConfig& term = config.inputs(i).proj_conf();
    if (term.has_output_size()) {
      config.set_size(term.output_size());
    } else if (term.type() == "identity") {
      config.set_size(setup.input(i).width);
    } else if (term.type() == "context") {
      config.set_size(setup.input(i).width * std::max(1, term.context_length()));
    }
  }
  return setup.statedSize();
}

void completeProjection(LayerSetup& setup, int input, uint64_t width) {
  paddle::ProjectionConfig& term = *setup.config().mutable_inputs(input)->mutable_proj_conf();
  const auto inputWidth = static_cast<uint64_t>(setup.input(input).width);
  if (!term.has_name()) term.set_name(fmt::format("_{}.w{}", setup.config().name(), input));
  if (!term.has_input_size()) term.set_input_size(inputWidth);
  if (!term.has_output_size()) term.set_output_size(width);
  if (term.input_size() != inputWidth || term.output_size() != width) {
    throw math::Error("the projection of input {} maps {} to {}, but must map {} to {}", input,
                      term.input_size(), term.output_size(), inputWidth, width);
  }
}

}  // namespace

std::unique_ptr<Layer> makeFullyConnected(LayerSetup& setup) {
  const Signal& y = setup.output(setup.statedSize());
  std::vector<int> inputs(setup.inputCount());
  std::iota(inputs.begin(), inputs.end(), 0);
  Projections terms;
  appendMatrixTerms(setup, inputs, y.width, terms);
  return std::make_unique<SumOfTerms>(y, std::move(terms));
}

std::unique_ptr<Layer> makeMixed(LayerSetup& setup) {
  if (!setup.config().operator_confs().empty()) {
    throw math::Error("operators are not available in this release");
  }
  const Signal& y = setup.output(mixedWidth(setup));
  Projections terms;
  std::vector<int> matrixInputs;
  for (int i = 0; i < setup.inputCount(); ++i) {
    const ProjectionType& type = findByName(
        kProjectionTypes, setup.config().inputs(i).proj_conf().type(), "projection type");
    completeProjection(setup, i, y.width);
    if (type.make != nullptr) {
      terms.push_back(type.make(setup, i, y.width));
    } else {
      matrixInputs.push_back(i);
    }
  }
  appendMatrixTerms(setup, matrixInputs, y.width, terms);
  return std::make_unique<SumOfTerms>(y, std::move(terms));
}

std::unique_ptr<Layer> makeAddTo(LayerSetup& setup) {
  const Signal& y = setup.output(setup.values(0).width);
  Projections terms;
  for (int i = 0; i < setup.inputCount(); ++i) terms.push_back(makeIdentity(setup, i, y.width));
  return std::make_unique<SumOfTerms>(y, std::move(terms));
}

}  // namespace gserver
