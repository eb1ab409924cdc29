// Costs on raw scores: one value for each row, times an optional weight.
#include <algorithm>

#include "gserver/cluster/across_ranks.h"
#include "gserver/engine/row_groups.h"
#include "gserver/layer_setup.h"
#include "gserver/layers/recommender/layers.h"
#include "gserver/random.h"
#include "math/kernels/recommender/kernels.h"

namespace gserver {
namespace {

class ScoreCost : public Layer {
 protected:
  ScoreCost(LayerSetup& setup, int64_t width, int weightInput)
      : x_(setup.values(0, width)),
        weight_(setup.optionalValues(weightInput, 1)),
        y_(setup.output(1)),
        coefficient_(static_cast<float>(setup.config().coeff())) {}

  const Signal& x_;
  const Signal* weight_;
  const Signal& y_;
  float coefficient_;
};

const Signal& dataIds(LayerSetup& setup, int input, int64_t end) {
  const Signal& ids = setup.ids(input, end);
  if (ids.entries.ids == Table::kNone) throw math::Error("\"{}\" must be a data layer", ids.name);
  return ids;
}

// y = the log loss of sigmoid(x). The label is the id 0 or 1, or a number from 0 to 1.
class LogisticCost final : public ScoreCost {
 public:
  explicit LogisticCost(LayerSetup& setup)
      : ScoreCost(setup, 1, 2),
        label_(setup.input(1).kind == Signal::Kind::kIds ? setup.ids(1, 2) : setup.values(1, 1)) {}

  void plan(BatchPlan& plan) const override {
    for (const float label : plan.read<float>(label_.denseData)) {
      if (label >= 0 && label <= 1) continue;
      throw math::Error(R"(layer "{}": "{}" holds the label {}, but labels must be from 0 to 1)",
                        y_.name, label_.name, label);
    }
  }

  void forward(Step& step) override {
    const bool hasIds = label_.kind == Signal::Kind::kIds;
    targets_ = hasIds ? step.scratch(y_.rows.extent, 1) : step.value(label_);
    if (hasIds) step.map(kernels::idsToValues, assign(targets_), step.ids(label_));
    step.map(kernels::logisticCostForward, assign(step.value(y_)), step.value(x_), targets_,
             step.value(weight_));
  }

  void backward(Step& step) override {
    if (!x_.needsGradient) return;
    step.map(kernels::logisticCostBackward, step.toGradient(x_), step.value(x_), targets_,
             step.value(weight_), coefficient_);
  }

 private:
  const Signal& label_;
  View targets_;
};

// Each row's query x must pick the row's own item among the distinct items of the batch:
//   y = -ln softmax_j(x . item_j / temperature - ln P(a batch holds item j))[own item]
// The inputs are x, the items' vectors, their ids, and optionally ln(share of all rows) and weight.
class InBatchSoftmax final : public ScoreCost {
 public:
  explicit InBatchSoftmax(LayerSetup& setup)
      : ScoreCost(setup, 0, 4),
        items_(setup.values(1, x_.width)),
        ids_(dataIds(setup, 2, setup.input(2).width)),
        logShares_(setup.optionalValues(3, 1)),
        batch_(setup, ids_, WholeBatch::Needs::kIds),
        firstRows_(setup.schema().addColumn(batch_.rows())),
        targets_(setup.schema().addColumn(y_.rows.extent)),
        scale_(inverseTemperature(setup)) {}

  void plan(BatchPlan& plan) const override {
    thread_local std::vector<int32_t> distinct, starts, rows, noWeights;
    groupById({batch_.ids(plan), {}, {}, ids_.width}, {distinct, starts, rows, noWeights});
    std::vector<int32_t>& firstRows = plan.table(firstRows_);
    firstRows.resize(rows.size());
    for (size_t item = 0; item < distinct.size(); ++item) {
      for (int32_t k = starts[item]; k < starts[item + 1]; ++k)
        firstRows[rows[k]] = rows[starts[item]];
    }
    const auto own = firstRows.begin() + batch_.firstOwnRow(plan);
    plan.table(targets_).assign(own, own + plan.count(y_.rows.extent));
  }

  void forward(Step& step) override {
    allItems_ = batch_.value(step, &items_);
    const View offsets = step.scratch(batch_.rows(), 1);
    step.map(kernels::inBatchOffsets, assign(offsets), step.table(firstRows_),
             batch_.value(step, logShares_));
    scores_ = step.scratch(y_.rows.extent, allItems_.rows);
    step.multiply(assign(scores_), step.value(x_), Transposed{allItems_});
    const View offsetRow{offsets.buffer, offsets.offset, 1, allItems_.rows, allItems_.rows};
    step.launch(kernels::candidateSoftmax, scores_, assign(step.value(y_)), assign(scores_),
                offsetRow, offsets.liveCount(), step.table(targets_), {}, step.value(weight_),
                scale_, coefficient_);
  }

  void backward(Step& step) override {
    if (x_.needsGradient) step.multiply(step.toGradient(x_), scores_, allItems_);
    if (!items_.needsGradient) return;
    batch_.addToGradient(step, items_, [&](const Target& to) {
      step.multiply(to, Transposed{scores_}, step.value(x_));
    });
  }

