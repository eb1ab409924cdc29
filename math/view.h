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

  explicit operator bool() const { return buffer != nullptr; }
  bool isContiguous() const { return stride == columns || rows <= 1; }

  View columnRange(int64_t first, int64_t count) const {
    return {buffer, offset + first, rows, count, stride, live};
  }
  View rowRange(int64_t first, int64_t count) const {
    return {buffer, offset + first * stride, count, columns, stride};
  }
  // The first rows of this view, as many as `other` has, and as many of them live.
  View withRowsOf(const View& other) const {
    return {buffer, offset, other.rows, columns, stride, other.live};
  }
};

// Sparse rows in CSR form. Row r is the entries starts[r] to starts[r + 1] - 1; it has
// starts.rows rows, and `starts` holds one element more. Padding rows must be empty.
struct SparseView {
  View starts;
  View indices;  // one column number for each entry
  View values;   // absent if every value is 1
};

}  // namespace math
