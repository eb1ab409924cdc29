// Evaluators that report the weighted mean of a figure for each row.
#include <cmath>

#include "gserver/evaluators/evaluator_types.h"
#include "math/kernels/evaluators/kernels.h"

namespace gserver {
namespace {

struct Sums {
  double figures;
  double divisor;
};

class WeightedMean final : public Gatherer<Sums> {
 public:
  struct Formula {
    RecordRows figures;
    RecordRows divisors = {};  // by default the weights
    bool takesRoot = false;
    bool readsProbabilities = false;  // any other input makes its figure NaN
  };

  WeightedMean(const EvaluatorSetup& setup, std::string label, Formula formula)
      : name_(setup.config.name()),
        label_(std::move(label)),
        formula_(std::move(formula)),
        input_(*setup.inputs[0]),
        weight_(setup.weight),
        figureTotal_(setup.network.schema.addTotal(input_.rows.extent)),
        divisorTotal_(weight_ != nullptr || formula_.divisors
                          ? setup.network.schema.addTotal(input_.rows.extent)
                          : Result::kNone) {}

  void record(Step& step) const override {
    const auto computed = [&](const RecordRows& recordRows) {
      const View column = step.scratch(input_.rows.extent, 1);
      recordRows(step, assign(column), step.value(weight_));
      return column;
    };
    step.keep(figureTotal_, computed(formula_.figures));
    if (divisorTotal_ == Result::kNone) return;
    step.keep(divisorTotal_, formula_.divisors ? computed(formula_.divisors) : step.value(weight_));
  }

 private:
  void gather(const BatchResults& results, Sums& sums) const override {
    sums.figures += results.total(figureTotal_);
    sums.divisor += divisorTotal_ != Result::kNone
                        ? results.total(divisorTotal_)
                        : static_cast<double>(results.rows(figureTotal_));
    if (formula_.readsProbabilities && std::isnan(sums.figures)) {
      throw math::Error(R"(evaluator "{}": "{}" must give probabilities, from 0 to 1)", label_,
                        input_.name);
    }
  }

  Reading read(Sums& sums) const override {
    const double mean = ratio(sums.figures, sums.divisor);
    return figure(name_, formula_.takesRoot ? std::sqrt(mean) : mean, label_);
  }

  std::string name_, label_;
  Formula formula_;
  const Signal& input_;
  const Signal* weight_;
  Result figureTotal_;
  Result divisorTotal_;
};

std::unique_ptr<Evaluator> meanOf(const EvaluatorSetup& setup, WeightedMean::Formula formula) {
  return std::make_unique<WeightedMean>(setup, setup.config.name(), std::move(formula));
}

// A term in the last column of the prediction and in the label.
RecordRows termOfRows(const EvaluatorSetup& setup, decltype(kernels::logLossTerms) kernel,
                      int64_t widest) {
  const Signal& prediction = setup.values(0);
  if (prediction.width > widest) requireValues(prediction, 1);
  const Signal& label = setup.idsOrColumn(1);
  return [&, kernel](Step& step, const Target& terms, const View& weights) {
    const bool hasIds = label.kind == Signal::Kind::kIds;
    step.map(kernel, terms, step.value(prediction).columnRange(prediction.width - 1, 1),
             hasIds ? View{} : step.value(label), hasIds ? step.ids(label) : View{}, weights);
  };
}

}  // namespace

RecordRows errorOfRows(const EvaluatorSetup& setup) {
  const Signal& label = *setup.inputs[1];
  const Signal& scores = label.kind == Signal::Kind::kIds ? setup.paddedValues(0) : setup.values(0);
  if (setup.config.top_k() < 1) {
    throw math::Error("top_k is {}, but it must be 1 or more", setup.config.top_k());
  }
  if (label.kind == Signal::Kind::kIds) {
    setup.network.requireIds(label, scores.width, false);
    return [&, k = setup.config.top_k()](Step& step, const Target& errors, const View& weights) {
      View x = step.value(scores);
      if (scores.liveColumns != Extent::kNone) {
        const View padded = std::exchange(x, step.scratchLike(x));
        step.map(kernels::lowestPastWidth, assign(x), padded,
                 step.shape(scores.liveColumns, 1).liveCount());
      }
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

std::string errorLabel(const paddle::EvaluatorConfig& config) {
  return config.top_k() == 1 ? config.name() : fmt::format(" top_{}_error", config.top_k());
}

std::unique_ptr<Evaluator> makeClassificationError(const EvaluatorSetup& setup) {
  return std::make_unique<WeightedMean>(setup, errorLabel(setup.config),
                                        WeightedMean::Formula{errorOfRows(setup)});
}

std::unique_ptr<Evaluator> makeRowSum(const EvaluatorSetup& setup) {
  const Signal& input = setup.inputs[0]->preferringValues();
  if (input.kind == Signal::Kind::kIds) setup.ids(0);
  return meanOf(setup, {[&input](Step& step, const Target& sums, const View& weights) {
                  const bool hasIds = input.kind == Signal::Kind::kIds;
                  const View x = hasIds ? step.scratchLike(sums.view) : step.value(input);
                  if (hasIds) step.map(kernels::idsToValues, assign(x), step.ids(input));
                  step.launch(kernels::sumColumns, x, sums, x, weights);
                }});
}

std::unique_ptr<Evaluator> makeLastColumnMean(const EvaluatorSetup& setup) {
  const Signal& input = setup.values(0);
  return meanOf(setup, {[&input](Step& step, const Target& values, const View& weights) {
                  step.map(kernels::sumColumns, values,
                           step.value(input).columnRange(input.width - 1, 1), weights);
                }});
}

// These two take a softmax over two classes as well.
std::unique_ptr<Evaluator> makeLogLoss(const EvaluatorSetup& setup) {
  return meanOf(
      setup, {.figures = termOfRows(setup, kernels::logLossTerms, 2), .readsProbabilities = true});
}

std::unique_ptr<Evaluator> makeCalibration(const EvaluatorSetup& setup) {
  return meanOf(setup, {.figures = termOfRows(setup, kernels::predictedTerms, 2),
                        .divisors = termOfRows(setup, kernels::observedTerms, 2)});
}

std::unique_ptr<Evaluator> makeRootMeanSquareError(const EvaluatorSetup& setup) {
  return meanOf(setup,
                {.figures = termOfRows(setup, kernels::squareErrorTerms, 1), .takesRoot = true});
}

std::unique_ptr<Evaluator> makeMeanAbsoluteError(const EvaluatorSetup& setup) {
  return meanOf(setup, {termOfRows(setup, kernels::absoluteErrorTerms, 1)});
}

}  // namespace gserver
