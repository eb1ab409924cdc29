// Layers that read a sequence structure and make no new one.
#include "gserver/layers/sequence/sequence_layers.h"
#include "gserver/layers/sequence/spans.h"

namespace gserver {
namespace {

// Repeats row s of x over span s of the second input, of which only the structure matters.
class Expansion final : public Layer {
 public:
  explicit Expansion(LayerSetup& setup) : Expansion(setup, setup.unmatchedInput(1)) {}

  void plan(BatchPlan& plan) const override { spanOf_.plan(plan); }

  void forward(Step& step) override {
    step.map(kernels::gatherRows, assign(step.value(y_)), step.value(x_), spanOf_.view(step), {});
  }

  void backward(Step& step) override {
    if (!x_.needsGradient) return;
    step.map(kernels::spanSumForward, step.toGradient(x_), step.gradient(y_), spanOf_.starts(step),
             0);
  }

 private:
  Expansion(LayerSetup& setup, const Signal& shape)
      : x_(setup.values(0)),
        y_(setup.output(x_.width, shape.rows)),
        spans_(worksOnSubSequences(setup.config()) ? subSequencesOf(shape) : sequencesOf(shape)),
        spanOf_(setup.schema(), shape.rows.extent, spans_) {
    requireRowForEach(setup, x_, spans_);
  }

  const Signal &x_, &y_;
  Spans spans_;
  SpanOfRows spanOf_;
};

// y[t] = the sum over j of W[j] * x[t + j], as far as the sequence goes. W: [length, width].
class RowConvolution final : public Layer {
 public:
  explicit RowConvolution(LayerSetup& setup)
      : x_(setup.values(0)),
        length_(contextLength(setup.config(), x_.width)),
        weights_(setup.weight(0, length_, x_.width)),
        y_(setup.output(x_.width)),
        spanOf_(setup.schema(), x_.rows.extent, sequencesOf(x_)) {}

  void plan(BatchPlan& plan) const override { spanOf_.plan(plan); }

  void forward(Step& step) override { convolve(step, assign(step.value(y_)), step.value(x_), 1); }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    if (x_.needsGradient) convolve(step, step.toGradient(x_), dy, -1);
    if (!weights_.isTrained) return;
    const View shares = step.scratch(x_.rows.sequences.count, length_ * x_.width);
    step.launch(kernels::correlateSteps, shares.columnRange(0, x_.width), assign(shares), dy,
                step.value(x_), spanOf_.starts(step), length_);
    step.copy(Step::toGradient(weights_), sumOfStackedRows(step, shares, x_.width));
  }

 private:
  static int contextLength(const paddle::LayerConfig& config, int64_t width) {
    const int64_t length = config.inputs(0).row_conv_conf().context_length();
    const int64_t longest = INT32_MAX / 2 / width;
    if (length < 1 || length > longest) {
      throw math::Error("context_length is {}, but it must be from 1 to {}", length, longest);
    }
    return static_cast<int>(length);
  }

  void convolve(Step& step, const Target& to, const View& from, int direction) const {
    step.map(kernels::convolveSteps, to, from, step.value(weights_), spanOf_.starts(step),
             spanOf_.view(step), length_, direction);
  }

  const Signal& x_;
  int length_;
  const Parameter& weights_;
  const Signal& y_;
  SpanOfRows spanOf_;
};

// The steps of each span with the highest scores, best first, filled up with -1.
class BestSteps final : public Layer {
 public:
  explicit BestSteps(LayerSetup& setup)
      : scores_(setup.values(0, 1)), spans_(innermostSpansOf(scores_)), y_(declareOutput(setup)) {
    // How many steps a row names does not depend on the scores. With that known on the host, so is
    // the outer structure of what they select.
    Schema& schema = setup.schema();
    if (schema.isOnDevice(spans_.starts)) return;
    setup.declaredOutput()->entries = {.count = schema.addExtent(),
                                       .starts = schema.addStarts(spans_.count)};
  }

  void plan(BatchPlan& plan) const override {
    if (y_.entries.starts == Table::kNone) return;
    const auto starts = plan.read(spans_.starts);
    std::vector<int32_t>& firstNamed = plan.table(y_.entries.starts);
    firstNamed.assign(1, 0);
    for (size_t s = 0; s + 1 < starts.size(); ++s) {
      firstNamed.push_back(firstNamed.back() + std::min(starts[s + 1] - starts[s], width()));
    }
    plan.setCount(y_.entries.count, firstNamed.back());
  }

  void forward(Step& step) override {
    const View y = step.value(y_);
    step.launch(kernels::bestSteps, y.columnRange(0, 1), assign(y), step.value(scores_),
                step.table(spans_.starts), width());
  }

 private:
  const Signal& declareOutput(LayerSetup& setup) const {
    paddle::LayerConfig& config = setup.config();
    if (config.beam_size() < 1) throw math::Error("beam_size must be 1 or more");
    if (config.size() <= 1) config.clear_size();  // as the original's configs have it
    return setup.output(config.beam_size(), {spans_.count});
  }
  int32_t width() const { return static_cast<int32_t>(y_.width); }

  const Signal& scores_;
  Spans spans_;
  const Signal& y_;
};

// The id 1 where the input is eos_id, and else 0.
class EndMarks final : public Layer {
 public:
  explicit EndMarks(LayerSetup& setup)
      : x_(setup.ids(0, INT32_MAX, /*allowsNone=*/true)),
        y_(setup.output(2, x_.rows, Signal::Kind::kIds)),
        end_(static_cast<int>(setup.config().eos_id())) {
    if (!setup.config().has_eos_id() || end_ < 0) throw math::Error("it needs a valid eos_id");
  }

  void forward(Step& step) override {
    step.launch(kernels::markId, step.ids(y_), assign(step.ids(y_)), step.ids(x_), end_);
  }

 private:
  const Signal &x_, &y_;
  int end_;
};

// An activation: the softmax over the rows of each innermost span.
class SequenceSoftmax final : public Layer {
 public:
  explicit SequenceSoftmax(const Signal& y) : y_(y), spans_(innermostSpansOf(y)) {
    if (y.width != 1) throw math::Error("sequence_softmax needs size 1, not {}", y.width);
  }

  void forward(Step& step) override {
    step.launch(kernels::spanSoftmaxForward, overSpans(step, spans_, y_.rows.extent),
                update(step.value(y_)), step.table(spans_.starts));
  }

  void backward(Step& step) override {
    step.launch(kernels::spanSoftmaxBackward, overSpans(step, spans_, y_.rows.extent),
                update(step.gradient(y_)), step.value(y_), step.table(spans_.starts));
  }

 private:
  const Signal& y_;
  Spans spans_;
};

}  // namespace

std::unique_ptr<Layer> makeExpansion(LayerSetup& setup) {
  return std::make_unique<Expansion>(setup);
}
std::unique_ptr<Layer> makeRowConvolution(LayerSetup& setup) {
  return std::make_unique<RowConvolution>(setup);
}
std::unique_ptr<Layer> makeBestSteps(LayerSetup& setup) {
  return std::make_unique<BestSteps>(setup);
}
std::unique_ptr<Layer> makeEndMarks(LayerSetup& setup) { return std::make_unique<EndMarks>(setup); }
std::unique_ptr<Layer> makeSequenceSoftmax(LayerSetup& /*setup*/, const Signal& y) {
  return std::make_unique<SequenceSoftmax>(y);
}

}  // namespace gserver
