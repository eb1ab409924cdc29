#include <algorithm>

#include "math/cpu/cpu_task.h"
#include "math/cpu/indexing_loops.h"
#include "math/cpu/plain_steps.h"
#include "math/cpu/transposing_loops.h"

namespace math {
namespace {

constexpr int64_t kCacheLineFloats = 16;

class PreparedCall {
 public:
  explicit PreparedCall(const KernelCall& call)
      : call_(call),
        bound_(bindAddresses(call)),
        shape_(kernelShape(call.kernel)),
        loop_(indexingLoop(bound_)) {
    const bool isScalar = bound_.columns == 1 || shape_ == KernelShape::kEntries;
    if (loop_ == nullptr) loop_ = transposingLoop(bound_);
    if (loop_ == nullptr) loop_ = loopForCall(bound_, isScalar);
  }

  const View& domain() const { return call_.domain; }
  // Dividing a short row costs more than it saves.
  bool dividesByColumns() const {
    constexpr int64_t kLeastColumns = 256;
    return shape_ == KernelShape::kElements && domain().columns >= kLeastColumns;
  }

  // Counts each operand's traffic, as far as the launch can reach it.
  double nanoseconds() const {
    constexpr double kPerRow = 4;
    constexpr double kPerElement = 0.12;
    constexpr double kPerEntry = 2;
    constexpr int64_t kMostRowsReadForOne = 32;
    const int64_t rows = domain().rows;
    if (shape_ == KernelShape::kEntries) {
      return kPerEntry * static_cast<double>(rows * domain().columns);
    }
    int64_t elements = 0;
    for (const Operand& operand : call_.operands) {
      elements += std::min(operand.view.rows, rows * kMostRowsReadForOne) * operand.view.columns;
    }
    return kPerRow * static_cast<double>(rows) + kPerElement * static_cast<double>(elements);
  }

  void run(const Addresses& addresses, Span rows, Span columns, int64_t live) const {
    if (columns.size() == 0) return;
    BoundCall bound = bound_;
    for (size_t i = 0; i < call_.operands.size(); ++i) {
      const View& view = call_.operands[i].view;
      if (std::byte* feed = addresses.staged(view.buffer)) {
        bound.operands[i].data = feed + view.offset * kElementBytes;
      }
    }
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

// Takes a few rows at a time through the whole chain, so that they stay in the nearest cache.
class KernelTask final : public RowTask {
 public:
  explicit KernelTask(const Chain& chain) {
    constexpr int64_t kTileFloats = 16384;
    constexpr int64_t kLeastTileRows = 8;
    int64_t columns = 0;
    for (const Operation& operation : chain) {
      columns += calls_.emplace_back(operation.asKernelCall()).domain().columns;
    }
    tileRows_ = chain.size() > 1 ? std::max(kLeastTileRows, kTileFloats / columns) : INT32_MAX;
  }

  double nanoseconds() const override {
    double total = 0;
    for (const PreparedCall& call : calls_) total += call.nanoseconds();
    return total;
  }

  View batchRows() const override { return calls_.front().domain(); }

  void run(const Addresses& addresses, int part, int parts) override {
    const PreparedCall& head = calls_.front();
    const int64_t live = addresses.liveRows(head.domain());
    if (live < parts && calls_.size() == 1 && head.dividesByColumns()) {
      head.run(addresses, {0, live}, partOf(head.domain().columns, part, parts, kCacheLineFloats),
               live);
      return;
    }
    runRows(addresses, partOf(live, part, parts, 1), live);
  }

  void runRows(const Addresses& addresses, Span rows, int64_t live) override {
    for (int64_t first = rows.begin; first < rows.end; first += tileRows_) {
      const Span tile{first, std::min(rows.end, first + tileRows_)};
      for (const PreparedCall& call : calls_) {
        call.run(addresses, tile, {0, call.domain().columns}, live);
      }
    }
  }

 private:
  std::vector<PreparedCall> calls_;
  int64_t tileRows_;
};

}  // namespace

std::unique_ptr<RowTask> makeKernelTask(const Chain& chain) {
  return std::make_unique<KernelTask>(chain);
}

}  // namespace math
