#include <bit>
#include <cmath>

#include "gserver/evaluators/area_under_curve.h"
#include "gserver/evaluators/evaluator_types.h"
#include "math/error.h"

namespace gserver {
namespace {

// The score is the input's last column. Any label but 0 is positive.
class Auc final : public Evaluator {
 public:
  explicit Auc(const EvaluatorSetup& setup)
      : name_(setup.config.name()),
        scores_(*setup.inputs[0]),
        label_(*setup.inputs[1]),
        weight_(setup.weight),
        keptScores_(addColumn(setup)),
        keptLabels_(addColumn(setup)),
        keptWeights_(weight_ != nullptr ? addColumn(setup) : Result::kNone) {
    requireValues(scores_);
    if (labelsAreIds()) {
      setup.network.requireIds(label_, INT32_MAX, false);
    } else {
      requireValues(label_, 1);
    }
  }

  void record(Step& step) const override {
    step.keep(keptScores_, step.value(scores_).columnRange(scores_.width - 1, 1));
    step.keep(keptLabels_, labelsAreIds() ? step.ids(label_) : step.value(label_));
    if (weight_ != nullptr) step.keep(keptWeights_, step.value(weight_));
  }

  std::unique_ptr<Statistic> newStatistic() const override {
    return std::make_unique<Curve>(*this);
  }

 private:
  class Curve final : public Statistic {
   public:
    explicit Curve(const Auc& owner) : owner_(owner) {}

    void add(const BatchResults& results) override {
      const auto scores = results.values(owner_.keptScores_);
      const auto labels = results.values(owner_.keptLabels_);
      const auto weights = owner_.weight_ != nullptr ? results.values(owner_.keptWeights_)
                                                     : std::span<const float>();
      for (size_t row = 0; row < scores.size(); ++row) {
        if (!(scores[row] >= 0 && scores[row] <= 1)) {
          throw math::Error(R"(evaluator "{}": "{}" gave the score {}, outside 0 to 1)",
                            owner_.name_, owner_.scores_.name, scores[row]);
        }
        const bool isPositive = owner_.labelsAreIds() ? std::bit_cast<int32_t>(labels[row]) != 0
                                                      : std::abs(labels[row]) >= 1;
        curve_.add(scores[row], isPositive, weights.empty() ? 1 : weights[row]);
      }
    }

    std::string text() override { return fmt::format("{}={:g}", owner_.name_, curve_.area()); }

   private:
    const Auc& owner_;
    AreaUnderCurve curve_;
  };

  static Result addColumn(const EvaluatorSetup& setup) {
    return setup.network.schema.addResult(setup.inputs[0]->rows.extent, 1);
  }
  bool labelsAreIds() const { return label_.kind == Signal::Kind::kIds; }

  std::string name_;
  const Signal& scores_;
  const Signal& label_;
  const Signal* weight_;
  Result keptScores_, keptLabels_, keptWeights_;
};

}  // namespace

std::unique_ptr<Evaluator> makeAuc(const EvaluatorSetup& setup) {
  return std::make_unique<Auc>(setup);
}

}  // namespace gserver
