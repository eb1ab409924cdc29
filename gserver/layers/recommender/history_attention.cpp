#include <cmath>

#include "gserver/engine/row_groups.h"
#include "gserver/layer_setup.h"
#include "gserver/layers/recommender/layers.h"
#include "gserver/layers/sequence/spans.h"
#include "math/kernels/recommender/kernels.h"
#include "math/kernels/sequence/kernels.h"

namespace gserver {
namespace {

// y = sum_t softmax_t(query . key_t / (temperature * sqrt(key width))) * value_t, or zeros for an
// empty sequence. The inputs are the query, the values and, unless they are the values, the keys.
class HistoryAttention final : public Layer {
 public:
  explicit HistoryAttention(LayerSetup& setup)
      : query_(setup.values(0)),
        values_(sequence(setup, 1)),
        keys_(setup.inputCount() > 2 ? sequence(setup, 2) : values_),
        y_(setup.output(values_.width)),
        spanOf_(setup.schema().addColumn(values_.rows.extent)),
        scale_(inverseTemperature(setup) / std::sqrt(static_cast<float>(keys_.width))) {
    requireValues(keys_, query_.width);
    setup.network().requireSameRows(values_, keys_, fmt::format("layer \"{}\"", y_.name));
    setup.schema().requireSame(
        query_.rows.extent, values_.rows.sequences.count,
        fmt::format(R"(layer "{}": "{}" must have one row for each sequence of "{}")", y_.name,
                    query_.name, values_.name));
  }

  void plan(BatchPlan& plan) const override {
    const auto starts = plan.read(values_.rows.sequences.starts);
    if (!std::ranges::equal(starts, plan.read(keys_.rows.sequences.starts))) {
      throw math::Error(R"(layer "{}": the sequences of "{}" and "{}" must be equally long)",
                        y_.name, values_.name, keys_.name);
    }
    invertStarts(starts, plan.table(spanOf_));
  }

  void forward(Step& step) override {
    weights_ = dots(step, step.value(keys_), step.value(query_));
    step.launch(kernels::spanSoftmaxForward, spans(step), update(weights_), starts(step));
    step.map(kernels::sumEntries, assign(step.value(y_)), step.value(values_), starts(step), {},
             weights_);
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_), spanOf = step.table(spanOf_);
    if (values_.needsGradient) {
      step.map(kernels::gatherRows, step.toGradient(values_), dy, spanOf, weights_);
    }
    const View dScores = dots(step, step.value(values_), dy);
    step.launch(kernels::spanSoftmaxBackward, spans(step), update(dScores), weights_, starts(step));
    if (keys_.needsGradient) {
      step.map(kernels::gatherRows, step.toGradient(keys_), step.value(query_), spanOf, dScores);
    }
    if (query_.needsGradient) {
      step.map(kernels::sumEntries, step.toGradient(query_), step.value(keys_), starts(step), {},
               dScores);
    }
  }

 private:
  static const Signal& sequence(LayerSetup& setup, int input) {
    const Signal& x = setup.unmatchedInput(input);
    requireValues(x);
    if (x.rows.level != SequenceLevel::kSequence) {
      throw math::Error("\"{}\" must hold sequences, and not nested ones", x.name);
    }
    return x;
  }

  View starts(Step& step) const { return step.table(values_.rows.sequences.starts); }

  View spans(Step& step) const {
    return overSpans(step, values_.rows.sequences, values_.rows.extent);
  }

  // Scaled, which also serves the backward pass, since that of a softmax is linear.
  View dots(Step& step, const View& steps, const View& bySequence) const {
    const View result = step.scratch(values_.rows.extent, 1);
    step.launch(kernels::dotWithOwnSpan, steps, assign(result), steps, bySequence,
                step.table(spanOf_), scale_);
    return result;
  }

  const Signal &query_, &values_, &keys_, &y_;
  Table spanOf_;
  float scale_;
  View weights_;
};

}  // namespace

std::unique_ptr<Layer> makeHistoryAttention(LayerSetup& setup) {
  return std::make_unique<HistoryAttention>(setup);
}

}  // namespace gserver
