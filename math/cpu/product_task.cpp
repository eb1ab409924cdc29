#include <cblas.h>

#include <deque>
#include <vector>

#include "math/cpu/packed_product.h"

namespace math {
namespace {

// Each part is a single-threaded product of its own rows or columns of the result, or of its own
// rows of the batch.
class ProductTask final : public CpuTask {
 public:
  explicit ProductTask(const DenseProduct& product) : product_(product) {}

  double nanoseconds() const override {
    constexpr double kPerCall = 300;
    constexpr double kPerMultiplyAdd = 0.03;
    const View& c = product_.c.view;
    return kPerCall + kPerMultiplyAdd * static_cast<double>(c.rows * c.columns * product_.depth());
  }

  // A weight gradient sums over the batch. If it is smaller than its factors, each part sums the
  // rows that are in its own cache, and only the partial sums pass between cores.
  std::unique_ptr<CpuTask> divideInto(int parts) override {
    const View& c = product_.c.view;
    const bool sumsOverBatch = product_.transposeA && !product_.transposeB;
    if (!sumsOverBatch || parts == 1 ||
        parts * c.rows * c.columns > product_.depth() * (c.rows + c.columns)) {
      return nullptr;
    }
    partials_.assign(parts - 1, std::vector<float>(c.rows * c.columns));
    return std::make_unique<PartialSums>(*this);
  }

  void run(const Addresses& addresses, int part, int parts) override {
    const auto& [target, a, b, transposeA, transposeB] = product_;
    const View& c = target.view;
    Span rows{0, addresses.liveRows(c)};
    Span columns{0, c.columns};
    Span depth{0, transposeA ? addresses.liveRows(a) : a.columns};
    // Every part packs the factor that is not divided, so divide the larger one. Rows of a batch
    // are favoured, since they are in this core's cache.
    if (!partials_.empty()) {
      depth = partOf(depth.end, part, parts, 1);
    } else if (rows.end * (transposeA ? 1 : 4) >= columns.end) {
      rows = partOf(rows.end, part, parts, transposeA ? 4 : 1);
    } else {
      columns = partOf(columns.end, part, parts, 16);
    }
    if (rows.size() == 0 || columns.size() == 0) return;
    const auto at = [&](const View& view, bool transposed, int64_t row, int64_t column) {
      const int64_t place = transposed ? column * view.stride + row : row * view.stride + column;
      return addresses.of<float>(view.buffer, view.offset + place);
    };
    const bool isPartial = !partials_.empty() && part > 0;
    cblas_sgemm(CblasRowMajor, transposeA ? CblasTrans : CblasNoTrans,
                transposeB ? CblasTrans : CblasNoTrans, rows.size(), columns.size(), depth.size(),
                1, at(a, transposeA, rows.begin, depth.begin), static_cast<int>(a.stride),
                at(b, transposeB, depth.begin, columns.begin), static_cast<int>(b.stride),
                target.access == Access::kAdd && !isPartial ? 1 : 0,
                isPartial ? partials_[part - 1].data() : at(c, false, rows.begin, columns.begin),
                static_cast<int>(isPartial ? c.columns : c.stride));
  }

 private:
  class PartialSums final : public CpuTask {
   public:
    explicit PartialSums(const ProductTask& owner) : owner_(owner), c_(owner.product_.c.view) {}

    double nanoseconds() const override {
      constexpr double kPerElement = 0.25;
      return kPerElement * static_cast<double>(c_.rows * c_.columns * std::ssize(owner_.partials_));
    }

    void run(const Addresses& addresses, int part, int parts) override {
      const Span rows = partOf(c_.rows, part, parts, 1);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        float* sums = addresses.of<float>(c_.buffer, c_.offset + row * c_.stride);
        for (const std::vector<float>& partial : owner_.partials_) {
          cblas_saxpy(static_cast<int>(c_.columns), 1, &partial[row * c_.columns], 1, sums, 1);
        }
      }
    }

   private:
    const ProductTask& owner_;
    View c_;
  };

  DenseProduct product_;
  std::vector<std::vector<float>> partials_;  // of the parts after the first
};

// OpenBLAS zeroes a result before it adds to it, which for a wide product of little depth takes a
// quarter as long as the arithmetic. Here each part packs b, and writes its rows once.
class ShallowProductTask final : public CpuTask {
 public:
  static bool suits(const DenseProduct& product) {
    constexpr int64_t kMostDepth = 128, kLeastRows = 128, kLeastColumns = 256, kMostColumns = 1024;
    const View& c = product.c.view;
    return !product.transposeA && !product.transposeB && product.c.access == Access::kAssign &&
           product.depth() <= kMostDepth && c.rows >= kLeastRows && c.columns >= kLeastColumns &&
           c.columns <= kMostColumns;
  }

  explicit ShallowProductTask(const DenseProduct& product) : product_(product) {
    parts_.emplace_back(product);
  }

  double nanoseconds() const override { return parts_.front().nanoseconds(); }

  std::unique_ptr<CpuTask> divideInto(int parts) override {
    while (std::ssize(parts_) < parts) parts_.emplace_back(product_);
    return nullptr;
  }

  void run(const Addresses& addresses, int part, int parts) override {
    const int64_t live = addresses.liveRows(product_.c.view);
    parts_[part].pack(addresses, 0, 1);
    parts_[part].runRows(addresses, partOf(live, part, parts, 1), live);
  }

 private:
  DenseProduct product_;
  std::deque<PackedProduct> parts_;
};

}  // namespace

std::unique_ptr<CpuTask> makeProductTask(const DenseProduct& product) {
  if (ShallowProductTask::suits(product)) return std::make_unique<ShallowProductTask>(product);
  return std::make_unique<ProductTask>(product);
}

}  // namespace math
