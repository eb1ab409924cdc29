// The layers that are made of projections of their inputs: fc, mixed, addto and concat2.
#include <numeric>

#include "gserver/config_errors.h"
#include "gserver/layers/layer_types.h"
#include "gserver/layers/term_types.h"

namespace gserver {
namespace {

class Terms : public Layer {
 public:
  Terms(const Signal& y, Projections terms) : y_(y), terms_(std::move(terms)) {}

  void plan(BatchPlan& plan) const override {
    for (const auto& term : terms_) term->plan(plan);
  }

 protected:
  const Signal& y_;
  Projections terms_;
};

class SumOfTerms final : public Terms {
 public:
  using Terms::Terms;

  void forward(Step& step) override {
    const View y = step.value(y_);
    for (const auto& term : terms_) term->forward(step, term == terms_[0] ? assign(y) : addTo(y));
  }

  void backward(Step& step) override {
    for (const auto& term : terms_) term->backward(step, step.gradient(y_));
  }
};

class TermsSideBySide final : public Terms {
 public:
  // Term i has the columns from edges[i] to edges[i + 1] - 1.
  TermsSideBySide(const Signal& y, Projections terms, std::vector<int64_t> edges)
      : Terms(y, std::move(terms)), edges_(std::move(edges)) {}

  void forward(Step& step) override {
    const View y = step.value(y_);
    for (size_t i = 0; i < terms_.size(); ++i) terms_[i]->forward(step, assign(part(y, i)));
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    for (size_t i = 0; i < terms_.size(); ++i) terms_[i]->backward(step, part(dy, i));
  }

 private:
  View part(const View& whole, size_t i) const {
    return whole.columnRange(edges_[i], edges_[i + 1] - edges_[i]);
  }

