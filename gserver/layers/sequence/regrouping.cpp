// Layers that keep every value of their inputs and give them a new one-level structure.
#include <numeric>

#include "gserver/layers/sequence/sequence_layers.h"
#include "gserver/layers/sequence/table_program.h"

namespace gserver {
namespace {

Rows newSequences(TableProgram& tables, Extent sequences,
                  std::function<int64_t(const BatchPlan&)> mostRows) {
  return {tables.addExtent(std::move(mostRows)),
          SequenceLevel::kSequence,
          {sequences, tables.addStarts(sequences)}};
}

// Sequence s is that of a, then that of b.
class SequenceJoin final : public Layer {
 public:
  explicit SequenceJoin(LayerSetup& setup)
      : a_(setup.values(0)),
        b_(setup.unmatchedInput(1)),
        pairs_(requireEquallyManySequences(setup, a_, b_)),
        tables_(setup, {sequencesOf(a_).starts, sequencesOf(b_).starts}),
        y_(setup.output(a_.width, newSequences(tables_, a_.rows.sequences.count,
                                               [this](const BatchPlan& plan) {
                                                 return int64_t{plan.count(a_.rows.extent)} +
                                                        plan.count(b_.rows.extent);
                                               }))),
        ofA_(setup.schema(), a_.rows.extent, a_.rows.sequences),
        ofB_(setup.schema(), b_.rows.extent, b_.rows.sequences),
        ofY_(setup.schema(), y_.rows.extent, y_.rows.sequences) {
    requireValues(b_, a_.width);
    tables_.add(PADDLE_TABLE_KERNEL(addStarts), y_.rows.sequences.starts, y_.rows.extent,
                a_.rows.sequences.starts, b_.rows.sequences.starts, a_.rows.sequences.count);
  }

  void inspect(const BatchResults& results) override { tables_.inspect(results); }
  void plan(BatchPlan& plan) const override {
    pairs_.check(plan);
    tables_.plan(plan);
    for (const SpanOfRows* spanOf : {&ofA_, &ofB_, &ofY_}) spanOf->plan(plan);
  }

  void forward(Step& step) override {
    tables_.record(step);
    step.map(kernels::joinedSpansForward, assign(step.value(y_)), step.value(a_), step.value(b_),
             ofY_.view(step), ofA_.starts(step), ofB_.starts(step));
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    if (a_.needsGradient) {
      step.map(kernels::joinedSpansBackward, step.toGradient(a_), dy, ofA_.view(step),
               ofB_.starts(step), 0);
    }
    if (b_.needsGradient) {
      step.map(kernels::joinedSpansBackward, step.toGradient(b_), dy, ofB_.view(step),
               ofA_.starts(step), 1);
    }
  }

 private:
  const Signal &a_, &b_;
  EqualCounts pairs_;
  TableProgram tables_;
  const Signal& y_;
  SpanOfRows ofA_, ofB_, ofY_;
};

// Cuts the values of each sequence into rows of another width. A plain row counts as a sequence.
class SequenceReshape final : public Layer {
 public:
  explicit SequenceReshape(LayerSetup& setup)
      : x_(setup.values(0)),
        sequences_(x_.rows.level == SequenceLevel::kPlain ? Spans{x_.rows.extent}
                                                          : sequencesOf(x_)),
        tables_(setup, {sequences_.starts, sequences_.count}, complain),
        y_(setup.output(setup.statedSize(),
                        newSequences(tables_, sequences_.count, [this](const BatchPlan& plan) {
                          return plan.count(x_.rows.extent) * x_.width / y_.width;
                        }))) {
    tables_.add(PADDLE_TABLE_KERNEL(rescaleStarts), y_.rows.sequences.starts, y_.rows.extent, {},
                sequences_.starts, sequences_.count, static_cast<int>(x_.width),
                static_cast<int>(y_.width));
  }

  void plan(BatchPlan& plan) const override { tables_.plan(plan); }
  void inspect(const BatchResults& results) override { tables_.inspect(results); }

  void forward(Step& step) override {
    tables_.record(step);
    regroup(step, assign(step.value(y_)), step.value(x_));
  }

  void backward(Step& step) override {
    if (x_.needsGradient) regroup(step, step.toGradient(x_), step.gradient(y_));
  }

 private:
  static std::string complain(float oldWidth, float newWidth, float rows) {
    return fmt::format("{} row(s) of width {} do not make whole rows of width {}", rows, oldWidth,
                       newWidth);
  }

  static void regroup(Step& step, const Target& to, const View& from) {
    const int64_t part = std::gcd(to.view.columns, from.columns);
    step.launch(kernels::regroupParts, to.view.columnRange(0, part), to, from, from.liveCount(),
                static_cast<int>(to.view.columns / part), static_cast<int>(from.columns / part));
  }

  const Signal& x_;
  Spans sequences_;
  TableProgram tables_;
  const Signal& y_;
};

}  // namespace

std::unique_ptr<Layer> makeSequenceJoin(LayerSetup& setup) {
  return std::make_unique<SequenceJoin>(setup);
}
std::unique_ptr<Layer> makeSequenceReshape(LayerSetup& setup) {
  return std::make_unique<SequenceReshape>(setup);
}

}  // namespace gserver
