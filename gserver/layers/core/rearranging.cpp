// Layers that only move elements.
#include "gserver/cluster/across_ranks.h"
#include "gserver/layers/core/core_layers.h"
#include "gserver/layers/core/real_width.h"

namespace gserver {
namespace {

// y = the same row of the input that the first input's id names
class Multiplex final : public Layer {
 public:
  explicit Multiplex(LayerSetup& setup)
      : y_(setup.output(setup.values(1).width)), ids_(setup.ids(0, setup.inputCount() - 1)) {
    for (int i = 1; i < setup.inputCount(); ++i) candidates_.push_back(&setup.values(i, y_.width));
  }

  void forward(Step& step) override {
    const View y = step.value(y_);
    for (int i = 0; i < std::ssize(candidates_); ++i) {
      step.map(kernels::copyIfChosen, i == 0 ? assign(y) : addTo(y), step.value(*candidates_[i]),
               step.ids(ids_), i);
    }
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    for (int i = 0; i < std::ssize(candidates_); ++i) {
      if (!candidates_[i]->needsGradient) continue;
      step.map(kernels::copyIfChosen, step.toGradient(*candidates_[i]), dy, step.ids(ids_), i);
    }
  }

 private:
  const Signal &y_, &ids_;
  std::vector<const Signal*> candidates_;
};

// y = x several times over, or each element of x several times in place.
class Repeat final : public Layer {
 public:
  explicit Repeat(LayerSetup& setup)
      : x_(setup.values(0)),
        y_(setup.output(x_.width * setup.config().num_filters())),
        width_(static_cast<int>(x_.width)),
        repeats_(static_cast<int>(setup.config().num_filters())),
        inPlace_(setup.config().user_arg() == "as_col_vec" || width_ == 1) {}

  void forward(Step& step) override {
    const Target y = assign(step.value(y_));
    if (inPlace_) return step.map(kernels::repeatElements, y, step.value(x_), repeats_);
    step.map(kernels::tileRow, y, step.value(x_), width_, 0);
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    if (inPlace_) return sumRepeats(step, step.toGradient(x_), dy);
    step.map(kernels::combineBlocks, step.toGradient(x_), {}, dy, repeats_, 0, width_);
  }

 private:
  const Signal &x_, &y_;
  int width_, repeats_;
  bool inPlace_;
};

// y = the batch's elements in rows of another width, which form no sequences.
class Resize final : public Layer {
 public:
  explicit Resize(LayerSetup& setup)
      : x_(setup.values(0)), y_(setup.output(setup.statedSize(), {setup.schema().addExtent()})) {
    if (x_.width % y_.width != 0) requireOneRank(setup, "its rows may span several samples");
  }

  void plan(BatchPlan& plan) const override {
    const int64_t elements = plan.count(x_.rows.extent) * x_.width;
    if (elements % y_.width != 0 || elements / y_.width > INT32_MAX) {
      throw math::Error("a batch of {} x {} values cannot be cut into rows of {}",
                        plan.count(x_.rows.extent), x_.width, y_.width);
    }
    plan.setCount(y_.rows.extent, elements / y_.width);
  }

  void forward(Step& step) override {
    step.map(kernels::reshapeRows, assign(step.value(y_)), step.value(x_),
             static_cast<int>(x_.width));
  }

  void backward(Step& step) override {
    step.map(kernels::reshapeRows, step.toGradient(x_), step.gradient(y_),
             static_cast<int>(y_.width));
  }

 private:
  const Signal &x_, &y_;
};

// y = each height x width plane of x, turned clockwise
class Rotate final : public Layer {
 public:
  explicit Rotate(LayerSetup& setup) : x_(setup.values(0)), y_(setup.output(x_.width)) {
    const uint64_t height = setup.config().height(), width = setup.config().width();
    const auto size = static_cast<uint64_t>(x_.width);
    if (height == 0 || width == 0 || size % height != 0 || size / height % width != 0) {
      throw math::Error("\"{}\" has width {}, which is no whole number of {} x {} planes", x_.name,
                        size, height, width);
    }
    height_ = static_cast<int>(height);
    width_ = static_cast<int>(width);
  }

  void forward(Step& step) override {
    step.map(kernels::turnPlanes, assign(step.value(y_)), step.value(x_), width_, height_,
             (height_ - 1) * width_, 1, -width_);
  }

  void backward(Step& step) override {
    step.map(kernels::turnPlanes, step.toGradient(x_), step.gradient(y_), height_, width_,
             height_ - 1, -1, height_);
  }

 private:
  const Signal &x_, &y_;
  int height_ = 0, width_ = 0;
};

// y = the transpose of the whole batch
class Transpose final : public Layer {
 public:
  explicit Transpose(LayerSetup& setup)
      : x_(setup.values(0)),
        width_(setup, sizeOf(setup),
               {hasLiveColumns() ? x_.liveColumns : setup.schema().addSteadyExtent(x_.width)},
               x_.rows.extent, mostRows(setup)),
        y_(width_.output()) {
    requireOneRank(setup, "it transposes the whole batch");
  }

  void plan(BatchPlan& plan) const override {
    if (!hasLiveColumns()) plan.setCount(y_.rows.extent, x_.width);
    width_.check(plan);
  }

  void forward(Step& step) override { transpose(step, assign(step.value(y_)), step.value(x_)); }
  void backward(Step& step) override { transpose(step, step.toGradient(x_), step.gradient(y_)); }

 private:
  bool hasLiveColumns() const { return x_.liveColumns != Extent::kNone; }

  int64_t sizeOf(LayerSetup& setup) const {
    if (setup.config().has_size()) return setup.statedSize();
    return hasLiveColumns() ? mostRows(setup) : x_.width;
  }

  int64_t mostRows(LayerSetup& setup) const {
    constexpr int64_t kLeastSamples = 64;  // a batch of light samples may exceed batch_size
    const int64_t samples = std::max(kLeastSamples, setup.network().batchSize);
    if (x_.rows.extent == Extent::kSamples) return samples;
    const Schema::ExtentSpec& rows = setup.schema().extent(x_.rows.extent);
    constexpr int64_t kRowsInSample = 256;
    return rows.isSteady ? rows.leastCapacity : samples * kRowsInSample;
  }

  const Signal& x_;
  RealWidth width_;
  const Signal& y_;
};

}  // namespace

std::unique_ptr<Layer> makeMultiplex(LayerSetup& setup) {
  return std::make_unique<Multiplex>(setup);
}
std::unique_ptr<Layer> makeRepeat(LayerSetup& setup) { return std::make_unique<Repeat>(setup); }
std::unique_ptr<Layer> makeResize(LayerSetup& setup) { return std::make_unique<Resize>(setup); }
std::unique_ptr<Layer> makeRotate(LayerSetup& setup) { return std::make_unique<Rotate>(setup); }
std::unique_ptr<Layer> makeTranspose(LayerSetup& setup) {
  return std::make_unique<Transpose>(setup);
}

}  // namespace gserver
