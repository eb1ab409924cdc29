// Layers on rows that hold a vector for each of `field_count` fields, side by side.
#include "gserver/cluster/across_ranks.h"
#include "gserver/layer_setup.h"
#include "gserver/layers/recommender/layers.h"
#include "math/kernels/recommender/kernels.h"

namespace gserver {
namespace {

int fieldCountOf(LayerSetup& setup, int64_t width, uint32_t least) {
  const uint32_t fields = setup.config().field_count();
  if (fields < least) throw math::Error("field_count must be {} or more", least);
  if (width % fields != 0) {
    throw math::Error("a width of {} cannot be divided among {} fields", width, fields);
  }
  return static_cast<int>(fields);
}

// x has a sequence for each sample, with an id or a sparse row for each field.
// y = their embeddings, side by side.
class FieldEmbedding final : public Layer {
 public:
  explicit FieldEmbedding(LayerSetup& setup)
      : x_(checkedInput(setup)),
        y_(setup.output(setup.statedSize(), {x_.rows.sequences.count})),
        fields_(fieldCountOf(setup, y_.width, 1)),
        table_(setup.table(0, x_.width, y_.width / fields_)),
        read_(readRows(setup, table_, x_.entries)),
        use_(setup.useRows(table_, x_.entries)) {}

  void plan(BatchPlan& plan) const override {
    const auto starts = plan.read(x_.rows.sequences.starts);
    for (size_t i = 1; i < starts.size(); ++i) {
      if (starts[i] - starts[i - 1] == fields_) continue;
      throw math::Error(R"(layer "{}": a sample of "{}" has {} steps, but field_count is {})",
                        y_.name, x_.name, starts[i] - starts[i - 1], fields_);
    }
  }

  void forward(Step& step) override {
    const View y = step.value(y_);
    const math::SparseView x = step.sparse(read_);
    step.launch(kernels::sumEntriesByField, y.columnRange(0, table_.columns), assign(y),
                step.value(table_), x.starts, x.indices, x.values, fields_);
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    const int64_t width = table_.columns;
    if (dy.isContiguous()) {
      return use_->backward(step, {dy.buffer, dy.offset, dy.rows * fields_, width, width});
    }
    const View byField = step.scratch(x_.rows.extent, width);
    step.map(kernels::fieldsToRows, assign(byField), dy, fields_);
    use_->backward(step, byField);
  }

 private:
  static const Signal& checkedInput(LayerSetup& setup) {
    const Signal& x = setup.input(0);
    if (x.entries.ids == Table::kNone || x.rows.level != SequenceLevel::kSequence) {
      throw math::Error(
          "\"{}\" must be data with a sequence of ids or sparse rows, such as "
          "fields_feature(by_field=True)",
          x.name);
    }
    return x.kind == Signal::Kind::kIds ? setup.ids(0, x.width, /*allowsNone=*/true) : x;
  }

  const Signal &x_, &y_;
  int fields_;
  Parameter& table_;
  HostEntries read_;
  RowUse* use_;
};

// y = the sum of the dot products of all pairs of fields.
class FmInteraction final : public Layer {
 public:
  explicit FmInteraction(LayerSetup& setup)
      : x_(setup.values(0)), y_(setup.output(1)), fields_(fieldCountOf(setup, x_.width, 1)) {}

  void forward(Step& step) override {
    sums_ = step.scratch(y_.rows.extent, x_.width / fields_);
    step.launch(kernels::fieldPairsForward, sums_, assign(step.value(y_)), assign(sums_),
                step.value(x_), fields_);
  }

  void backward(Step& step) override {
    step.launch(kernels::fieldPairsBackward, sums_, step.toGradient(x_), step.value(x_), sums_,
                step.gradient(y_), fields_);
  }

 private:
  const Signal &x_, &y_;
  int fields_;
  View sums_;
};

// y = the dot product of each pair of fields: (1, 0), (2, 0), (2, 1), (3, 0), ...
class DotInteraction final : public Layer {
 public:
  explicit DotInteraction(LayerSetup& setup)
      : x_(setup.values(0)),
        fields_(fieldCountOf(setup, x_.width, 2)),
        width_(static_cast<int>(x_.width / fields_)),
        y_(setup.output(int64_t{fields_} * (fields_ - 1) / 2)) {
    constexpr int kMostFields = 1 << 15;  // kernels number the pairs in 32 bits
    if (fields_ > kMostFields) throw math::Error("field_count may be {} at most", kMostFields);
  }

  void forward(Step& step) override {
    constexpr int kLeastWideVector = 48;
    const View x = step.value(x_);
    if (width_ >= kLeastWideVector) {
      return step.launch(kernels::wideFieldDotsForward, x.columnRange(0, width_),
                         assign(step.value(y_)), x, fields_);
    }
    const View transposed = step.scratchLike(x), byField = x.columnRange(0, fields_);
    step.launch(kernels::transposeFields, byField, assign(transposed), x, fields_, width_);
    step.launch(kernels::fieldDotsForward, byField, assign(step.value(y_)), x, transposed, width_);
  }

  void backward(Step& step) override {
    const View x = step.value(x_);
    step.launch(kernels::fieldDotsBackward, x.columnRange(0, width_), step.toGradient(x_), x,
                step.gradient(y_), fields_);
  }

 private:
  const Signal& x_;
  int fields_, width_;
  const Signal& y_;
};

// y = a * b + c, element by element. A cross network's a is its input, c its previous layer, and b
// an affine function of c.
class Cross final : public Layer {
 public:
  explicit Cross(LayerSetup& setup)
      : a_(setup.values(0)),
        b_(setup.values(1, a_.width)),
        c_(setup.values(2, a_.width)),
        y_(setup.output(a_.width)) {}

  void forward(Step& step) override {
    step.map(kernels::productPlus, assign(step.value(y_)), step.value(a_), step.value(b_),
             step.value(c_), 1);
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    const auto toFactor = [&](const Signal& own, const Signal& other) {
      if (!own.needsGradient) return;
      step.map(kernels::productPlus, step.toGradient(own), dy, step.value(other), {}, 1);
    };
    toFactor(a_, b_);
    toFactor(b_, a_);
    if (c_.needsGradient) step.copy(step.toGradient(c_), dy);
  }

 private:
  const Signal &a_, &b_, &c_, &y_;
};

}  // namespace

std::unique_ptr<Layer> makeFieldEmbedding(LayerSetup& setup) {
  return std::make_unique<FieldEmbedding>(setup);
}
std::unique_ptr<Layer> makeFmInteraction(LayerSetup& setup) {
  return std::make_unique<FmInteraction>(setup);
}
std::unique_ptr<Layer> makeDotInteraction(LayerSetup& setup) {
  return std::make_unique<DotInteraction>(setup);
}
std::unique_ptr<Layer> makeCross(LayerSetup& setup) { return std::make_unique<Cross>(setup); }

}  // namespace gserver
