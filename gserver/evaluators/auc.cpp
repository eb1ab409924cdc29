// The areas under the ROC curve. The score is the input's last column.
#include <cmath>
#include <utility>

#include "gserver/evaluators/area_under_curve.h"
#include "gserver/evaluators/evaluator_types.h"
#include "gserver/evaluators/grouped_rows.h"
#include "gserver/evaluators/scored_labels.h"
#include "gserver/random.h"

namespace gserver {
namespace {

bool isClick(float label) { return label > 0.5F; }

// Scores are probabilities, compared by their bins. Any label but 0 is positive.
class BinnedAuc final : public Gatherer<AreaUnderCurve> {
 public:
  explicit BinnedAuc(const EvaluatorSetup& setup) : name_(setup.config.name()), rows_(setup) {}

  void record(Step& step) const override { rows_.record(step); }

 private:
  void gather(const BatchResults& results, AreaUnderCurve& curve) const override {
    const auto [scores, labels, weights] = rows_.read(results, 0, 1);
    for (size_t row = 0; row < scores.size(); ++row) {
      curve.add(scores[row], std::abs(labels[row]) >= 1, weights[row]);
    }
  }
  Reading read(AreaUnderCurve& curve) const override { return figure(name_, curve.area()); }

  std::string name_;
  ScoredLabels rows_;
};

// A training pass may never end, so beyond its first rows it makes do with a histogram.
class TrainingCurve {
 public:
  void add(ScoredRow row) {
    if (coarse_) return coarse_->add(row);
    firstRows_.push_back(row);
    if (firstRows_.size() <= kMostExactRows) return;
    coarse_ = std::make_unique<CoarseAreaUnderCurve>();
    for (const ScoredRow first : std::exchange(firstRows_, {})) coarse_->add(first);
  }
  double area() { return coarse_ ? coarse_->area() : countPairs(firstRows_).area(); }

  void transfer(StateArchive& archive) {
    bool isCoarse = coarse_ != nullptr;
    archive(isCoarse, firstRows_);
    if (!isCoarse) return;
    if (!coarse_) coarse_ = std::make_unique<CoarseAreaUnderCurve>();
    archive(*coarse_);
  }

 private:
  static constexpr size_t kMostExactRows = 1 << 15;

  std::unique_ptr<CoarseAreaUnderCurve> coarse_;
  std::vector<ScoredRow> firstRows_;  // until they go into that
};

template <class Curve>
class ExactAuc final : public Gatherer<Curve> {
 public:
  explicit ExactAuc(const EvaluatorSetup& setup) : name_(setup.config.name()), rows_(setup) {}

  void record(Step& step) const override { rows_.record(step); }

 private:
  void gather(const BatchResults& results, Curve& curve) const override {
    const auto [scores, labels, weights] = rows_.read(results);
    for (size_t row = 0; row < scores.size(); ++row) {
      curve.add(ScoredRow(rankOfScore(scores[row]), isClick(labels[row]), weights[row]));
    }
  }
  Reading read(Curve& curve) const override { return figure(name_, curve.area()); }

  std::string name_;
  ScoredLabels rows_;
};

struct GroupSample {
  GroupedRows<ScoredRow, 2> groups;  // the figures are weight * area, and weight
  uint64_t highestHash = UINT64_MAX;

  void transfer(StateArchive& archive) { archive(groups, highestHash); }
};

// The mean of the groups' areas, each by its weight. Groups of one class are left out.
// Training keeps a sample of whole groups, which it halves whenever that grows too large.
class GroupedAuc final : public Gatherer<GroupSample> {
 public:
  explicit GroupedAuc(const EvaluatorSetup& setup)
      : name_(setup.config.name()),
        rows_(setup),
        groups_(setup.network, &setup.ids(2)),
        mostRows_(setup.network.isTraining ? kMostTrainingRows : SIZE_MAX) {}

  void record(Step& step) const override {
    rows_.record(step);
    groups_.record(step);
  }

 private:
  static constexpr size_t kMostTrainingRows = 1 << 15;

  static uint64_t hashOf(int32_t group) { return randomBits(0, group); }

  void gather(const BatchResults& results, GroupSample& sample) const override {
    const auto [scores, labels, weights] = rows_.read(results);
    const ColumnOfBatch groups = groups_.read(results);
    for (size_t row = 0; row < scores.size() && sample.groups.rows() < mostRows_; ++row) {
      if (hashOf(groups.id(row)) > sample.highestHash) continue;
      sample.groups.add(groups.id(row),
                        {rankOfScore(scores[row]), isClick(labels[row]), weights[row]});
      if (sample.groups.rows() == mostRows_) thinOut(sample);
    }
  }

  // A sample of a few huge groups stays full instead, and takes no more rows.
  static void thinOut(GroupSample& sample) {
    constexpr size_t kLeastGroups = 32;
    const size_t rows = sample.groups.rows();
    while (sample.groups.rows() == rows && sample.groups.groups() >= kLeastGroups) {
      sample.highestHash /= 2;
      sample.groups.removeIf([&](int32_t group) { return hashOf(group) > sample.highestHash; });
    }
  }

  Reading read(GroupSample& sample) const override {
    const auto [weightedArea, weight] = sample.groups.total([](std::span<ScoredRow> rows) {
      const PairCount pairs = countPairs(rows);
      const double own = pairs.hasBothClasses() ? pairs.positives + pairs.negatives : 0;
      return std::array{own * pairs.area(), own};
    });
    return figure(name_, ratio(weightedArea, weight));
  }

  std::string name_;
  ScoredLabels rows_;
  KeptColumn groups_;
  size_t mostRows_;
};

}  // namespace

std::unique_ptr<Evaluator> makeBinnedAuc(const EvaluatorSetup& setup) {
  return std::make_unique<BinnedAuc>(setup);
}
std::unique_ptr<Evaluator> makeExactAuc(const EvaluatorSetup& setup) {
  if (setup.network.isTraining) return std::make_unique<ExactAuc<TrainingCurve>>(setup);
  return std::make_unique<ExactAuc<AreaUnderCurve>>(setup);
}
std::unique_ptr<Evaluator> makeGroupedAuc(const EvaluatorSetup& setup) {
  return std::make_unique<GroupedAuc>(setup);
}

}  // namespace gserver
