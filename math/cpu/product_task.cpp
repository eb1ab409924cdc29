#include <vector>

#include "math/cpu/cpu_task.h"

namespace math {
namespace {

// Each part is a single-threaded product of its own rectangle of the result, or of its own rows of
// the batch.
class ProductTask final : public CpuTask {
 public:
  explicit ProductTask(const DenseProduct& product) : product_(product) {}

  double nanoseconds() const override { return nanosecondsOf(product_); }
  View batchRows() const override { return product_.transposeA ? product_.a : product_.c.view; }

  // A weight gradient sums over the batch. If it is smaller than its factors, each part sums the
  // rows that are in its own cache, and only the partial sums pass between cores.
  std::unique_ptr<CpuTask> divideInto(int parts) override {
    constexpr int64_t kSpareVector = 16;  // see HostRows
    const View& c = product_.c.view;
    const bool sumsOverBatch = product_.transposeA && !product_.transposeB;
    if (!sumsOverBatch || parts == 1 ||
        parts * c.rows * c.columns > product_.depth() * (c.rows + c.columns)) {
      return nullptr;
    }
    partials_.assign(parts - 1, std::vector<float>(c.rows * c.columns + kSpareVector));
    return std::make_unique<PartialSums>(*this);
  }

  void run(const Addresses& addresses, int part, int parts) override {
    const auto& [target, a, b, transposeA, transposeB] = product_;
    const View& c = target.view;
    Span rows{0, addresses.liveRows(c)};
    Span columns{0, c.columns};
    Span depth{0, transposeA ? addresses.liveRows(a) : a.columns};
    if (!partials_.empty()) {
      depth = partOf(depth.end, part, parts, 1);
    } else {
      const int across = columnParts(rows.end, parts);
      rows = partOf(rows.end, part / across, parts / across, transposeA ? 4 : 1);
      columns = partOf(columns.end, part % across, across, 16);
    }
    const bool isPartial = !partials_.empty() && part > 0;
    HostProduct{isPartial ? partial(part - 1) : addresses.matrix(c).from(rows.begin, columns.begin),
                addresses.matrix(a, transposeA).from(rows.begin, depth.begin),
                addresses.matrix(b, transposeB).from(depth.begin, columns.begin),
                rows.size(),
                columns.size(),
                depth.size(),
                target.access == Access::kAdd && !isPartial}
        .run();
  }

 private:
  class PartialSums final : public CpuTask {
   public:
    explicit PartialSums(ProductTask& owner) : owner_(owner), c_(owner.product_.c.view) {}

    double nanoseconds() const override {
      constexpr double kPerElement = 0.25;
      return kPerElement * static_cast<double>(c_.rows * c_.columns * std::ssize(owner_.partials_));
    }

    void run(const Addresses& addresses, int part, int parts) override {
      const Span rows = partOf(c_.rows, part, parts, 1);
      for (size_t i = 0; i < owner_.partials_.size(); ++i) {
        copyMatrix(addresses.matrix(c_).from(rows.begin, 0), owner_.partial(i).from(rows.begin, 0),
                   rows.size(), static_cast<int>(c_.columns), true);
      }
    }

   private:
    ProductTask& owner_;
    View c_;
  };

  HostMatrix partial(size_t index) { return {{partials_[index].data(), product_.c.view.columns}}; }

  // The grid in which a part reads least of the factors. Dividing a batch's rows is favoured, since
  // then they are in this core's cache.
  int columnParts(int64_t rows, int parts) const {
    const int64_t rowWeight = product_.transposeA ? 1 : 4;
    const auto traffic = [&](int across) {
      return rowWeight * rows * across + product_.c.view.columns * (parts / across);
    };
    int best = 1;
    for (int across = 2; across <= parts; ++across) {
      if (parts % across == 0 && traffic(across) < traffic(best)) best = across;
    }
    return best;
  }

  DenseProduct product_;
  std::vector<std::vector<float>> partials_;  // of the parts after the first
};

}  // namespace

double nanosecondsOf(const DenseProduct& product) {
  constexpr double kPerCall = 100;
  constexpr double kPerMultiplyAdd = 0.025;
  constexpr int64_t kRowsToReadWeights = 2;
  const View& c = product.c.view;
  return kPerCall + kPerMultiplyAdd * static_cast<double>((c.rows + kRowsToReadWeights) *
                                                          c.columns * product.depth());
}

std::unique_ptr<CpuTask> makeProductTask(const DenseProduct& product) {
  return std::make_unique<ProductTask>(product);
}

}  // namespace math