  std::vector<int64_t> edges_;
};

const ProjectionType& typeOfProjection(LayerSetup& setup, int input) {
  return findByName(projectionTypes(), setup.config().inputs(input).proj_conf().type(),
                    "projection type");
}

// 0 if the projection leaves it open.
int64_t ownWidth(LayerSetup& setup, int input) {
  const paddle::ProjectionConfig& term = setup.config().inputs(input).proj_conf();
  if (term.has_output_size()) return std::min<uint64_t>(term.output_size(), INT32_MAX);
  const auto widthOf = typeOfProjection(setup, input).ownWidth;
  return widthOf != nullptr ? widthOf(term, setup.input(input)) : 0;
}

// For each input, whether an operator reads it.
std::vector<bool> findOperands(LayerSetup& setup) {
  std::vector<bool> isOperand(setup.inputCount());
  for (const paddle::OperatorConfig& term : setup.config().operator_confs()) {
    if (term.input_indices_size() != 2) throw math::Error("an operator needs two input_indices");
    for (const int input : term.input_indices()) {
      if (input < 0 || input >= setup.inputCount() ||
          setup.config().inputs(input).has_proj_conf()) {
        throw math::Error("an operator reads input {}, which is absent or is a projection's",
                          input);
      }
      isOperand[input] = true;
    }
  }
  return isOperand;
}

// The layer's own size, or else that of the first term that has one.
int64_t mixedWidth(LayerSetup& setup, const std::vector<bool>& isOperand) {
  paddle::LayerConfig& config = setup.config();
  for (int i = 0; i < setup.inputCount() && !config.has_size(); ++i) {
    if (const int64_t width = isOperand[i] ? 0 : ownWidth(setup, i)) config.set_size(width);
  }
  if (!config.has_size() && !config.operator_confs().empty()) {
    const paddle::OperatorConfig& term = config.operator_confs(0);
    config.set_size(term.has_output_size() ? term.output_size()
                                           : setup.input(term.input_indices(0)).width);
  }
  if (!config.has_size() && config.inputs_size() > 0) {
    // All that is left of an input after an offset.
    const paddle::ProjectionConfig& term = config.inputs(0).proj_conf();
    const auto width = static_cast<uint64_t>(setup.input(0).width);
    if (term.type() == "identity_offset" && term.offset() < width) {
      config.set_size(width - term.offset());
    }
  }
  return setup.statedSize();
}

void completeProjection(LayerSetup& setup, int input, uint64_t width) {
  paddle::ProjectionConfig& term = *setup.config().mutable_inputs(input)->mutable_proj_conf();
  const auto inputWidth = static_cast<uint64_t>(setup.input(input).width);
  if (!term.has_name()) term.set_name(setup.defaultName(input));
  if (!term.has_input_size()) term.set_input_size(inputWidth);
  if (!term.has_output_size()) term.set_output_size(width);
  if (term.input_size() != inputWidth || term.output_size() != width) {
    throw math::Error("the projection of input {} maps {} to {}, but must map {} to {}", input,
                      term.input_size(), term.output_size(), inputWidth, width);
  }
}

std::unique_ptr<Projection> makeOperator(LayerSetup& setup, paddle::OperatorConfig& term,
                                         int64_t width) {
  if (!term.has_output_size()) term.set_output_size(width);
  if (term.output_size() != static_cast<uint64_t>(width)) {
    throw math::Error("an operator gives {} values, but must give {}", term.output_size(), width);
  }
  if (term.input_sizes().empty()) {
    for (const int input : term.input_indices()) term.add_input_sizes(setup.input(input).width);
  }
  return findByName(operatorTypes(), term.type(), "operator type").make(setup, term, width);
}

}  // namespace

std::unique_ptr<Layer> makeSumOfTerms(const Signal& y, Projections terms) {
  return std::make_unique<SumOfTerms>(y, std::move(terms));
}

std::unique_ptr<Layer> makeFullyConnected(LayerSetup& setup) {
  const Signal& y = setup.output(setup.statedSize());
  std::vector<int> inputs(setup.inputCount());
  std::iota(inputs.begin(), inputs.end(), 0);
  Projections terms;
  appendMatrixTerms(setup, inputs, y.width, terms);
  return makeSumOfTerms(y, std::move(terms));
}

std::unique_ptr<Layer> makeMixed(LayerSetup& setup) {
  const std::vector<bool> isOperand = findOperands(setup);
  const Signal& y = setup.output(mixedWidth(setup, isOperand));
  Projections terms;
  std::vector<int> matrixInputs;
  for (int i = 0; i < setup.inputCount(); ++i) {
    if (isOperand[i]) continue;
    const ProjectionType& type = typeOfProjection(setup, i);
    completeProjection(setup, i, y.width);
    if (type.make == makeMatrix) {
      matrixInputs.push_back(i);
    } else {
      terms.push_back(type.make(setup, i, y.width));
    }
  }
  appendMatrixTerms(setup, matrixInputs, y.width, terms);
  for (paddle::OperatorConfig& term : *setup.config().mutable_operator_confs()) {
    terms.push_back(makeOperator(setup, term, y.width));
  }
  return makeSumOfTerms(y, std::move(terms));
}

std::unique_ptr<Layer> makeAddTo(LayerSetup& setup) {
  const Signal& y = setup.output(setup.values(0).width);
  Projections terms;
  for (int i = 0; i < setup.inputCount(); ++i) terms.push_back(makeIdentity(setup, i, y.width));
  return makeSumOfTerms(y, std::move(terms));
}

std::unique_ptr<Layer> makeConcatOfProjections(LayerSetup& setup) {
  if (!setup.config().operator_confs().empty()) throw math::Error("it takes no operators");
  std::vector<int64_t> edges = {0};
  for (int i = 0; i < setup.inputCount(); ++i) {
    const int64_t width = ownWidth(setup, i);
    if (width == 0) throw math::Error("the projection of input {} needs a size", i);
    edges.push_back(edges.back() + width);
  }
  const Signal& y = setup.output(edges.back());
  Projections terms;
  for (int i = 0; i < setup.inputCount(); ++i) {
    completeProjection(setup, i, edges[i + 1] - edges[i]);
    terms.push_back(typeOfProjection(setup, i).make(setup, i, edges[i + 1] - edges[i]));
  }
  return std::make_unique<TermsSideBySide>(y, std::move(terms), std::move(edges));
}

}  // namespace gserver
