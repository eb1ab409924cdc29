#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "math/device.h"

namespace math {

// Owns a zero-filled, row-major matrix on a device. Operations take its view.
class Matrix {
 public:
  // A CpuMatrix or a GpuMatrix, as the device requires.
  static std::unique_ptr<Matrix> create(Device& device, int64_t rows, int64_t columns);

  virtual ~Matrix() = default;
  Matrix(const Matrix&) = delete;
  Matrix& operator=(const Matrix&) = delete;

  const View& view() const { return view_; }

  // Whole rows as host memory, once all enqueued work is done. Valid until the next call.
  virtual std::span<const float> hostRows(int64_t first, int64_t count) = 0;

 protected:
  Matrix(Device& device, int64_t rows, int64_t columns);

 private:
  std::unique_ptr<Buffer> buffer_;
  View view_;
};

// Its elements are host memory already.
class CpuMatrix final : public Matrix {
 public:
  CpuMatrix(Device& device, int64_t rows, int64_t columns) : Matrix(device, rows, columns) {}
  std::span<const float> hostRows(int64_t first, int64_t count) override;
};

// Its elements reach the host by a copy.
class GpuMatrix final : public Matrix {
 public:
  GpuMatrix(Device& device, int64_t rows, int64_t columns)
      : Matrix(device, rows, columns), device_(device) {}
  std::span<const float> hostRows(int64_t first, int64_t count) override;

 private:
  Device& device_;
  std::vector<float> copy_;
};

// Throws a MachineError with both figures unless the device has room for `bytes` more.
void requireMemory(const Device& device, double bytes, std::string_view purpose);

}  // namespace math
