#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "math/device.h"

namespace gserver {

// A matrix on a device, seen as one flat run of 32-bit elements. Copying a piece at a time lets
// a table be loaded and saved without a second copy in memory.
class StoredArray {
 public:
  StoredArray(math::Device& device, math::View view) : device_(&device), view_(view) {}

  int64_t size() const { return view_.rows * view_.columns; }
  void read(int64_t first, std::span<float> values) const;
  void write(int64_t first, std::span<const float> values) const;

 private:
  math::Device* device_;
  math::View view_;
};

// Part of what training needs, besides the saved values, to go on exactly as it would have.
// Treat the elements as opaque bits.
struct StateArray {
  std::string parameter;
  std::string role;  // such as "velocity"
  StoredArray array;
};

}  // namespace gserver
