#include "gserver/layers/projections.h"

#include "gserver/cluster/across_ranks.h"
#include "math/kernels/core/kernels.h"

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
      : x_(x),
        table_(setup.table(input, x.width, width)),
        read_(readRows(setup, table_, x.entries)),
        use_(setup.useRows(table_, x.entries)) {}

  void forward(Step& step, const Target& y) override {
    if (x_.kind == Signal::Kind::kSparse) {
      step.multiply(y, step.sparse(read_), step.value(table_));
    } else {
      step.map(kernels::gatherRows, y, step.value(table_), step.table(read_.ids), {});
    }
  }

  void backward(Step& step, const View& dy) override {
    if (use_ != nullptr) use_->backward(step, dy);
  }

 private:
  const Signal& x_;
  Parameter& table_;
  HostEntries read_;
  RowUse* use_;
};

// y = W[id] for ids that a layer computes. The host cannot group those, so all of W gets a
// gradient.
class ComputedLookUp final : public Projection {
 public:
  ComputedLookUp(const Signal& ids, const Parameter& table) : ids_(ids), table_(table) {}

  void forward(Step& step, const Target& y) override {
    step.map(kernels::gatherRows, y, step.value(table_), step.ids(ids_), {});
  }

  void backward(Step& step, const View& dy) override {
    if (!table_.isTrained) return;
    step.map(kernels::addRowsById, update(table_.gradient), dy, step.ids(ids_), dy.liveCount(),
             static_cast<int>(dy.rows));
  }

 private:
  const Signal& ids_;
  const Parameter& table_;
};

// y = ranges of x's columns, side by side
class ColumnRanges final : public Projection {
 public:
  struct Range {
    int64_t first;
    int64_t width;
  };

  ColumnRanges(const Signal& x, std::vector<Range> ranges) : x_(x), ranges_(std::move(ranges)) {}

  void forward(Step& step, const Target& y) override {
    int64_t column = 0;
    for (const auto& [first, width] : ranges_) {
      step.copy({{y.view.columnRange(column, width), y.access}},
                step.value(x_).columnRange(first, width));
      column += width;
    }
  }

  void backward(Step& step, const View& dy) override {
    if (!x_.needsGradient) return;
    int64_t column = 0;
    for (const auto& [first, width] : ranges_) {
      step.copy(width == x_.width ? step.toGradient(x_)
                                  : addTo(step.gradient(x_).columnRange(first, width)),
                dy.columnRange(column, width));
      column += width;
    }
  }

 private:
  const Signal& x_;
  std::vector<Range> ranges_;
};

std::unique_ptr<Projection> oneRange(const Signal& x, int64_t first, int64_t width) {
  return std::make_unique<ColumnRanges>(x, std::vector<ColumnRanges::Range>{{first, width}});
}

}  // namespace

std::unique_ptr<Projection> makeMatrix(LayerSetup& setup, int input, int64_t width) {
  Projections terms;
  appendMatrixTerms(setup, {input}, width, terms);
  return std::move(terms.front());
}

std::unique_ptr<Projection> makeTransposedMatrix(LayerSetup& setup, int input, int64_t width) {
  const Signal& x = setup.values(input);
  return std::make_unique<DenseMatrix>(x, setup.weight(input, width, x.width), true);
}

std::unique_ptr<Projection> makeLookUp(LayerSetup& setup, int input, int64_t width) {
  const Signal& ids = setup.ids(input, setup.input(input).width, /*allowsNone=*/true);
  if (ids.entries.ids != Table::kNone) return std::make_unique<TableRows>(setup, input, ids, width);
  return std::make_unique<ComputedLookUp>(ids, setup.weight(input, ids.width, width));
}

std::unique_ptr<Projection> makeIdentity(LayerSetup& setup, int input, int64_t width) {
  return oneRange(setup.values(input, width), 0, width);
}

std::unique_ptr<Projection> makeColumnRange(LayerSetup& setup, int input, int64_t width) {
  const Signal& x = setup.values(input);
  const uint64_t first = setup.config().inputs(input).proj_conf().offset();
  if (width > x.width || first > static_cast<uint64_t>(x.width - width)) {
    throw math::Error("\"{}\" has width {}, too little for {} columns from offset {}", x.name,
                      x.width, width, first);
  }
  return oneRange(x, static_cast<int64_t>(first), width);
}

std::unique_ptr<Projection> makeSlices(LayerSetup& setup, int input, int64_t width) {
  const Signal& x = setup.values(input);
  std::vector<ColumnRanges::Range> ranges;
  int64_t total = 0;
  for (const auto& slice : setup.config().inputs(input).proj_conf().slices()) {
    if (slice.start() > slice.end() || slice.end() > x.width) {
      throw math::Error("\"{}\" has width {}, and so no slice from {} to {}", x.name, x.width,
                        slice.start(), slice.end());
    }
    total +=
        ranges.emplace_back(ColumnRanges::Range{slice.start(), slice.end() - slice.start()}).width;
  }
  if (total != width) {
    throw math::Error("the slices of \"{}\" are {} wide, expected {}", x.name, total, width);
  }
  return std::make_unique<ColumnRanges>(x, std::move(ranges));
}

void appendMatrixTerms(LayerSetup& setup, const std::vector<int>& inputs, int64_t width,
                       Projections& terms) {
  std::vector<const Signal*> movable;
  std::vector<Parameter*> weights;
  for (const int input : inputs) {
    const Signal& x = setup.values(input);
    if (setup.network().parameters.configOf(setup.weightName(input)).is_sparse()) {
      terms.push_back(makeSparseMatrix(setup, input, width));
    } else if (x.kind == Signal::Kind::kSparse) {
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
