#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "math/device.h"
#include "math/operation.h"

namespace math {

// Finds a run's memory. The feed is read where it was staged, not copied.
struct Addresses {
  const Buffer* feedBuffer = nullptr;
  std::byte* stagedFeed = nullptr;

  template <class T>
  T* of(const Buffer* buffer, int64_t offset) const {
    if (buffer == nullptr) return nullptr;
    return static_cast<T*>(buffer == feedBuffer ? stagedFeed : buffer->handle()) + offset;
  }
  int64_t liveRows(const View& view) const {
    return view.live.buffer != nullptr ? *of<int32_t>(view.live.buffer, view.live.offset)
                                       : view.rows;
  }
};

// A chain that can be run in independent parts. Padding rows are never touched.
class CpuTask {
 public:
  virtual ~CpuTask() = default;
  // A rough time on one core, for dividing work.
  virtual double nanoseconds() const = 0;
  // Says how many parts there will be. It may return a task that must follow them all.
  virtual std::unique_ptr<CpuTask> divideInto(int /*parts*/) { return nullptr; }
  virtual void run(const Addresses& addresses, int part, int parts) = 0;
};

std::unique_ptr<CpuTask> makeKernelTask(const Chain& chain);
std::unique_ptr<CpuTask> makeProductTask(const DenseProduct& product);

struct Span {
  int64_t begin;
  int64_t end;

  int size() const { return static_cast<int>(end - begin); }
};

// Part `part` of [0, count), cut at multiples of `unit`.
inline Span partOf(int64_t count, int part, int parts, int64_t unit) {
  const int64_t units = (count + unit - 1) / unit;
  const auto edge = [&](int index) { return std::min(count, units * index / parts * unit); };
  return {edge(part), edge(part + 1)};
}

}  // namespace math
