#include <algorithm>

#include "math/cpu/cpu_task.h"
#include "math/cpu/kernel_loops.h"

namespace math {
namespace {

constexpr int64_t kCacheLineFloats = 16;

class KernelTask final : public CpuTask {
 public:
  explicit KernelTask(const KernelCall& call)
      : call_(call),
        bound_(bindAddresses(call)),
        shape_(kernelShape(call.kernel)),
        loop_(kernelLoop(call.kernel, bound_.columns == 1 || shape_ == KernelShape::kEntries)) {}

  // Counts each operand's traffic, as far as the launch can reach it.
  double nanoseconds() const override {
    constexpr double kPerRow = 4;
    constexpr double kPerElement = 0.12;
    constexpr double kPerEntry = 2;
    constexpr int64_t kMostRowsReadForOne = 32;
    const View& domain = call_.domain;
    if (shape_ == KernelShape::kEntries) {
      return kPerEntry * static_cast<double>(domain.rows * domain.columns);
    }
    int64_t elements = 0;
    for (const auto& [view, access] : call_.operands) {
      elements += std::min(view.rows, domain.rows * kMostRowsReadForOne) * view.columns;
    }
    return kPerRow * static_cast<double>(domain.rows) + kPerElement * static_cast<double>(elements);
  }

  void run(const Addresses& addresses, int part, int parts) const override {
    BoundCall bound = bound_;
    for (size_t i = 0; i < call_.operands.size(); ++i) {
      const View& view = call_.operands[i].view;
      if (view.buffer != addresses.feedBuffer) continue;
      bound.operands[i].data = addresses.of<float>(view.buffer, view.offset);
    }
    const int64_t live = addresses.liveRows(call_.domain);
    Span rows{0, live};
    Span columns{0, bound.columns};
    if (live < parts && shape_ == KernelShape::kElements) {
      columns = partOf(bound.columns, part, parts, kCacheLineFloats);
    } else {
      rows = partOf(live, part, parts, 1);
    }
    if (columns.begin == columns.end) return;
    loop_(bound,
          {static_cast<int>(rows.begin), static_cast<int>(rows.end),
           static_cast<int>(columns.begin), static_cast<int>(columns.end), static_cast<int>(live)});
  }

 private:
  KernelCall call_;
  BoundCall bound_;
  KernelShape shape_;
  KernelLoop loop_;
};

}  // namespace

std::unique_ptr<CpuTask> makeKernelTask(const KernelCall& call) {
  return std::make_unique<KernelTask>(call);
}

}  // namespace math