 private:
  const Signal &items_, &ids_;
  const Signal* logShares_;
  WholeBatch batch_;
  Table firstRows_;  // the first row that has each row's item
  Table targets_;    // the same for this rank's rows
  float scale_;
  View allItems_;
  View scores_;  // and then their gradient
};

// y = -ln softmax_j(x . table[j] / temperature)[label], over the label and some classes that the
// whole batch shares. They are drawn evenly, so their chances cancel and need no correction.
class SampledSoftmax final : public ScoreCost {
 public:
  explicit SampledSoftmax(LayerSetup& setup)
      : ScoreCost(setup, 0, 2),
        label_(dataIds(setup, 1, classesOf(setup))),
        table_(setup.table(0, classesOf(setup), x_.width)),
        sampleCount_(
            static_cast<int>(std::min<int64_t>(setup.config().num_neg_samples(), table_.rows))),
        samples_{setup.schema().addSteadyExtent(sampleCount_)},
        skips_(setup.schema().addColumn(y_.rows.extent)),
        salt_(setup.network().outputs.size()),
        scale_(inverseTemperature(setup)) {
    if (sampleCount_ < 1) throw math::Error("num_neg_samples must be 1 or more");
    samples_.ids = setup.schema().addColumn(samples_.count);
    labelIds_ = readRows(setup, table_, label_.entries).ids;
    sampleIds_ = readMoreRows(setup, table_, samples_).ids;
    labelUse_ = setup.useRows(table_, label_.entries);
    sampleUse_ = setup.useRows(table_, samples_);
  }

  // One class from each of `sampleCount_` equal stretches of a ring, so they are distinct.
  void plan(BatchPlan& plan) const override {
    uint64_t state = randomBits(plan.randomKey(), salt_);
    const int64_t classes = table_.rows;
    const auto turn = static_cast<int64_t>(nextRandomBits(state) % classes);
    std::vector<int32_t>& samples = plan.table(samples_.ids);
    samples.resize(sampleCount_);
    for (int64_t i = 0; i < sampleCount_; ++i) {
      const int64_t begin = i * classes / sampleCount_, end = (i + 1) * classes / sampleCount_;
      samples[i] =
          static_cast<int32_t>((turn + begin + nextRandomBits(state) % (end - begin)) % classes);
    }
    std::rotate(samples.begin(), std::ranges::min_element(samples), samples.end());
    plan.setCount(samples_.count, sampleCount_);

    std::vector<int32_t>& skips = plan.table(skips_);
    skips.clear();
    for (const int32_t label : plan.read(label_.entries.ids)) {
      const auto found = std::ranges::lower_bound(samples, label);
      const bool wasDrawn = found != samples.end() && *found == label;
      skips.push_back(wasDrawn ? static_cast<int32_t>(1 + found - samples.begin()) : -1);
    }
  }

  void forward(Step& step) override {
    const View x = step.value(x_), table = step.value(table_);
    own_ = step.scratchLike(x);
    drawn_ = step.scratch(samples_.count, x.columns);
    step.map(kernels::gatherRows, assign(own_), table, step.table(labelIds_), {});
    step.map(kernels::gatherRows, assign(drawn_), table, step.table(sampleIds_), {});
    constexpr int kAlignedColumn = 16;  // for the drawn scores, which products read and write
    scores_ = step.scratch(y_.rows.extent, kAlignedColumn + sampleCount_)
                  .columnRange(kAlignedColumn - 1, 1 + sampleCount_);
    step.launch(kernels::dotRows, x, assign(ownScores()), x, own_);
    step.multiply(assign(drawnScores()), x, Transposed{drawn_});
    step.launch(kernels::candidateSoftmax, scores_, assign(step.value(y_)), assign(scores_), {}, {},
                {}, step.table(skips_), step.value(weight_), scale_, coefficient_);
  }

  void backward(Step& step) override {
    if (x_.needsGradient) {
      step.multiply(step.toGradient(x_), drawnScores(), drawn_);
      step.map(kernels::scaleRows, step.toGradient(x_), own_, ownScores());
    }
    if (labelUse_ == nullptr) return;
    const View dOwn = step.scratchLike(own_), dDrawn = step.scratchLike(drawn_);
    step.map(kernels::scaleRows, assign(dOwn), step.value(x_), ownScores());
    step.multiply(assign(dDrawn), Transposed{drawnScores()}, step.value(x_));
    labelUse_->backward(step, dOwn);
    sampleUse_->backward(step, dDrawn);
  }

 private:
  static int64_t classesOf(LayerSetup& setup) {
    const paddle::LayerConfig& config = setup.config();
    const int64_t classes = config.has_num_classes() ? config.num_classes() : setup.input(1).width;
    if (classes < 2 || classes > INT32_MAX)
      throw math::Error("num_classes is {}, but it must be from 2 to {}", classes, INT32_MAX);
    return classes;
  }

  View ownScores() const { return scores_.columnRange(0, 1); }
  View drawnScores() const { return scores_.columnRange(1, sampleCount_); }

  const Signal& label_;
  Parameter& table_;
  int sampleCount_;
  HostEntries samples_;
  Table skips_;  // the column of scores_ in which a row's label was drawn again, or -1
  uint64_t salt_;
  float scale_;
  Table labelIds_ = Table::kNone, sampleIds_ = Table::kNone;
  RowUse *labelUse_ = nullptr, *sampleUse_ = nullptr;
  View own_, drawn_;
  View scores_;  // and then their gradient
};

}  // namespace

float inverseTemperature(LayerSetup& setup) {
  const double temperature = setup.config().temperature();
  if (!(temperature >= 1e-6 && temperature <= 1e6)) {
    throw math::Error("temperature is {}, but it must be from 1e-6 to 1e6", temperature);
  }
  return static_cast<float>(1 / temperature);
}

std::unique_ptr<Layer> makeLogisticCost(LayerSetup& setup) {
  return std::make_unique<LogisticCost>(setup);
}
std::unique_ptr<Layer> makeInBatchSoftmax(LayerSetup& setup) {
  return std::make_unique<InBatchSoftmax>(setup);
}
std::unique_ptr<Layer> makeSampledSoftmax(LayerSetup& setup) {
  return std::make_unique<SampledSoftmax>(setup);
}

}  // namespace gserver
