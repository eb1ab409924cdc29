// Costs of the order of scores: in pairs, and in lists.
#include <glog/logging.h>

#include "gserver/engine/row_groups.h"
#include "gserver/layers/core/core_layers.h"
#include "gserver/layers/cost.h"

namespace gserver {
namespace {

// y = ln(1 + exp o) - label * o, for o = left - right
class RankCost final : public Cost {
 public:
  explicit RankCost(LayerSetup& setup)
      : Cost(setup, 3),
        right_(setup.values(1, 1)),
        label_(setup.input(2).kind == Signal::Kind::kIds ? setup.ids(2, 2) : setup.values(2, 1)),
        ordered_(setup.schema().addTotal(y_.rows.extent)),
        others_(setup.schema().addTotal(y_.rows.extent)),
        tally_(setup.network().parameters.tallyOf(setup.config().name())) {
    requireValues(p_, 1);
    tally_.resize(2);
  }

  void forward(Step& step) override {
    const View y = step.value(y_), left = step.value(p_), right = step.value(right_);
    const View targets = readTargets(step), weights = step.value(weight_);
    slopes_ = step.scratchLike(y);
    step.map(kernels::pairCost, assign(y), assign(slopes_), left, right, targets, weights);
    const View ordered = step.scratchLike(y), others = step.scratchLike(y);
    step.map(kernels::countOrderedPairs, assign(ordered), assign(others), left, right, targets,
             weights);
    step.keep(ordered_, ordered);
    step.keep(others_, others);
  }

  void backward(Step& step) override {
    for (const auto& [side, factor] :
         {std::pair(&p_, coefficient_), std::pair(&right_, -coefficient_)}) {
      if (!side->needsGradient) continue;
      step.map(kernels::scaleShift, step.toGradient(*side), slopes_, factor, 0);
    }
  }

  void inspect(const BatchResults& results) override {
    tally_[0] += results.total(ordered_);
    tally_[1] += results.total(others_);
  }

  void finishTrainingPass() override {
    const double ordered = std::exchange(tally_[0], 0), others = std::exchange(tally_[1], 0);
    LOG(INFO) << "calc pos/neg: " << ordered / (others == 0 ? 1 : others) << " pos= " << ordered
              << " neg= " << others;
  }

 private:
  View readTargets(Step& step) const {
    if (label_.kind != Signal::Kind::kIds) return step.value(label_);
    const View targets = step.scratch(y_.rows.extent, 1);
    step.map(kernels::idsToValues, assign(targets), step.ids(label_));
    return targets;
  }

  const Signal &right_, &label_;
  Result ordered_, others_;
  std::vector<double>& tally_;  // of both, in training and tests alike
  View slopes_;
};

// Each item of a list puts out the list's NDCG. The gradient is LambdaRank's, not that of y.
class LambdaCost final : public Layer {
 public:
  explicit LambdaCost(LayerSetup& setup)
      : scores_(setup.values(0, 1)),
        relevances_(setup.values(1, 1)),
        y_(setup.output(1)),
        listOf_(setup.schema().addColumn(y_.rows.extent)),
        coefficient_(static_cast<float>(setup.config().coeff())) {
    const paddle::LayerConfig& config = setup.config();
    if (config.has_ndcg_num()) counted_ = config.ndcg_num();
    if (config.has_max_sort_size() && config.max_sort_size() != -1)
      sorted_ = config.max_sort_size();
    if (counted_ < 1 || sorted_ < counted_) {
      throw math::Error("NDCG_num must be 1 or more, and max_sort_size -1 or at least NDCG_num");
    }
    if (scores_.rows.level == SequenceLevel::kPlain) {
      throw math::Error("it needs lists, but \"{}\" is not a sequence", scores_.name);
    }
  }

  void plan(BatchPlan& plan) const override {
    invertStarts(plan.read(y_.rows.sequences.starts), plan.table(listOf_));
  }

  void forward(Step& step) override {
    const View y = step.value(y_);
    const View starts = step.table(y_.rows.sequences.starts), listOf = step.table(listOf_);
    const auto column = [&] { return step.scratchLike(y); };
    const auto packed = [&](const Signal& signal) {
      const View copy = column();
      step.copy(assign(copy), step.value(signal));
      return copy;
    };
    const View ideal = column(), actual = column();
    kept_ = {packed(scores_), column(), column(), column()};
    step.launch(kernels::rankItems, overSpans(y), assign(kept_.gains), assign(kept_.discounts),
                assign(ideal), assign(actual), kept_.scores, packed(relevances_), starts, listOf,
                counted_, sorted_);
    step.launch(kernels::listQuality, overSpans(y), assign(y), assign(kept_.inverseIdeal), ideal,
                actual, starts, listOf);
  }

  void backward(Step& step) override {
    if (!scores_.needsGradient) return;
    step.launch(kernels::sumLambdas, overSpans(kept_.scores), step.toGradient(scores_),
                kept_.scores, kept_.gains, kept_.discounts, kept_.inverseIdeal,
                step.table(y_.rows.sequences.starts), step.table(listOf_), coefficient_);
  }

 private:
  const Signal &scores_, &relevances_, &y_;
  Table listOf_;
  float coefficient_;
  int counted_ = 5;
  int sorted_ = INT32_MAX;
  struct {
    View scores, gains, discounts, inverseIdeal;
  } kept_;
};

}  // namespace

std::unique_ptr<Layer> makeRankCost(LayerSetup& setup) { return std::make_unique<RankCost>(setup); }
std::unique_ptr<Layer> makeLambdaCost(LayerSetup& setup) {
  return std::make_unique<LambdaCost>(setup);
}

}  // namespace gserver
