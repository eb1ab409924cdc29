#include "gserver/layers/projections.h"
#include "gserver/layers/sequence/spans.h"

namespace gserver {
namespace {

// y[t] = x[t + offset], ..., x[t + offset + length - 1] side by side. Steps outside the sequence
// are zeros, or learnt rows: `before` of them for the steps before it, then those after it.
// With --prev_batch_state the latest rows of earlier batches stand before it, as constants.
class ContextWindow final : public Projection {
 public:
  ContextWindow(LayerSetup& setup, int input, int64_t width)
      : x_(setup.values(input)),
        spanOf_(setup.schema(), x_.rows.extent, sequencesOf(x_)),
        layerName_(setup.config().name()) {
    const paddle::ProjectionConfig& config = setup.config().inputs(input).proj_conf();
    constexpr int kFarthest = 1 << 16;
    length_ = config.context_length();
    if (length_ < 1 || length_ > kFarthest ||
        std::abs(int64_t{config.context_start()}) > kFarthest) {
      throw math::Error("context_length must be from 1 to {0}, and context_start within {0} of 0",
                        kFarthest);
    }
    offset_ = config.has_context_start() ? config.context_start() : -(length_ / 2);
    before_ = std::max(0, -offset_);
    if (width != length_ * x_.width) {
      throw math::Error("its size is {}, but its context window makes it {}", width,
                        length_ * x_.width);
    }
    const int paddingRows = before_ + std::max(0, offset_ + length_ - 1);
    if (config.trainable_padding() && paddingRows > 0) {
      padding_ = &setup.weight(input, paddingRows, x_.width);
    }
    if (!setup.network().carriesStates) return;
    if (paddingRows > before_) throw math::Error("with --prev_batch_state it cannot look ahead");
    if (before_ == 0) return;
    carriedRows_ = setup.schema().addSteadyExtent(before_);
    carried_ = setup.schema().addState(carriedRows_, x_.width + 1);
  }

  void plan(BatchPlan& plan) const override {
    spanOf_.plan(plan);
    if (!carries()) return;
    plan.setCount(carriedRows_, before_);
    if (plan.count(x_.rows.sequences.count) == 1) return;
    throw math::Error(
        "layer \"{}\": with --prev_batch_state a context window needs batches of one "
        "sequence; set batch_size to 1",
        layerName_);
  }

  void forward(Step& step, const Target& y) override {
    const View x = step.value(x_);
    const View padding = carries() ? carryOver(step, x) : step.value(padding_);
    step.launch(kernels::windowsForward, x, y, x, padding, spanOf_.starts(step), spanOf_.view(step),
                offset_, length_, before_);
  }

  void backward(Step& step, const View& dy) override {
    const View starts = spanOf_.starts(step);
    if (x_.needsGradient) {
      step.map(kernels::windowsBackward, step.toGradient(x_), dy, starts, spanOf_.view(step),
               offset_, length_);
    }
    if (padding_ == nullptr || !padding_->isTrained) return;
    const View shares = step.scratch(x_.rows.sequences.count, padding_->rows * x_.width);
    step.launch(kernels::windowPaddingGradient, shares.columnRange(0, x_.width), assign(shares), dy,
                starts, offset_, length_, before_, static_cast<int>(padding_->rows));
    const View sum = sumOfStackedRows(step, shares, x_.width);
    if (carries())
      return step.map(kernels::scaleRows, Step::toGradient(*padding_), sum, isPadding_);
    step.copy(Step::toGradient(*padding_), sum);
  }

 private:
  bool carries() const { return carriedRows_ != Extent::kNone; }

  // Returns the rows that stand before this batch, and leaves those for the next.
  View carryOver(Step& step, const View& x) {
    const View rows = step.state(carried_).columnRange(0, x_.width);
    const View hasStarted = step.state(carried_).columnRange(x_.width, 1);
    const View front = step.scratchLike(rows);
    isPadding_ = step.scratchLike(hasStarted);
    step.map(kernels::carriedOrPadding, assign(front), assign(isPadding_), rows, hasStarted,
             step.value(padding_));
    step.map(kernels::latestRows, assign(rows), front, x, x.liveCount());
    step.map(kernels::fill, assign(hasStarted), 1);
    return front;
  }

  const Signal& x_;
  SpanOfRows spanOf_;
  std::string layerName_;
  int offset_ = 0;
  int length_ = 0;
  int before_ = 0;
  const Parameter* padding_ = nullptr;
  Extent carriedRows_ = Extent::kNone;
  BatchState carried_{};
  View isPadding_;
};

}  // namespace

std::unique_ptr<Projection> makeContextWindow(LayerSetup& setup, int input, int64_t width) {
  return std::make_unique<ContextWindow>(setup, input, width);
}

}  // namespace gserver
