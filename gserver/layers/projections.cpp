#include "gserver/layers/projections.h"

namespace gserver {
namespace {

// y = x W, or x W^T. x: [rows, in].
class DenseMatrix final : public Projection {
 public:
  DenseMatrix(const Signal& x, const Parameter& weight, bool isTransposed)
      : x_(x), weight_(weight), isTransposed_(isTransposed) {}

  void forward(Step& step, const Target& y) override {
    step.multiply(y, step.value(x_), factor(step, isTransposed_));
  }

  void backward(Step& step, const View& dy) override {
    if (x_.needsGradient) step.multiply(step.toGradient(x_), dy, factor(step, !isTransposed_));
    if (!weight_.isTrained) return;
    const View x = step.value(x_);
    step.multiply(Step::toGradient(weight_), Transposed{isTransposed_ ? dy : x},
                  isTransposed_ ? x : dy);
  }

 private:
  math::Factor factor(Step& step, bool transposed) const {
    if (transposed) return Transposed{step.value(weight_)};
    return step.value(weight_);
  }

  const Signal& x_;
  const Parameter& weight_;
  bool isTransposed_;
};

// y = x W for sparse x, or y = W[id] for ids.
class TableRows final : public Projection {
 public:
  TableRows(LayerSetup& setup, int input, const Signal& x, int64_t width)
      : x_(x), table_(setup.table(input, x.width, width)), use_(setup.useRows(table_, x.entries)) {}

  void forward(Step& step, const Target& y) override {
    if (x_.kind == Signal::Kind::kSparse) {
      step.multiply(y, step.sparse(x_.entries), step.value(table_));
    } else {
      step.map(kernels::gatherRows, y, step.value(table_), step.ids(x_), {});
    }
  }

  void backward(Step& step, const View& dy) override {
    if (use_ != nullptr) use_->backward(step, dy);
  }

 private:
  const Signal& x_;
  Parameter& table_;
  RowUse* use_;
};

// y = x[first : first + width]
class ColumnRange final : public Projection {
 public:
  ColumnRange(const Signal& x, int64_t first, int64_t width)
      : x_(x), first_(first), width_(width) {}

  void forward(Step& step, const Target& y) override {
    step.copy(y, step.value(x_).columnRange(first_, width_));
  }

  void backward(Step& step, const View& dy) override {
    if (!x_.needsGradient) return;
    step.copy(width_ == x_.width ? step.toGradient(x_)
                                 : addTo(step.gradient(x_).columnRange(first_, width_)),
              dy);
  }

 private:
  const Signal& x_;
  int64_t first_;
  int64_t width_;
};

}  // namespace

std::unique_ptr<Projection> makeTransposedMatrix(LayerSetup& setup, int input, int64_t width) {
  const Signal& x = setup.values(input);
  return std::make_unique<DenseMatrix>(x, setup.weight(input, width, x.width), true);
}

std::unique_ptr<Projection> makeLookUp(LayerSetup& setup, int input, int64_t width) {
  const Signal& ids = setup.ids(input, setup.input(input).width, /*allowsNone=*/true);
  return std::make_unique<TableRows>(setup, input, ids, width);
}

std::unique_ptr<Projection> makeIdentity(LayerSetup& setup, int input, int64_t width) {
  return std::make_unique<ColumnRange>(setup.values(input, width), 0, width);
}

std::unique_ptr<Projection> makeColumnRange(LayerSetup& setup, int input, int64_t width) {
  const Signal& x = setup.values(input);
  const uint64_t first = setup.config().inputs(input).proj_conf().offset();
  if (width > x.width || first > static_cast<uint64_t>(x.width - width)) {
    throw math::Error("\"{}\" has width {}, too little for {} columns from offset {}", x.name,
                      x.width, width, first);
  }
  return std::make_unique<ColumnRange>(x, first, width);
}

void appendMatrixTerms(LayerSetup& setup, const std::vector<int>& inputs, int64_t width,
                       Projections& terms) {
  std::vector<const Signal*> movable;
  std::vector<Parameter*> weights;
  for (const int input : inputs) {
    const Signal& x = setup.values(input);
    if (x.kind == Signal::Kind::kSparse) {
      terms.push_back(std::make_unique<TableRows>(setup, input, x, width));
    } else if (Parameter& weight = setup.weight(input, x.width, width); LayerSetup::isMovable(x)) {
      movable.push_back(&x);
      weights.push_back(&weight);
    } else {
      terms.push_back(std::make_unique<DenseMatrix>(x, weight, false));
    }
  }
  const Parameter* stacked =
      weights.size() > 1 ? setup.network().parameters.stack(weights) : nullptr;
  if (stacked == nullptr) {
    for (size_t i = 0; i < movable.size(); ++i) {
      terms.push_back(std::make_unique<DenseMatrix>(*movable[i], *weights[i], false));
    }
    return;
  }
  const Signal& joined = setup.internalSignal(stacked->rows, movable.front()->rows,
                                              std::ranges::any_of(movable, &Signal::needsGradient));
  int64_t column = 0;
  for (const Signal* x : movable) {
    setup.moveInto(*x, joined, column);
    column += x->width;
  }
  terms.push_back(std::make_unique<DenseMatrix>(joined, *stacked, false));
}

}  // namespace gserver
