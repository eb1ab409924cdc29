// Precision and recall by class, and the ratio of well to badly ordered pairs.
#include <glog/logging.h>

#include <algorithm>

#include "gserver/evaluators/evaluator_types.h"
#include "gserver/evaluators/grouped_rows.h"
#include "gserver/evaluators/scored_labels.h"
#include "gserver/evaluators/scored_row.h"

namespace gserver {
namespace {

// The weights of one class's rows.
struct Outcomes {
  double hits = 0;
  double falseAlarms = 0;
  double misses = 0;

  double precision() const { return hits + falseAlarms != 0 ? hits / (hits + falseAlarms) : 1; }
  double recall() const { return hits + misses != 0 ? hits / (hits + misses) : 1; }
};

double f1Of(double precision, double recall) {
  return ratio(2 * precision * recall, precision + recall);
}

class PrecisionRecall : public Gatherer<std::vector<Outcomes>> {
 protected:
  explicit PrecisionRecall(const EvaluatorSetup& setup)
      : scores_(setup.values(0)),
        label_(*setup.inputs[1]),
        weights_(setup.network, setup.weight),
        name_(setup.config.name()),
        shownClass_(setup.config.positive_label()) {
    if (shownClass_ < -1 || shownClass_ >= scores_.width) {
      throw math::Error("positive_label is {}, but it must be -1 or a class below {}", shownClass_,
                        scores_.width);
    }
  }

  const Signal& scores_;
  const Signal& label_;
  KeptColumn weights_;

 private:
  Reading read(std::vector<Outcomes>& classes) const final {
    classes.resize(scores_.width);
    Reading reading;
    const auto add = [&](const std::string& part, double value) {
      reading.text += (reading.text.empty() ? "" : " ") + figure(part, value).text;
      reading.metrics.push_back({name_ + '.' + part, value});
    };
    const auto addAll = [&](const std::string& prefix, double precision, double recall) {
      add(prefix + "precision", precision);
      add(prefix + "recall", recall);
      add(prefix + "F1-score", f1Of(precision, recall));
    };
    if (shownClass_ >= 0) {
      reading.text = fmt::format("positive_label={}", shownClass_);
      addAll("", classes[shownClass_].precision(), classes[shownClass_].recall());
      return reading;
    }
    Outcomes all;
    double precision = 0;
    double recall = 0;
    for (const Outcomes& own : classes) {
      all = {all.hits + own.hits, all.falseAlarms + own.falseAlarms, all.misses + own.misses};
      precision += own.precision() / static_cast<double>(classes.size());
      recall += own.recall() / static_cast<double>(classes.size());
    }
    addAll("macro-average-", precision, recall);
    if (label_.kind == Signal::Kind::kIds) {
      add("micro-average-precision", all.precision());
    } else {
      addAll("micro-average-", all.precision(), all.recall());
    }
    return reading;
  }

  std::string name_;
  int shownClass_;
};

// Each row has one class, and predicts its largest column.
class PrecisionOfClasses final : public PrecisionRecall {
 public:
  explicit PrecisionOfClasses(const EvaluatorSetup& setup)
      : PrecisionRecall(setup),
        guesses_(setup.network.schema, scores_),
        labels_(setup.network, &setup.ids(1, scores_.width)) {}

  void record(Step& step) const override {
    guesses_.record(step);
    labels_.record(step);
    weights_.record(step);
  }

 private:
  void gather(const BatchResults& results, std::vector<Outcomes>& classes) const override {
    classes.resize(scores_.width);
    const ColumnOfBatch guesses = guesses_.read(results);
    const ColumnOfBatch labels = labels_.read(results);
    const ColumnOfBatch weights = weights_.read(results);
    for (size_t row = 0; row < labels.size(); ++row) {
      if (guesses.id(row) == labels.id(row)) {
        classes[labels.id(row)].hits += weights[row];
      } else {
        classes[guesses.id(row)].falseAlarms += weights[row];
        classes[labels.id(row)].misses += weights[row];
      }
    }
  }

  KeptWinners guesses_;
  KeptColumn labels_;
};

// Each row has a set of classes, and predicts the columns that reach the threshold.
class PrecisionOfSets final : public PrecisionRecall {
 public:
  explicit PrecisionOfSets(const EvaluatorSetup& setup)
      : PrecisionRecall(setup),
        threshold_(static_cast<float>(setup.config.classification_threshold())),
        keptScores_(setup.network.schema.addResult(scores_.rows.extent, scores_.width)),
        keptMembers_(setup.network.schema.addResult(scores_.rows.extent, scores_.width)) {
    if (label_.kind != Signal::Kind::kSparse) {
      throw math::Error("its label \"{}\" must hold ids or sparse rows", label_.name);
    }
    requireValues(label_, scores_.width);
  }

  void record(Step& step) const override {
    step.keep(keptScores_, step.value(scores_));
    step.keep(keptMembers_, step.indicator(label_, scores_.width));
    weights_.record(step);
  }

