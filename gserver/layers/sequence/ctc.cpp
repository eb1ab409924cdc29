// y = -ln of the probability of the paths that collapse to the label, for each sequence. A sequence
// that is too short for its label costs nothing.
#include <algorithm>

#include "gserver/layers/sequence/sequence_layers.h"
#include "gserver/layers/sequence/table_program.h"

namespace gserver {
namespace {

class Ctc final : public Layer {
 public:
  // With `takesScores` it applies the softmax itself, and the config names the blank.
  Ctc(LayerSetup& setup, bool takesScores)
      : x_(setup.values(0)),
        label_(setup.unmatchedInput(1)),
        sequences_(sequencesOf(x_)),
        labels_(sequencesOf(label_)),
        pairs_(requireEquallyManySequences(setup, x_, label_)),
        y_(costOfSequences(setup, x_.width, sequences_)),
        blocks_(setup, {sequences_.starts, labels_.starts}),
        cellCount_(blocks_.addExtent([this](const BatchPlan& plan) { return mostCells(plan); })),
        blockStarts_(blocks_.addColumn(sequences_.count)),
        spanOf_(setup.schema(), x_.rows.extent, sequences_),
        takesScores_(takesScores),
        blank_(static_cast<int>(takesScores ? setup.config().blank() : x_.width - 1)),
        coefficient_(static_cast<float>(setup.config().coeff())),
        dividesBySteps_(setup.config().norm_by_times()) {
    if (blank_ < 0 || blank_ >= x_.width) {
      throw math::Error("blank is {}, but the classes are 0 to {}", setup.config().blank(),
                        x_.width - 1);
    }
    setup.network().requireIds(label_, blank_ == x_.width - 1 ? blank_ : x_.width, false);
    blocks_.add(PADDLE_TABLE_KERNEL(ctcBlocks), blockStarts_, cellCount_, sequences_.starts,
                labels_.starts, sequences_.count);
  }

  void plan(BatchPlan& plan) const override {
    if (std::ranges::count(plan.read(label_.entries.ids), blank_) > 0) {
      throw math::Error(R"(layer "{}": the label "{}" holds the blank, {})", y_.name, label_.name,
                        blank_);
    }
    pairs_.check(plan);
    blocks_.plan(plan);
    spanOf_.plan(plan);
  }

  void forward(Step& step) override {
    blocks_.record(step);
    p_ = step.value(x_);
    if (takesScores_) {
      p_ = step.scratchLike(p_);
      step.map(kernels::softmaxForward, assign(p_), {}, step.value(x_), {});
    }
    cells_ = step.scratch(cellCount_, 1);
    step.launch(kernels::ctcForward, overStates(step), assign(step.value(y_)), update(cells_), p_,
                step.table(sequences_.starts), step.table(labels_.starts), step.ids(label_),
                step.table(blockStarts_), blank_);
  }

  void backward(Step& step) override {
    if (!x_.needsGradient) return;
    const View starts = step.table(sequences_.starts);
    const View labelStarts = step.table(labels_.starts);
    const View blockStarts = step.table(blockStarts_);
    const View factors = step.scratch(sequences_.count, 1);
    step.launch(kernels::ctcBackward, overStates(step), assign(factors), update(cells_), starts,
                labelStarts, step.ids(label_), blockStarts, coefficient_, dividesBySteps_ ? 1 : 0);
    const View dp = takesScores_ ? step.scratchLike(p_) : step.gradient(x_);
    if (takesScores_) step.map(kernels::fill, assign(dp), 0);
    step.launch(kernels::ctcGradient, dp.columnRange(0, 1), addTo(dp), p_, cells_, factors,
                spanOf_.view(step), starts, labelStarts, step.ids(label_), blockStarts, blank_);
    if (!takesScores_) return;
    step.map(kernels::softmaxBackward, update(dp), p_, {});
    step.copy(step.toGradient(x_), dp);
  }

 private:
  View overStates(Step& step) const { return overSpans(step, sequences_, label_.rows.extent, 2); }

  // See kernels::ctcBlocks. Lengths that only the device knows are taken at their worst.
  int64_t mostCells(const BatchPlan& plan) const {
    const auto cellsOf = [](int64_t steps, int64_t ids) {
      return (2 * steps + 1) * (2 * ids + 1) + 4;
    };
    const int64_t count = plan.count(sequences_.count);
    if (blocks_.runsOnDevice()) {
      return cellsOf(plan.count(x_.rows.extent) + count, longestLabel(plan)) + 4 * count;
    }
    const auto starts = plan.read(sequences_.starts);
    const auto labelStarts = plan.read(labels_.starts);
    int64_t cells = 0;
    for (int64_t s = 0; s < count; ++s) {
      cells += cellsOf(starts[s + 1] - starts[s], labelStarts[s + 1] - labelStarts[s]);
    }
    return cells;
  }

  int64_t longestLabel(const BatchPlan& plan) const {
    if (label_.entries.ids == Table::kNone) return plan.count(label_.rows.extent);
    const auto starts = plan.read(labels_.starts);
    int32_t longest = 0;
    for (size_t s = 1; s < starts.size(); ++s)
      longest = std::max(longest, starts[s] - starts[s - 1]);
    return longest;
  }

  const Signal &x_, &label_;
  Spans sequences_, labels_;
  EqualCounts pairs_;
  const Signal& y_;
  TableProgram blocks_;
  Extent cellCount_;
  Table blockStarts_;
  SpanOfRows spanOf_;
  bool takesScores_;
  int blank_;
  float coefficient_;
  bool dividesBySteps_;
  View p_, cells_;
};

}  // namespace

std::unique_ptr<Layer> makeCtcOfProbabilities(LayerSetup& setup) {
  return std::make_unique<Ctc>(setup, false);
}
std::unique_ptr<Layer> makeCtcOfScores(LayerSetup& setup) {
  return std::make_unique<Ctc>(setup, true);
}

}  // namespace gserver
