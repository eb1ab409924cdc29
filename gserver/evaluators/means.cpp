// Evaluators that report the weighted mean of a figure for each row.
#include <cmath>
#include <functional>

#include "gserver/evaluators/evaluator_types.h"
#include "math/error.h"

namespace gserver {
namespace {

class WeightedMean final : public Evaluator {
 public:
  // Records each row's figure, times its weight.
  using RecordRows = std::function<void(Step&, const Target& figures, const View& weights)>;

  WeightedMean(const EvaluatorSetup& setup, std::string label, RecordRows recordRows)
      : label_(std::move(label)),
        recordRows_(std::move(recordRows)),
        rows_(setup.inputs[0]->rows.extent),
        weight_(setup.weight),
        figureTotal_(setup.network.schema.addTotal(rows_)),
        weightTotal_(weight_ != nullptr ? setup.network.schema.addTotal(rows_) : Result::kNone) {}

  void record(Step& step) const override {
    const View figures = step.scratch(rows_, 1);
    recordRows_(step, assign(figures), step.value(weight_));
    step.keep(figureTotal_, figures);
    if (weight_ != nullptr) step.keep(weightTotal_, step.value(weight_));
  }

  std::unique_ptr<Statistic> newStatistic() const override { return std::make_unique<Sums>(*this); }

 private:
  class Sums final : public Statistic {
   public:
    explicit Sums(const WeightedMean& owner) : owner_(owner) {}

    void add(const BatchResults& results) override {
      figure_ += results.total(owner_.figureTotal_);
      weight_ += owner_.weight_ != nullptr ? results.total(owner_.weightTotal_)
                                           : static_cast<double>(results.rows(owner_.figureTotal_));
    }

    std::string text() override {
      return fmt::format("{}={:g}", owner_.label_, weight_ != 0 ? figure_ / weight_ : 0);
    }

   private:
    const WeightedMean& owner_;
    double figure_ = 0;
    double weight_ = 0;
  };

  std::string label_;
  RecordRows recordRows_;
  Extent rows_;
  const Signal* weight_;
  Result figureTotal_;
  Result weightTotal_;
};

WeightedMean::RecordRows errorOfRows(const EvaluatorSetup& setup) {
  const Signal& scores = *setup.inputs[0];
  const Signal& label = *setup.inputs[1];
  requireValues(scores);
  if (label.kind == Signal::Kind::kIds) {
    setup.network.requireIds(label, scores.width, false);
    return [&, k = setup.config.top_k()](Step& step, const Target& errors, const View& weights) {
      const View x = step.value(scores);
      step.launch(kernels::missesTopK, x, errors, x, step.ids(label), weights, k);
    };
  }
  requireValues(label, scores.width);
  const auto limit = static_cast<float>(setup.config.classification_threshold());
  return [&, limit](Step& step, const Target& errors, const View& weights) {
    const View x = step.value(scores);
    if (label.kind == Signal::Kind::kDense) {
      step.launch(kernels::countMismatches, x, errors, x, step.value(label), weights, limit, limit,
                  1);
      return;
    }
    // Against a set, a score that equals the threshold passes. Denormals would count as 0.
    const float below =
        limit == 0 ? -std::numeric_limits<float>::min() : std::nextafter(limit, -INFINITY);
    step.launch(kernels::countMismatches, x, errors, x, step.indicator(label, scores.width),
                weights, below, 0, 1 / static_cast<float>(scores.width));
  };
}

}  // namespace

std::unique_ptr<Evaluator> makeClassificationError(const EvaluatorSetup& setup) {
  const int k = setup.config.top_k();
  if (k < 1) throw math::Error("top_k is {}, but it must be 1 or more", k);
  return std::make_unique<WeightedMean>(
      setup, k == 1 ? setup.config.name() : fmt::format(" top_{}_error", k), errorOfRows(setup));
}

std::unique_ptr<Evaluator> makeRowSum(const EvaluatorSetup& setup) {
  const Signal& input = *setup.inputs[0];
  if (input.kind == Signal::Kind::kIds) setup.network.requireIds(input, INT32_MAX, false);
  return std::make_unique<WeightedMean>(
      setup, setup.config.name(), [&input](Step& step, const Target& sums, const View& weights) {
        const bool hasIds = input.kind == Signal::Kind::kIds;
        const View x = hasIds ? step.scratchLike(sums.view) : step.value(input);
        if (hasIds) step.map(kernels::idsToValues, assign(x), step.ids(input));
        step.launch(kernels::sumColumns, x, sums, x, weights);
      });
}

std::unique_ptr<Evaluator> makeLastColumnMean(const EvaluatorSetup& setup) {
  const Signal& input = *setup.inputs[0];
  requireValues(input);
  return std::make_unique<WeightedMean>(
      setup, setup.config.name(), [&input](Step& step, const Target& values, const View& weights) {
        step.map(kernels::sumColumns, values, step.value(input).columnRange(input.width - 1, 1),
                 weights);
      });
}

}  // namespace gserver