 private:
  void gather(const BatchResults& results, std::vector<Outcomes>& classes) const override {
    classes.resize(scores_.width);
    const float* score = results.values(keptScores_).data();
    const float* member = results.values(keptMembers_).data();
    const ColumnOfBatch weights = weights_.read(results);
    for (int64_t row = 0; row < results.rows(keptScores_); ++row) {
      for (Outcomes& own : classes) {
        const bool isPredicted = *score++ >= threshold_;
        const bool isTrue = *member++ > 0;
        if (isPredicted) (isTrue ? own.hits : own.falseAlarms) += weights[row];
        if (isTrue && !isPredicted) own.misses += weights[row];
      }
    }
  }

  float threshold_;
  Result keptScores_, keptMembers_;
};

struct GradedRow {
  uint32_t rank;
  int32_t grade;
  float weight;
};
using Queries = GroupedRows<GradedRow, 3>;

// A Fenwick tree of the rows seen so far, by the place of their grade.
class SeenRows {
 public:
  explicit SeenRows(size_t grades) : nodes_(grades + 1) {}

  void add(size_t place, double weight) {
    for (size_t i = place + 1; i < nodes_.size(); i += i & -i) {
      nodes_[i] = {nodes_[i].count + 1, nodes_[i].weight + weight};
    }
  }
  // The weight of the pairs that a new row forms with those of earlier places.
  double pairsBefore(size_t place, double weight) const {
    double sum = 0;
    for (size_t i = place; i > 0; i -= i & -i) sum += nodes_[i].count * weight + nodes_[i].weight;
    return sum / 2;
  }

 private:
  struct Node {
    double count;
    double weight;
  };
  std::vector<Node> nodes_;
};

// The pairs of unequal grades whose scores agree with them, disagree, and tie.
Queries::Tally weighPairs(std::span<GradedRow> rows) {
  std::vector<int32_t> grades;
  for (const GradedRow& row : rows) grades.push_back(row.grade);
  std::ranges::sort(grades);
  grades.erase(std::ranges::unique(grades).begin(), grades.end());
  const auto placeOf = [&](const GradedRow& row) -> size_t {
    return std::ranges::lower_bound(grades, row.grade) - grades.begin();
  };
  std::ranges::sort(rows, {}, [](const GradedRow& row) { return std::pair(row.rank, row.grade); });
  SeenRows ascending(grades.size());
  SeenRows descending(grades.size());
  const size_t last = grades.size() - 1;
  Queries::Tally tally{};
  auto& [agreeing, disagreeing, tied] = tally;
  while (!rows.empty()) {
    const auto level = std::ranges::equal_range(rows, rows[0].rank, {}, &GradedRow::rank);
    for (const GradedRow& row : level) {
      agreeing += ascending.pairsBefore(placeOf(row), row.weight);
      disagreeing += descending.pairsBefore(last - placeOf(row), row.weight);
      const auto peers = std::ranges::equal_range(level, row.grade, {}, &GradedRow::grade);
      tied += row.weight * static_cast<double>(level.size() - peers.size()) / 2;
    }
    for (const GradedRow& row : level) {
      ascending.add(placeOf(row), row.weight);
      descending.add(last - placeOf(row), row.weight);
    }
    rows = rows.subspan(level.size());
  }
  return tally;
}

class PairRatio final : public Gatherer<Queries> {
 public:
  explicit PairRatio(const EvaluatorSetup& setup)
      : name_(setup.config.name()), rows_(setup), queries_(setup.network, &setup.ids(2)) {
    setup.ids(1);
  }

  void record(Step& step) const override {
    rows_.record(step);
    queries_.record(step);
  }

 private:
  void gather(const BatchResults& results, Queries& gathered) const override {
    const auto [scores, labels, weights] = rows_.read(results);
    const ColumnOfBatch queries = queries_.read(results);
    for (size_t row = 0; row < scores.size(); ++row) {
      gathered.add(queries.id(row), {rankOfScore(scores[row]), labels.id(row), weights[row]});
    }
  }

  Reading read(Queries& gathered) const override {
    const auto [agreeing, disagreeing, tied] = gathered.total(weighPairs);
    LOG(INFO) << fmt::format(
        " calc total pos pair: {:g} calc total neg pair: {:g} calc total special pair: {:g}",
        agreeing, disagreeing, tied);
    return figure(name_, disagreeing != 0 ? agreeing / disagreeing : agreeing, " pos/neg");
  }

  std::string name_;
  ScoredLabels rows_;
  KeptColumn queries_;
};

}  // namespace

std::unique_ptr<Evaluator> makePrecisionRecall(const EvaluatorSetup& setup) {
  if (setup.inputs[1]->kind == Signal::Kind::kIds)
    return std::make_unique<PrecisionOfClasses>(setup);
  return std::make_unique<PrecisionOfSets>(setup);
}
std::unique_ptr<Evaluator> makePairRatio(const EvaluatorSetup& setup) {
  return std::make_unique<PairRatio>(setup);
}

}  // namespace gserver
