#include <cblas.h>

#include "math/cpu/cpu_task.h"

namespace math {
namespace {

// Each part is a single-threaded product of its own rows or columns of the result.
class ProductTask final : public CpuTask {
 public:
  explicit ProductTask(const DenseProduct& product) : product_(product) {}

  double nanoseconds() const override {
    constexpr double kPerCall = 300;
    constexpr double kPerMultiplyAdd = 0.03;
    const View& c = product_.c.view;
    return kPerCall + kPerMultiplyAdd * static_cast<double>(c.rows * c.columns * product_.depth());
  }

  void run(const Addresses& addresses, int part, int parts) const override {
    const auto& [target, a, b, transposeA, transposeB] = product_;
    const View& c = target.view;
    const int64_t depth = transposeA ? addresses.liveRows(a) : a.columns;
    Span rows{0, addresses.liveRows(c)};
    Span columns{0, c.columns};
    // Every part packs the factor that is not divided, so divide the larger one. Rows of a batch
    // are favoured, since they are in this core's cache.
    if (rows.end * (transposeA ? 1 : 4) >= columns.end) {
      rows = partOf(rows.end, part, parts, transposeA ? 4 : 1);
    } else {
      columns = partOf(columns.end, part, parts, 16);
    }
    if (rows.begin == rows.end || columns.begin == columns.end) return;
    const int64_t aOffset = a.offset + rows.begin * (transposeA ? 1 : a.stride);
    const int64_t bOffset = b.offset + columns.begin * (transposeB ? b.stride : 1);
    const int64_t cOffset = c.offset + rows.begin * c.stride + columns.begin;
    cblas_sgemm(CblasRowMajor, transposeA ? CblasTrans : CblasNoTrans,
                transposeB ? CblasTrans : CblasNoTrans, static_cast<int>(rows.end - rows.begin),
                static_cast<int>(columns.end - columns.begin), static_cast<int>(depth), 1,
                addresses.of<float>(a.buffer, aOffset), static_cast<int>(a.stride),
                addresses.of<float>(b.buffer, bOffset), static_cast<int>(b.stride),
                target.access == Access::kAdd ? 1 : 0, addresses.of<float>(c.buffer, cOffset),
                static_cast<int>(c.stride));
  }

 private:
  DenseProduct product_;
};

}  // namespace

std::unique_ptr<CpuTask> makeProductTask(const DenseProduct& product) {
  return std::make_unique<ProductTask>(product);
}

}  // namespace math
