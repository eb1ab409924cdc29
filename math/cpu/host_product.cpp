#include "math/cpu/host_product.h"

#include <cblas.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

namespace math {
namespace {

// A product is done in blocks of at most this size, which bounds the memory that it needs.
constexpr int kBlockRows = 512;
constexpr int kBlockPanels = 8;
constexpr int kBlockDepth = kBlockPanels * kPanelDepth;

struct alignas(64) Workspace {
  float panel[kPanelDepth * kMostPanelWidth];
  float sums[kBlockRows * kMostPanelWidth];
  float a[kBlockPanels][kBlockRows * kPanelDepth];  // if it came transposed
  uint64_t nonZeros[kBlockPanels][kBlockRows];
};

alignas(64) float zeros[kMostPanelWidth];  // only read

Workspace& ownWorkspace() {
  thread_local const auto kWorkspace = std::make_unique_for_overwrite<Workspace>();
  return *kWorkspace;
}

int unitsIn(int count, int unit) { return (count + unit - 1) / unit; }

// The size of the next piece, if what is left is cut into as few as may be, of nearly equal size.
int nextPiece(int left, int most, int unit) {
  if (left <= most) return left;
  return std::min(most, unitsIn(unitsIn(left, unitsIn(left, most)), unit) * unit);
}

// The share of the left factor that is not zero, by a sample.
double densityOf(const HostProduct& p, const ProductLoops& loops) {
  constexpr int kMostSamples = 16;
  const auto [rows, columns] =
      p.a.isTransposed ? std::pair(p.depth, p.rows) : std::pair(p.rows, p.depth);
  const int samples = std::min(rows, kMostSamples), length = std::min(columns, kPanelDepth);
  int count = 0;
  for (int64_t i = 0; i < samples; ++i) {
    uint64_t mask = 0;
    // Evenly spaced rows could all be the same step of their sequences.
    constexpr double kGoldenSection = 0.6180339887;
    const auto row =
        static_cast<int64_t>(rows * kGoldenSection * static_cast<double>(i + 1)) % rows;
    loops.markNonZeros(&mask, p.a.stored.from(row, (columns - length) * i / samples), 1, length);
    count += std::popcount(mask);
  }
  return static_cast<double>(count) / (samples * length);
}

// How to do a product. Costs are in multiplications of a vector, for each element of `a`.
class Method {
 public:
  Method(const HostProduct& product, const ProductLoops& loops)
      : p_(product), widest_(loops.mostVectors), vectors_(unitsIn(p_.columns, loops.lanes)) {
    // No sample is taken if even a low density would not pay.
    density_ = skipsAnyZeros() ? densityOf(p_, loops) : 1;
  }

  const HostProduct& product() const { return p_; }
  // In a panel of that width.
  bool skipsZeros(int vectors) const { return costBySkipping(vectors) < vectors; }
  bool skipsAnyZeros() const { return skipsZeros(std::min(vectors_, widest_)); }

  double totalCost() const {
    constexpr double kToTranspose = 1.5;
    const auto panel = [&](int vectors) {
      return std::min<double>(vectors, costBySkipping(vectors));
    };
    const int wholePanels = vectors_ / widest_;
    const double each = wholePanels * panel(widest_) + panel(vectors_ % widest_) +
                        (p_.a.isTransposed ? kToTranspose : 0);
    return p_.rows * (each * p_.depth + (p_.c.isTransposed ? kToTranspose * p_.columns : 0));
  }

 private:
  double costBySkipping(int vectors) const {
    constexpr double kTermsToStartRow = 10;
    // However narrow the row, since each sum waits for its previous term.
    constexpr double kLeastForTerm = 9.5;
    return (density_ + kTermsToStartRow / std::min(p_.depth, kPanelDepth)) *
           std::max(kLeastForTerm, vectors + 1.0);
  }

  HostProduct p_;
  int widest_;  // a panel's vectors
  int vectors_;
  double density_ = 0.25;
};

// A product of at most kBlockRows and kBlockDepth.
class Block {
 public:
  Block(const HostProduct& product, const Method& method, const ProductLoops& loops)
      : p_(product),
        method_(method),
        loops_(loops),
        panelDepth_(nextPiece(p_.depth, kPanelDepth, 4)) {}

  void run() {
    prepareLeftFactor();
    const int width = loops_.mostVectors * loops_.lanes;
    for (int first = 0; first < p_.columns; first += width) {
      multiplyColumns(first, std::min(width, p_.columns - first));
    }
  }

 private:
  void prepareLeftFactor() {
    for (int i = 0, top = 0; top < p_.depth; ++i, top += panelDepth_) {
      const int depth = std::min(panelDepth_, p_.depth - top);
      a_[i] = p_.a.from(0, top).stored;
      if (p_.a.isTransposed) {
        a_[i] = {space_.a[i], kPanelDepth};
        copyMatrix({a_[i]}, p_.a.from(0, top), p_.rows, depth, false);
      }
      if (method_.skipsAnyZeros()) loops_.markNonZeros(space_.nonZeros[i], a_[i], p_.rows, depth);
    }
  }

