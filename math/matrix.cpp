#include "math/matrix.h"

#include "math/error.h"
#include "math/operation.h"

namespace math {

std::unique_ptr<Matrix> Matrix::create(Device& device, int64_t rows, int64_t columns) {
  if (device.traits().isHost) return std::make_unique<CpuMatrix>(device, rows, columns);
  return std::make_unique<GpuMatrix>(device, rows, columns);
}

Matrix::Matrix(Device& device, int64_t rows, int64_t columns)
    : buffer_(device.allocate(rows * columns * kElementBytes)),
      view_{buffer_.get(), 0, rows, columns, columns} {}

std::span<const float> CpuMatrix::hostRows(int64_t first, int64_t count) {
  return {static_cast<const float*>(addressOf(view().buffer, first * view().stride)),
          static_cast<size_t>(count * view().columns)};
}

std::span<const float> GpuMatrix::hostRows(int64_t first, int64_t count) {
  copy_.resize(count * view().columns);
  device_.read(view().rowRange(first, count), copy_.data());
  return copy_;
}

void requireMemory(const Device& device, double bytes, std::string_view purpose) {
  const size_t available = device.availableBytes();
  if (bytes <= static_cast<double>(available)) return;
  throw MachineError("not enough memory for {}: {:.0f} bytes needed, {} available on {}", purpose,
                     bytes, available, device.traits().description);
}

}  // namespace math
