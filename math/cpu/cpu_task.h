#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "math/cpu/host_product.h"
#include "math/device.h"
#include "math/operation.h"

namespace math {

// Finds a run's memory. The feed is read where it was staged, not copied.
struct Addresses {
  const Buffer* feedBuffer = nullptr;
  std::byte* stagedFeed = nullptr;
  const Addresses* outer = nullptr;  // in a loop, those of the program around it

  // Null unless the buffer is a feed.
  std::byte* staged(const Buffer* buffer) const {
    const Addresses* level = this;
    while (level != nullptr && level->feedBuffer != buffer) level = level->outer;
    return level != nullptr ? level->stagedFeed : nullptr;
  }

  template <class T>
  T* of(const Buffer* buffer, int64_t offset) const {
    if (buffer == nullptr) return nullptr;
    void* feed = staged(buffer);
    return static_cast<T*>(feed != nullptr ? feed : buffer->handle()) + offset;
  }
  HostMatrix matrix(const View& view, bool isTransposed = false) const {
    return {{of<float>(view.buffer, view.offset), view.stride}, isTransposed};
  }
  int64_t liveRows(const View& view) const {
    return view.live.buffer != nullptr ? *of<int32_t>(view.live.buffer, view.live.offset)
                                       : view.rows;
  }
};

struct Span {
  int64_t begin;
  int64_t end;

  int size() const { return static_cast<int>(end - begin); }
};

// A chain that can be run in independent parts. Padding rows are never touched.
class CpuTask {
 public:
  virtual ~CpuTask() = default;
  // A rough time on one core, for dividing work.
  virtual double nanoseconds() const = 0;
  // The rows with whose live count that time shrinks, if any.
  virtual View batchRows() const { return {}; }
  // Says how many parts there will be. It may return a task that must follow them all.
  virtual std::unique_ptr<CpuTask> divideInto(int /*parts*/) { return nullptr; }
  virtual void run(const Addresses& addresses, int part, int parts) = 0;
};

// A task whose rows are independent.
class RowTask : public CpuTask {
 public:
  // `rows` are some of the `live` ones.
  virtual void runRows(const Addresses& addresses, Span rows, int64_t live) = 0;
};

// For anything but a loop.
std::unique_ptr<CpuTask> makeTask(const Chain& chain);
std::unique_ptr<RowTask> makeKernelTask(const Chain& chain);
std::unique_ptr<CpuTask> makeProductTask(const DenseProduct& product);
double nanosecondsOf(const DenseProduct& product);

// Part `part` of [0, count), cut at multiples of `unit`.
inline Span partOf(int64_t count, int part, int parts, int64_t unit) {
  const int64_t units = (count + unit - 1) / unit;
  const auto edge = [&](int index) { return std::min(count, units * index / parts * unit); };
  return {edge(part), edge(part + 1)};
}

}  // namespace math
