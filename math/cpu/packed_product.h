#pragma once

#include <memory>

#include "math/cpu/cpu_task.h"

namespace math {

// c = a * op(b) for many `a` and one b. OpenBLAS would lay b out anew in each call, which takes as
// long as multiplying a few dozen rows. A row's result does not depend on how rows are divided.
class PackedProduct final : public RowTask {
 public:
  explicit PackedProduct(const DenseProduct& product);
  ~PackedProduct() override;

  // All parts must be packed before a run, and again whenever b has changed.
  void pack(const Addresses& addresses, int part, int parts);

  double nanoseconds() const override;
  void run(const Addresses& addresses, int part, int parts) override;
  void runRows(const Addresses& addresses, Span rows, int64_t live) override;

 private:
  struct Panels;

  void multiply(const Addresses& addresses, Span rows, Span panels) const;

  DenseProduct product_;
  std::unique_ptr<Panels> panels_;
};

}  // namespace math
