// Layers that turn each sequence, or each sub-sequence, into one row. An empty one gives zeros.
#include <array>
#include <cmath>

#include "gserver/config_errors.h"
#include "gserver/engine/row_groups.h"
#include "gserver/layer_setup.h"
#include "gserver/layers/layer_types.h"

namespace gserver {
namespace {

class Pooling : public Layer {
 protected:
  explicit Pooling(LayerSetup& setup)
      : x_(setup.values(0)),
        spans_(poolsSubSequences(setup.config(), x_) ? x_.rows.subSequences : x_.rows.sequences),
        y_(setup.output(x_.width, pooledRows())),
        spanOf_(setup.schema().addColumn(x_.rows.extent)) {}

  const Signal& x_;
  Spans spans_;
  const Signal& y_;
  Table spanOf_;  // the row of y to which each row of x contributes, or -1

 private:
  static bool poolsSubSequences(const paddle::LayerConfig& config, const Signal& x) {
    if (config.seq_pool_stride() > 0 || config.output_max_index()) {
      throw math::Error("stride and output_max_index are not available in this release");
    }
    const bool inner = config.trans_type() == "seq";
    if (!inner && config.trans_type() != "non-seq") {
      throw math::Error(R"(trans_type must be "non-seq" or "seq")");
    }
    if (x.rows.level < (inner ? SequenceLevel::kNested : SequenceLevel::kSequence)) {
      throw math::Error("it needs {}sequences, but the data provider gives \"{}\" none",
                        inner ? "nested " : "", x.name);
    }
    return inner;
  }

  Rows pooledRows() const {
    if (spans_.starts == x_.rows.sequences.starts) return {spans_.count};
    return {spans_.count, SequenceLevel::kSequence, {x_.rows.sequences.count, x_.rows.firstSubs}};
  }
};

// The maximum of each column. The earliest row wins a tie and takes the whole gradient.
class MaxPooling final : public Pooling {
 public:
  explicit MaxPooling(LayerSetup& setup) : Pooling(setup) {}

  void plan(BatchPlan& plan) const override {
    invertStarts(plan.read(spans_.starts), plan.table(spanOf_));
  }

  void forward(Step& step) override {
    const View y = step.value(y_);
    winners_ = step.scratchLike(y);
    step.map(kernels::maxOfSpans, assign(y), assign(winners_), step.value(x_),
             step.table(spans_.starts));
  }

  void backward(Step& step) override {
    step.map(kernels::maxOfSpansBackward, step.toGradient(x_), step.gradient(y_), winners_,
             step.table(spans_.starts), step.table(spanOf_));
  }

 private:
  View winners_;
};

// The sum of n rows, divided by a power of n.
class AveragePooling final : public Pooling {
 public:
  explicit AveragePooling(LayerSetup& setup)
      : Pooling(setup), weights_(setup.schema().addColumn(x_.rows.extent)) {
    const std::string& name = setup.config().average_strategy();
    weightOf_ = findByName(kStrategies, name.empty() ? "average" : name, "average_strategy").weight;
  }

  void plan(BatchPlan& plan) const override {
    const auto starts = plan.read(spans_.starts);
    invertStarts(starts, plan.table(spanOf_));
    std::vector<int32_t>& weights = plan.table(weights_);
    weights.clear();
    for (size_t span = 0; span + 1 < starts.size(); ++span) {
      const auto length = static_cast<float>(starts[span + 1] - starts[span]);
      weights.resize(starts[span + 1], BatchPlan::bits(weightOf_(length)));
    }
  }

  void forward(Step& step) override {
    step.map(kernels::sumEntries, assign(step.value(y_)), step.value(x_), step.table(spans_.starts),
             {}, step.table(weights_));
  }

  void backward(Step& step) override {
    step.map(kernels::gatherRows, step.toGradient(x_), step.gradient(y_), step.table(spanOf_),
             step.table(weights_));
  }

 private:
  struct Strategy {
    std::string_view name;
    float (*weight)(float length);
  };
  static constexpr std::array<Strategy, 3> kStrategies = {{
      {"average", [](float length) { return 1 / length; }},
      {"sum", [](float) { return 1.0F; }},
      {"squarerootn", [](float length) { return 1 / std::sqrt(length); }},
  }};

  Table weights_;
  float (*weightOf_)(float length) = nullptr;
};

// The last row, or the first.
class SequenceEnd final : public Pooling {
 public:
  explicit SequenceEnd(LayerSetup& setup)
      : Pooling(setup),
        picked_(setup.schema().addColumn(spans_.count)),
        picksFirst_(setup.config().select_first()) {}

  void plan(BatchPlan& plan) const override {
    const auto starts = plan.read(spans_.starts);
    std::vector<int32_t>& picked = plan.table(picked_);
    std::vector<int32_t>& spanOf = plan.table(spanOf_);
    picked.assign(starts.size() - 1, -1);
    spanOf.assign(starts.back(), -1);
    for (int32_t span = 0; span < std::ssize(picked); ++span) {
      if (starts[span] == starts[span + 1]) continue;
      picked[span] = picksFirst_ ? starts[span] : starts[span + 1] - 1;
      spanOf[picked[span]] = span;
    }
  }

  void forward(Step& step) override {
    step.map(kernels::gatherRows, assign(step.value(y_)), step.value(x_), step.table(picked_), {});
  }

  void backward(Step& step) override {
    step.map(kernels::gatherRows, step.toGradient(x_), step.gradient(y_), step.table(spanOf_), {});
  }

 private:
  Table picked_;
  bool picksFirst_;
};

}  // namespace

std::unique_ptr<Layer> makeMaxPooling(LayerSetup& setup) {
  return std::make_unique<MaxPooling>(setup);
}
std::unique_ptr<Layer> makeAveragePooling(LayerSetup& setup) {
  return std::make_unique<AveragePooling>(setup);
}
std::unique_ptr<Layer> makeSequenceEnd(LayerSetup& setup) {
  return std::make_unique<SequenceEnd>(setup);
}

}  // namespace gserver
