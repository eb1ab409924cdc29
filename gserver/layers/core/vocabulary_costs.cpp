// Costs that score only a few of many classes for each row.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "gserver/cluster/across_ranks.h"
#include "gserver/layers/core/alias_table.h"
#include "gserver/layers/core/chosen_rows.h"
#include "gserver/layers/core/core_layers.h"
#include "gserver/random.h"

namespace gserver {
namespace {

constexpr int64_t kMostEntries = 2'000'000'000;

int64_t countClasses(LayerSetup& setup, int labelInput, int64_t least) {
  const paddle::LayerConfig& config = setup.config();
  const int64_t classes =
      config.has_num_classes() ? config.num_classes() : setup.input(labelInput).width;
  if (classes < least || classes > kMostEntries) {
    throw math::Error("num_classes is {}, but it must be from {} to {}", classes, least,
                      kMostEntries);
  }
  return classes;
}

// Each row has entries: rows of the weights, each with a target of 0 or 1.
class VocabularyCost : public Layer {
 public:
  void backward(Step& step) override { scores_.backward(step, slopes_); }

 protected:
  VocabularyCost(LayerSetup& setup, int labelInput, int64_t classes, int64_t weightRows)
      : classes_(classes),
        label_(setup.input(labelInput)),
        y_(setup.output(1)),
        coefficient_(static_cast<float>(setup.config().coeff())),
        entries_(declareEntries(setup.schema(), y_.rows.extent)),
        targets_(setup.schema().addColumn(entries_.count)),
        scores_(setup, labelInput, weightRows, entries_) {
    if (label_.entries.ids == Table::kNone) {
      throw math::Error("its label, \"{}\", must be a data layer of ids", label_.name);
    }
  }

  // Calls listRow(row, add) for each row, and that calls add(weightRow, isTarget) for each entry.
  template <class ListRow>
  void planEntries(BatchPlan& plan, int64_t mostEntries, const ListRow& listRow) const {
    if (mostEntries > kMostEntries) throw math::Error("a batch has too many classes to score");
    std::vector<int32_t>& ids = plan.table(entries_.ids);
    std::vector<int32_t>& targets = plan.table(targets_);
    std::vector<int32_t>& starts = plan.table(entries_.starts);
    ids.resize(mostEntries);
    targets.resize(mostEntries);
    starts.assign(1, 0);
    int32_t count = 0;
    for (int32_t row = 0; row < plan.count(y_.rows.extent); ++row) {
      listRow(row, [&](int32_t weightRow, bool isTarget) {
        ids[count] = weightRow;
        targets[count++] = BatchPlan::bits(1) * static_cast<int32_t>(isTarget);
      });
      starts.push_back(count);
    }
    ids.resize(count);
    targets.resize(count);
    plan.setCount(entries_.count, count);
    scores_.plan(plan);
  }

  View recordScores(Step& step) {
    const View scores = step.scratch(entries_.count, 1);
    slopes_ = step.scratchLike(scores);
    scores_.forward(step, scores);
    return scores;
  }

  int64_t classes_;
  const Signal &label_, &y_;
  float coefficient_;
  HostEntries entries_;
  Table targets_;
  View slopes_;

 private:
  static HostEntries declareEntries(Schema& schema, Extent rows) {
    const Extent count = schema.addExtent();
    return {count, schema.addColumn(count), schema.addStarts(rows)};
  }

  ChosenRows scores_;
};

// The logistic costs of the turns on the way to the label's leaf in a complete binary tree.
class HierarchicalSigmoid final : public VocabularyCost {
 public:
  HierarchicalSigmoid(LayerSetup& setup, int labelInput, int64_t classes)
      : VocabularyCost(setup, labelInput, classes, classes - 1) {
    setup.ids(labelInput, classes);
  }

  void plan(BatchPlan& plan) const override {
    const auto labels = plan.read(label_.entries.ids);
    const auto depth = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(classes_)));
    planEntries(plan, std::ssize(labels) * depth, [&](int32_t row, const auto& add) {
      for (int64_t code = labels[row] + classes_; code > 1; code /= 2) {
        add(static_cast<int32_t>(code / 2 - 1), code % 2 == 1);
      }
    });
  }

