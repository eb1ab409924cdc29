#include "gserver/layers/projections.h"
#include "gserver/layers/recipes.h"
#include "math/kernels/core/kernels.h"

namespace gserver {
namespace {

// y = x W for a weight that is stored sparse. The batch is transposed, so that each entry of W
// scales one contiguous row of it.
class SparseMatrix final : public Projection {
 public:
  SparseMatrix(const Signal& x, const Parameter& values)
      : x_(x), values_(values), pattern_(*values.pattern) {}

  void forward(Step& step, const Target& y) override {
    multiply(step, y, pattern_.byColumns(), transposed(step, step.value(x_)));
  }

  void backward(Step& step, const View& dy) override {
    const View transposedDy = transposed(step, dy);
    if (x_.needsGradient) multiply(step, step.toGradient(x_), pattern_.byRows(), transposedDy);
    if (!values_.isTrained) return;
    // A recurrent group keeps only arrays with the batch's rows from its forward pass.
    const View transposedX = transposed(step, step.value(x_));
    step.launch(kernels::dotPairs, values_.gradient.columnRange(0, dy.rows),
                Step::toGradient(values_), transposedX, pattern_.rowOfEntry(), transposedDy,
                pattern_.columnOfEntry(), {});
  }

 private:
  static constexpr int64_t kBlocksInPanel = 4;

  static int64_t blockWidth(int64_t batchRows) {
    constexpr int64_t kWidest = 16;
    return std::clamp<int64_t>((batchRows + kBlocksInPanel - 1) / kBlocksInPanel, 1, kWidest);
  }

  // Room for a transposed batch, in whole panels. A spare block keeps the rows of a panel out of
  // each other's cache sets.
  static View panels(Step& step, int64_t rows, int64_t batchRows) {
    const int64_t block = blockWidth(batchRows), panel = kBlocksInPanel * block;
    const int64_t columns = (batchRows + panel - 1) / panel * panel;
    return step.scratchLike({.rows = rows, .columns = columns + block}).columnRange(0, columns);
  }

  static View transposed(Step& step, const View& x) {
    const View result = panels(step, x.columns, x.rows);
    transpose(step, assign(result), x);
    return result;
  }

  // y = the transpose of lines * source
  void multiply(Step& step, const Target& y, const SparsePattern::Lines& lines,
                const View& source) const {
    View values = step.value(values_);
    if (lines.entries) {
      const View stored = std::exchange(values, step.scratchLike(values));
      step.map(kernels::gatherRows, assign(values), stored, lines.entries, {});
    }
    const View product = panels(step, y.view.columns, source.columns);
    const int64_t block = blockWidth(source.columns);
    const View domain{.rows = product.rows * (product.columns / block / kBlocksInPanel),
                      .columns = block};
    step.launch(kernels::sumEntriesByPanel, domain, assign(product), source, lines.starts,
                lines.indices, values, static_cast<int>(product.rows));
    transpose(step, y, product.columnRange(0, y.view.rows));
  }

  const Signal& x_;
  const Parameter& values_;
  const SparsePattern& pattern_;
};

}  // namespace

std::unique_ptr<Projection> makeSparseMatrix(LayerSetup& setup, int input, int64_t width) {
  const Signal& x = setup.values(input);
  const SparsePattern& pattern =
      setup.network().parameters.declarePattern(setup.weightName(input), x.width, width);
  return std::make_unique<SparseMatrix>(x, setup.weight(input, pattern.capacity(), 1));
}

}  // namespace gserver
