// y = the sum over i < j of x_i x_j (V_i . V_j) = (|x V|^2 - sum_i x_i^2 |V_i|^2) / 2
// x: [rows, features]. V: [features, factors]. y: [rows, 1].
#include "gserver/cluster/across_ranks.h"
#include "gserver/layer_setup.h"
#include "gserver/layers/recommender/layers.h"
#include "math/kernels/recommender/kernels.h"

namespace gserver {
namespace {

// Its work follows the entries, and only their rows of V get a gradient.
class SparseFactorization final : public Layer {
 public:
  SparseFactorization(LayerSetup& setup, int64_t factors)
      : x_(setup.values(0)),
        y_(setup.output(1)),
        table_(setup.table(0, x_.width, factors)),
        read_(readRows(setup, table_, x_.entries)),
        use_(setup.useRows(table_, x_.entries)) {
    if (use_ != nullptr) runIds_ = readMoreRows(setup, table_, use_->keepRuns(setup.schema())).ids;
  }

  void forward(Step& step) override {
    const math::SparseView x = step.sparse(read_);
    sums_ = step.scratch(y_.rows.extent, table_.columns);
    step.launch(kernels::entryPairsForward, sums_, assign(step.value(y_)), assign(sums_),
                step.value(table_), x.starts, x.indices, x.values);
  }

  void backward(Step& step) override {
    const RowUse::Runs runs = use_->backwardByRuns(step, table_.columns);
    step.map(kernels::entryPairsBackward, assign(runs.gradients), step.value(table_),
             step.table(runIds_), sums_, step.gradient(y_), runs.entries.starts,
             runs.entries.indices, runs.entries.values);
  }

 private:
  const Signal &x_, &y_;
  Parameter& table_;
  HostEntries read_;
  RowUse* use_;
  Table runIds_ = Table::kNone;
  View sums_;
};

class DenseFactorization final : public Layer {
 public:
  DenseFactorization(LayerSetup& setup, int64_t factors)
      : x_(setup.values(0)), y_(setup.output(1)), weight_(setup.weight(0, x_.width, factors)) {}

  void forward(Step& step) override {
    const View x = step.value(x_), v = step.value(weight_), y = step.value(y_);
    sums_ = step.scratch(y_.rows.extent, v.columns);
    minusSquares_ = step.scratchLike(x);
    lengths_ = step.scratchLike({.rows = v.rows, .columns = 1});
    step.multiply(assign(sums_), x, v);
    step.map(kernels::productPlus, assign(minusSquares_), x, x, {}, -1);
    step.launch(kernels::dotRows, v, assign(lengths_), v, v);
    step.multiply(assign(y), minusSquares_, lengths_);
    step.launch(kernels::dotRows, sums_, addTo(y), sums_, sums_);
    step.map(kernels::scaleShift, assign(y), y, 0.5, 0);
  }

  void backward(Step& step) override {
    const View x = step.value(x_), v = step.value(weight_), dy = step.gradient(y_);
    const View dSums = step.scratchLike(sums_);
    step.map(kernels::scaleRows, assign(dSums), sums_, dy);
    if (x_.needsGradient) {
      const View slopes = step.scratchLike(x);
      step.multiply(assign(slopes), dy, Transposed{lengths_});
      step.multiply(step.toGradient(x_), dSums, Transposed{v});
      step.map(kernels::productPlus, step.toGradient(x_), slopes, x, {}, -1);
    }
    if (!weight_.isTrained) return;
    const View pulls = step.scratchLike(lengths_);
    step.multiply(assign(pulls), Transposed{minusSquares_}, dy);
    step.multiply(Step::toGradient(weight_), Transposed{x}, dSums);
    step.map(kernels::scaleRows, Step::toGradient(weight_), v, pulls);
  }

 private:
  const Signal &x_, &y_;
  const Parameter& weight_;
  View sums_, minusSquares_, lengths_;  // x V, -x_i^2 and |V_i|^2
};

}  // namespace

std::unique_ptr<Layer> makeFactorizationMachine(LayerSetup& setup) {
  const int64_t factors = setup.config().factor_size();
  if (factors < 1) throw math::Error("factor_size must be 1 or more");
  if (setup.values(0).kind == Signal::Kind::kSparse) {
    return std::make_unique<SparseFactorization>(setup, factors);
  }
  return std::make_unique<DenseFactorization>(setup, factors);
}

}  // namespace gserver