  void forward(Step& step) override {
    const View scores = recordScores(step), y = step.value(y_);
    step.launch(kernels::logisticSpans, overSpans(y), assign(y), assign(slopes_), scores,
                step.table(targets_), step.table(entries_.starts), coefficient_);
  }
};

// Tells the true classes from classes drawn as noise.
class NoiseContrast final : public VocabularyCost {
 public:
  NoiseContrast(LayerSetup& setup, int labelInput, int64_t classes)
      : VocabularyCost(setup, labelInput, classes, classes),
        weight_(setup.optionalValues(labelInput + 1, 1)),
        draws_(setup.config().num_neg_samples()),
        salt_(setup.network().outputs.size()),
        batch_(setup, label_, WholeBatch::Needs::kCounts),
        noise_(setup.schema().addColumn(entries_.count)),
        distribution_(readDistribution(setup.config())) {
    if (draws_ < 1) throw math::Error("num_neg_samples is {}, but it must be 1 or more", draws_);
    if (const std::string& name = setup.takeActivation(); !name.empty() && name != "sigmoid") {
      throw math::Error("its activation must be sigmoid, not {}", name);
    }
    if (label_.kind == Signal::Kind::kIds) {
      setup.ids(labelInput, classes);
    } else if (label_.width > classes) {
      throw math::Error("\"{}\" has width {}, but there are only {} classes", label_.name,
                        label_.width, classes);
    }
  }

  void plan(BatchPlan& plan) const override {
    const auto labels = plan.read(label_.entries.ids);
    const auto starts = plan.read(label_.entries.starts);
    uint64_t stream =
        randomBits(plan.randomKey(), salt_) + batch_.firstOwnRow(plan) * draws_ * kSplitMixStride;
    const int64_t entries = std::ssize(labels) + plan.count(y_.rows.extent) * draws_;
    planEntries(plan, entries, [&](int32_t row, const auto& add) {
      const int32_t end = starts.empty() ? row + 1 : starts[row + 1];
      for (int32_t k = starts.empty() ? row : starts[row]; k < end; ++k) add(labels[k], true);
      for (int64_t k = 0; k < draws_; ++k) add(distribution_.draw(nextRandomBits(stream)), false);
    });
    std::vector<int32_t>& noise = plan.table(noise_);
    noise.resize(entries);
    std::ranges::transform(plan.read(entries_.ids), noise.begin(), [&](int32_t id) {
      return BatchPlan::bits(static_cast<float>(draws_) * distribution_.probability(id));
    });
  }

  void forward(Step& step) override {
    const View scores = recordScores(step), y = step.value(y_);
    step.launch(kernels::contrastSpans, overSpans(y), assign(y), assign(slopes_), scores,
                step.table(targets_), step.table(noise_), step.table(entries_.starts),
                step.value(weight_), coefficient_);
  }

 private:
  AliasTable readDistribution(const paddle::LayerConfig& config) const {
    constexpr double kTolerance = 1e-5;
    const auto& shares = config.neg_sampling_dist();
    if (shares.empty()) return AliasTable(classes_);
    if (shares.size() != classes_ || std::ranges::min(shares) < 0 ||
        !(std::abs(std::accumulate(shares.begin(), shares.end(), -1.0)) <= kTolerance)) {
      throw math::Error("neg_sampling_dist must be {} numbers, 0 or more, that add up to 1",
                        classes_);
    }
    return AliasTable(std::span(shares.data(), shares.size()));
  }

  const Signal* weight_;
  int64_t draws_;
  uint64_t salt_;
  WholeBatch batch_;
  Table noise_;
  AliasTable distribution_;
};

}  // namespace

std::unique_ptr<Layer> makeHierarchicalSigmoid(LayerSetup& setup) {
  const int label = std::max(1, setup.inputCount() - 1);
  return std::make_unique<HierarchicalSigmoid>(setup, label, countClasses(setup, label, 2));
}

std::unique_ptr<Layer> makeNoiseContrast(LayerSetup& setup) {
  int label = 1;
  while (setup.input(label).kind == Signal::Kind::kDense ||
         !setup.config().inputs(label).input_parameter_name().empty()) {
    if (++label == setup.inputCount()) throw math::Error("it needs a label of ids or sparse rows");
  }
  return std::make_unique<NoiseContrast>(setup, label, countClasses(setup, label, 1));
}

}  // namespace gserver
