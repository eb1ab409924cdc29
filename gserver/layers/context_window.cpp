#include "gserver/engine/row_groups.h"
#include "gserver/layers/projections.h"

namespace gserver {
namespace {

// y[t] = x[t + offset], ..., x[t + offset + length - 1] side by side. Steps outside the sequence
// are zeros, or learnt rows: `before` of them for the steps before it, then those after it.
class ContextWindow final : public Projection {
 public:
  ContextWindow(LayerSetup& setup, int input, int64_t width)
      : x_(setup.values(input)), spanOf_(setup.schema().addColumn(x_.rows.extent)) {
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
    if (x_.rows.level == SequenceLevel::kPlain) {
      throw math::Error("a context window needs sequences, but \"{}\" is not one", x_.name);
    }
    if (width != length_ * x_.width) {
      throw math::Error("its size is {}, but its context window makes it {}", width,
                        length_ * x_.width);
    }
    const int paddingRows = before_ + std::max(0, offset_ + length_ - 1);
    if (!config.trainable_padding() || paddingRows == 0) return;
    Parameter& padding = setup.table(input, paddingRows, x_.width);
    padding_ = &padding;
    for (int j = 0; j < length_; ++j) {
      const Table ids = setup.schema().addColumn(x_.rows.extent);
      if (RowUse* use = setup.useRows(padding, {x_.rows.extent, ids})) uses_.push_back({ids, use});
    }
  }

  void plan(BatchPlan& plan) const override {
    const auto starts = plan.read(x_.rows.sequences.starts);
    std::vector<int32_t>& spanOf = plan.table(spanOf_);
    invertStarts(starts, spanOf);
    for (int j = 0; j < std::ssize(uses_); ++j) {
      std::vector<int32_t>& ids = plan.table(uses_[j].ids);
      ids.resize(spanOf.size());
      for (int32_t row = 0; row < std::ssize(spanOf); ++row) {
        const int32_t begin = starts[spanOf[row]];
        const int32_t end = starts[spanOf[row] + 1];
        const int32_t source = row + offset_ + j;
        ids[row] = source < begin ? before_ + source - begin
                   : source < end ? -1
                                  : before_ + source - end;
      }
    }
  }

  void forward(Step& step, const Target& y) override {
    const View x = step.value(x_);
    step.launch(kernels::windowsForward, x, y, x, step.value(padding_),
                step.table(x_.rows.sequences.starts), step.table(spanOf_), offset_, length_,
                before_);
  }

  void backward(Step& step, const View& dy) override {
    if (x_.needsGradient) {
      step.map(kernels::windowsBackward, step.toGradient(x_), dy,
               step.table(x_.rows.sequences.starts), step.table(spanOf_), offset_, length_);
    }
    for (int j = 0; j < std::ssize(uses_); ++j) {
      uses_[j].use->backward(step, dy.columnRange(j * x_.width, x_.width));
    }
  }

 private:
  // The padding row, or -1, that each step has at one place of its window.
  struct PaddingUse {
    Table ids;
    RowUse* use;
  };

  const Signal& x_;
  Table spanOf_;
  int offset_ = 0;
  int length_ = 0;
  int before_ = 0;
  const Parameter* padding_ = nullptr;
  std::vector<PaddingUse> uses_;
};

}  // namespace

std::unique_ptr<Projection> makeContextWindow(LayerSetup& setup, int input, int64_t width) {
  return std::make_unique<ContextWindow>(setup, input, width);
}

}  // namespace gserver
