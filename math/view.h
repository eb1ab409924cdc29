#pragma once

#include <cstddef>
#include <cstdint>

namespace math {

// Memory on a device. `handle` is an address on the CPU and under CUDA, and a cl_mem under OpenCL.
class Buffer {
 public:
  Buffer() = default;
  virtual ~Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  virtual void* handle() const = 0;
};

// Every element is a float32 or an int32.
inline constexpr int64_t kElementBytes = 4;

// One int32 in device memory, read when a program runs and not when it is recorded.
struct LiveCount {
  const Buffer* buffer = nullptr;
  int64_t offset = 0;
  bool isComputed = false;  // a kernel of the same program writes it

  bool operator==(const LiveCount&) const = default;
};

// Row-major elements in a buffer that something else owns:
//   element(row, column) = buffer[offset + row * stride + column]
// If `live` is set, only that many rows hold data, and the rest of `rows` is padding.
struct View {
  const Buffer* buffer = nullptr;
  int64_t offset = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stride = 0;
  LiveCount live = {};

  bool operator==(const View&) const = default;
  explicit operator bool() const { return buffer != nullptr; }
  bool isContiguous() const { return stride == columns || rows <= 1; }

  View columnRange(int64_t first, int64_t count) const {
    return {buffer, offset + first, rows, count, stride, live};
  }
  View rowRange(int64_t first, int64_t count) const {
    return {buffer, offset + first * stride, count, columns, stride};
  }
  // The live count as a 1 x 1 view, which is absent if all rows are live.
  View liveCount() const { return {live.buffer, live.offset, 1, 1, 1}; }
};

// Sparse rows in CSR form: row r is the entries from starts[r] to starts[r + 1] - 1.
// The product that uses them says how many rows are live; the rest of each array is never read.
struct SparseView {
  View starts;
  View indices;  // each entry's column; if absent, entry k is in column k
  View values;   // each entry's value; if absent, 1
  int64_t entryCapacity = 0;

  int64_t rows() const { return starts.rows - 1; }
};

}  // namespace math
