// Layers that turn each sequence, sub-sequence or window into one row. An empty one gives zeros.
#include <array>
#include <optional>

#include "gserver/cluster/across_ranks.h"
#include "gserver/config_errors.h"
#include "gserver/layers/layer_types.h"
#include "gserver/layers/sequence/table_program.h"

namespace gserver {
namespace {

class Pooling : public Layer {
 public:
  void plan(BatchPlan& plan) const final {
    if (windows_) windows_->plan(plan);
    if (x_.needsGradient) spanOf_.plan(plan);
  }

  void inspect(const BatchResults& results) final {
    if (windows_) windows_->inspect(results);
  }

  void forward(Step& step) final {
    if (windows_) windows_->record(step);
    pool(step, assign(step.value(y_)), step.value(x_), spanOf_.starts(step));
  }

  void backward(Step& step) override {
    if (!x_.needsGradient) return;
    spread(step, step.toGradient(x_), step.gradient(y_), spanOf_.starts(step), spanOf_.view(step));
  }

 protected:
  // With a stride, the short window is a sequence's last unless `shortFirst`.
  explicit Pooling(LayerSetup& setup, bool shortFirst = false)
      : x_(setup.values(0)),
        y_(setup.output(x_.width, chooseSpans(setup, shortFirst))),
        spanOf_(setup.schema(), x_.rows.extent, spans_) {}

 private:
  virtual void pool(Step& step, const Target& y, const View& x, const View& starts) = 0;
  virtual void spread(Step& step, const Target& dx, const View& dy, const View& starts,
                      const View& spanOf) const = 0;

  // Returns the rows of the output.
  Rows chooseSpans(LayerSetup& setup, bool shortFirst) {
    const bool isInner = worksOnSubSequences(setup.config());
    spans_ = isInner ? subSequencesOf(x_) : sequencesOf(x_);
    const Spans& sequences = x_.rows.sequences;
    const int stride = setup.config().seq_pool_stride();
    if (stride <= 0 && !isInner) return {spans_.count};
    if (stride <= 0)
      return {spans_.count, SequenceLevel::kSequence, {sequences.count, x_.rows.firstSubs}};
    if (x_.rows.level == SequenceLevel::kNested) {
      throw math::Error("a stride needs one-level sequences, but \"{}\" is nested", x_.name);
    }
    windows_.emplace(TableProgram(setup, {sequences.starts}));
    spans_.count = windows_->addExtent([&rows = x_.rows, stride](const BatchPlan& plan) {
      return int64_t{plan.count(rows.extent)} / stride + plan.count(rows.sequences.count);
    });
    spans_.starts = windows_->addStarts(spans_.count);
    const Table firstWindows = windows_->addStarts(sequences.count);
    windows_->add(PADDLE_TABLE_KERNEL(cutWindows), spans_.starts, firstWindows, spans_.count,
                  sequences.starts, sequences.count, stride, shortFirst ? 1 : 0);
    return {spans_.count, SequenceLevel::kSequence, {sequences.count, firstWindows}};
  }

  const Signal& x_;
  std::optional<TableProgram> windows_;
  Spans spans_;
  const Signal& y_;
  SpanOfRows spanOf_;
};

// The maximum of each column. The earliest row wins a tie and takes the whole gradient.
// With output_max_index it is that row's number in the batch, which takes no bias or gradient.
class MaxPooling final : public Pooling {
 public:
  explicit MaxPooling(LayerSetup& setup)
      : Pooling(setup), givesRows_(setup.config().output_max_index()) {
    if (!givesRows_) return;
    requireOneRank(setup, "output_max_index counts rows from the top of the batch");
    setup.bias(setup.declaredOutput()->width);
  }

  void backward(Step& step) override {
    if (!givesRows_) Pooling::backward(step);
  }

 private:
  void pool(Step& step, const Target& y, const View& x, const View& starts) override {
    winners_ = step.scratchLike(y.view);
    step.map(kernels::maxOfSpans, y, assign(winners_), x, starts);
    if (givesRows_) step.map(kernels::rowsOfSteps, y, winners_, starts);
  }

  void spread(Step& step, const Target& dx, const View& dy, const View& starts,
              const View& spanOf) const override {
    step.map(kernels::maxOfSpansBackward, dx, dy, winners_, starts, spanOf);
  }

  bool givesRows_;
  View winners_;
};

// A pair of kernels with one setting: a sum divided by a power of the length, or an end's row.
class LinearPooling final : public Pooling {
 public:
  struct Formula {
    decltype(kernels::spanSumForward) forward;
    decltype(kernels::spanSumBackward) backward;
    int setting;
    bool shortFirst = false;
  };

  LinearPooling(LayerSetup& setup, const Formula& formula)
      : Pooling(setup, formula.shortFirst), formula_(formula) {}

 private:
  void pool(Step& step, const Target& y, const View& x, const View& starts) override {
    step.map(formula_.forward, y, x, starts, formula_.setting);
  }

  void spread(Step& step, const Target& dx, const View& dy, const View& starts,
              const View& spanOf) const override {
    step.map(formula_.backward, dx, dy, starts, spanOf, formula_.setting);
  }

  Formula formula_;
};

std::unique_ptr<Layer> makeLinearPooling(LayerSetup& setup, const LinearPooling::Formula& formula) {
  if (setup.config().output_max_index()) throw math::Error("output_max_index needs max pooling");
  return std::make_unique<LinearPooling>(setup, formula);
}

}  // namespace

std::unique_ptr<Layer> makeMaxPooling(LayerSetup& setup) {
  return std::make_unique<MaxPooling>(setup);
}

std::unique_ptr<Layer> makeAveragePooling(LayerSetup& setup) {
  struct Strategy {
    std::string_view name;
    int halfPowers;
  };
  constexpr std::array<Strategy, 3> kStrategies = {
      {{"sum", 0}, {"squarerootn", 1}, {"average", 2}}};
  const std::string& name = setup.config().average_strategy();
  const int halfPowers =
      findByName(kStrategies, name.empty() ? "average" : name, "average_strategy").halfPowers;
  return makeLinearPooling(setup, {kernels::spanSumForward, kernels::spanSumBackward, halfPowers});
}

std::unique_ptr<Layer> makeSequenceEnd(LayerSetup& setup) {
  const bool isFirst = setup.config().select_first();
  return makeLinearPooling(
      setup, {kernels::spanEndForward, kernels::spanEndBackward, isFirst ? 1 : 0, isFirst});
}

}  // namespace gserver