  // The sums are kept aside, where they are compact, from the first panel until the last.
  void multiplyColumns(int first, int width) {
    const int vectors = unitsIn(width, loops_.lanes);
    const HostMatrix c = p_.c.from(0, first);
    const HostRows sums{space_.sums, int64_t{vectors} * loops_.lanes};
    const bool endsInPlace = !c.isTransposed && width == sums.stride;
    const bool fetchesAhead = p_.rows > kFewRows && int64_t{p_.columns} * p_.depth > kCachedFloats;
    PanelWork work{};
    work.from = p_.adds && !c.isTransposed ? c.stored : HostRows{zeros, 0};
    work.rows = p_.rows;
    work.vectors = vectors;
    for (int i = 0, top = 0; top < p_.depth; ++i, top += panelDepth_) {
      work.depth = std::min(panelDepth_, p_.depth - top);
      const bool isLast = top + work.depth == p_.depth;
      work.to = isLast && endsInPlace ? c.stored : sums;
      work.a = a_[i];
      work.b = panelOf(p_.b.from(top, first), work.depth, width, sums.stride);
      work.nonZeros = method_.skipsZeros(vectors) ? space_.nonZeros[i] : nullptr;
      const bool wraps = isLast && first + width < p_.columns;
      work.ahead =
          (wraps ? p_.b.from(0, first + width) : p_.b.from(top + work.depth, first)).stored;
      work.aheadRows = p_.b.isTransposed ? width : panelDepth_;
      work.aheadColumns = p_.b.isTransposed ? panelDepth_ : width;
      if (!fetchesAhead) work.aheadRows = 0;
      loops_.multiply(work);
      work.from = sums;
    }
    if (!endsInPlace) copyMatrix(c, {sums}, p_.rows, width, p_.adds && c.isTransposed);
  }

  HostRows panelOf(HostMatrix b, int depth, int width, int64_t stride) {
    const bool isCompact = b.stored.stride <= kMostPanelWidth;
    const bool crowdsCacheSets = b.stored.stride % 128 == 0;
    const bool isUsedLittle = p_.rows <= (crowdsCacheSets ? kTileRows : kFewRows);
    if (!b.isTransposed && (isCompact || isUsedLittle)) return b.stored;
    const HostRows panel{space_.panel, stride};
    copyMatrix({panel}, b, depth, b.isTransposed ? width : static_cast<int>(stride), false);
    return panel;
  }

  // Up to this many rows, the processor's own fetching of b is as good as any.
  static constexpr int kFewRows = 64;
  static constexpr int kCachedFloats = 1 << 15;

  const HostProduct& p_;
  const Method& method_;
  const ProductLoops& loops_;
  int panelDepth_;
  Workspace& space_ = ownWorkspace();
  HostRows a_[kBlockPanels];
};

// OpenBLAS lays both factors out anew and clears the result first. Where that is well spread, it is
// a few percent faster than our loops without any zeros to skip. Ours hide the wait for operands
// that another core has written, which decides for thin or shallow products.
bool suitsLibrary(const HostProduct& p) {
  constexpr int kLeastDepth = 256, kLeastRows = 256, kLeastColumns = 128, kLeastSideOfGradient = 64;
  return p.depth >= kLeastDepth &&
         (p.a.isTransposed ? std::min(p.rows, p.columns) >= kLeastSideOfGradient
                           : p.rows >= kLeastRows && p.columns >= kLeastColumns);
}

void runInLibrary(const HostProduct& p) {
  const auto form = [](const HostMatrix& m) { return m.isTransposed ? CblasTrans : CblasNoTrans; };
  const auto stride = [](const HostMatrix& m) { return static_cast<int>(m.stored.stride); };
  cblas_sgemm(CblasRowMajor, form(p.a), form(p.b), p.rows, p.columns, p.depth, 1, p.a.stored.data,
              stride(p.a), p.b.stored.data, stride(p.b), p.adds ? 1 : 0, p.c.stored.data,
              stride(p.c));
}

void runInBlocks(const Method& method, const ProductLoops& loops) {
  const HostProduct& whole = method.product();
  HostProduct block = whole;
  for (int row = 0; row < whole.rows; row += block.rows) {
    block.rows = nextPiece(whole.rows - row, kBlockRows, 2 * kTileRows);
    block.c = whole.c.from(row, 0);
    for (int top = 0; top < whole.depth; top += block.depth) {
      block.depth = nextPiece(whole.depth - top, kBlockDepth, kPanelDepth);
      block.a = whole.a.from(row, top);
      block.b = whole.b.from(top, 0);
      block.adds = whole.adds || top > 0;
      Block(block, method, loops).run();
    }
  }
}

}  // namespace

void HostProduct::run() const {
  if (rows == 0 || columns == 0) return;
  if (depth == 0) {
    for (int row = 0; row < rows && !adds; ++row) {
      std::fill_n(c.from(row, 0).stored.data, columns, 0.0F);
    }
    return;
  }
  const ProductLoops& loops = productLoops();
  Method best(*this, loops);
  if (a.isTransposed && !b.isTransposed) {
    // A weight gradient's transpose has the same form, and `b` may be the sparser or narrower.
    const Method other({c.transposed(), b.transposed(), a.transposed(), columns, rows, depth, adds},
                       loops);
    if (other.totalCost() < best.totalCost()) best = other;
  }
  if (!best.skipsAnyZeros() && suitsLibrary(*this)) return runInLibrary(*this);
  runInBlocks(best, loops);
}

void copyMatrix(HostMatrix to, HostMatrix from, int rows, int columns, bool adds) {
  const ProductLoops& loops = productLoops();
  if (from.isTransposed) std::swap(rows, columns);
  (to.isTransposed || from.isTransposed ? loops.transpose : loops.copy)[adds ? 1 : 0](
      to.stored, from.stored, rows, columns);
}

}  // namespace math
