#pragma once

#include <memory>

#include "math/cpu/cpu_task.h"

namespace math {

// c = a * op(b) for many `a` and one b. Laying b out anew in each call would take as long as
// multiplying a dozen rows. A row's result does not depend on how rows are divided.
class PackedProduct final : public RowTask {
 public:
  explicit PackedProduct(const DenseProduct& product);

  // All parts must be packed before a run, and again whenever b has changed.
  void pack(const Addresses& addresses, int part, int parts);

  double nanoseconds() const override;
  void run(const Addresses& addresses, int part, int parts) override;
  void runRows(const Addresses& addresses, Span rows, int64_t live) override;

 private:
  // b is kept as strips of columns, each of them row-major.
  static constexpr int kStripWidth = kMostPanelWidth;
  struct alignas(64) StripRow {
    float values[kStripWidth];
  };

  HostMatrix strip(int64_t number) const;
  int widthOf(int64_t strip) const;
  void multiply(const Addresses& addresses, Span rows, Span strips) const;

  DenseProduct product_;
  int64_t stripCount_;
  std::unique_ptr<StripRow[]> strips_;
};

}  // namespace math
