#include <algorithm>

#include "math/checks/trial.h"

namespace math::checks {
namespace {

Factor factor(const View& view, bool transposed) {
  if (transposed) return Transposed{view};
  return view;
}

// The batch's rows are the rows of the result, or else the depth, as in a weight gradient.
void checkDense(Trial& t, bool transposeA, bool transposeB) {
  const int other = t.columns == 3 ? 0 : 19;
  const int depth = transposeA ? t.rows : other;
  const Array& a = t.input(other);
  const Array& c = transposeA ? t.table(other, t.columns) : t.output(t.columns);
  const Array& b = transposeB   ? t.table(t.columns, transposeA ? a.view.rows : depth)
                   : transposeA ? t.input(t.columns)
                                : t.table(depth, t.columns);
  t.multiply(t.to(c), factor(a, transposeA), factor(b, transposeB));
  t.expectPut(c, [&](int i, int j) {
    return sumOver(0, depth, [&](int k) {
      return (transposeA ? a(k, i) : a(i, k)) * (transposeB ? b(j, k) : b(k, j));
    });
  });
}

// A back end may fold the bias and the ReLU into the product.
void checkEpilogue(Trial& t, bool relu) {
  constexpr int kDepth = 24;
  const Array& a = t.table(t.rows, kDepth);
  const Array& b = t.table(kDepth, t.columns);
  const Array& bias = t.table(1, t.columns);
  const Array& c = t.table(t.rows, t.columns);
  t.multiply(t.to(c), a.view, b.view);
  t.map(relu ? kernels::reluForward : kernels::linearForward, assign(c), {}, c, bias);
  t.expect(c, [&](int i, int j) {
    const double z = sumOver(0, kDepth, [&](int k) { return a(i, k) * b(k, j); }) + bias(0, j) +
                     (t.adds ? c(i, j) : 0);
    return relu ? std::max(z, 0.0) : z;
  });
}

// `density` multiplies the entries.
void checkSparse(Trial& t, bool weighted, int density, bool byLibrary = false) {
  if (byLibrary) t.preferSparseLibrary();
  const int tableRows = 11 + 40 * density;
  const Array& c = t.output(t.columns);
  std::vector<int> starts = t.spanStarts(t.rows);
  for (int& start : starts) start *= density;
  const int capacity = starts.back() + 5;
  std::vector<int> indices(capacity, INT32_MAX);
  std::generate_n(indices.begin(), starts.back(), [&] { return t.draw(0, tableRows); });
  starts.resize(c.view.rows + 1, -1);
  const Array& weights = t.table(capacity, 1);
  const Array& b = t.table(tableRows, t.columns, -0.5, 0.5);
  t.multiply(t.to(c), {t.ints(starts), t.ints(indices), weighted ? weights.view : View{}, capacity},
             b);
  t.expectPut(c, [&](int i, int j) {
    return sumOver(starts[i], starts[i + 1],
                   [&](int k) { return (weighted ? weights(k) : 1) * b(indices[k], j); });
  });
}

}  // namespace

void addProductChecks(Checks& checks) {
  addCheck(checks, "denseProduct", [](Trial& t) { checkDense(t, false, false); });
  addCheck(checks, "denseProductTransposedA", [](Trial& t) { checkDense(t, true, false); });
  addCheck(checks, "denseProductTransposedB", [](Trial& t) { checkDense(t, false, true); });
  addCheck(checks, "denseProductTransposedBoth", [](Trial& t) { checkDense(t, true, true); });
  addCheck(checks, "denseProductWithBias", [](Trial& t) { checkEpilogue(t, false); });
  addCheck(checks, "denseProductWithRelu", [](Trial& t) { checkEpilogue(t, true); });
  addCheck(checks, "sparseProductNoEntries", [](Trial& t) { checkSparse(t, false, 0); });
  addCheck(checks, "sparseProductBinary", [](Trial& t) { checkSparse(t, false, 1); });
  addCheck(checks, "sparseProductWeighted", [](Trial& t) { checkSparse(t, true, 1); });
  addCheck(checks, "sparseLibraryBinary", [](Trial& t) { checkSparse(t, false, 3, true); });
  addCheck(checks, "sparseLibraryWeighted", [](Trial& t) { checkSparse(t, true, 3, true); });
}

}  // namespace math::checks
