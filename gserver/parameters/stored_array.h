#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "gserver/parameters/sharding.h"
#include "math/device.h"

namespace gserver {

// Is given the values from number `first` on, and may overwrite them.
using PieceVisitor = std::function<void(int64_t first, std::span<float> piece)>;

// Goes over `count` values in pieces of at most 1 MiB, with one buffer, which starts as zeros.
void forEachPiece(int64_t count, const PieceVisitor& visit);

// A matrix on a device, seen as one flat run of 32-bit elements. Copying a piece at a time lets
// a table be loaded and saved without a second copy in memory.
class StoredArray {
 public:
  StoredArray(math::Device& device, math::View view, Sharding sharding = {})
      : device_(&device), view_(view), sharding_(sharding) {}

  // If not, it stands for a whole sharded table, of which `view` is this rank's shard.
  bool isLocal() const { return !sharding_; }
  math::Device& device() const { return *device_; }
  const math::View& view() const { return view_; }

  int64_t size() const { return (isLocal() ? view_.rows : sharding_.wholeRows) * view_.columns; }
  // Unless it is local, all ranks must ask for the same piece, and all get it.
  void read(int64_t first, std::span<float> values) const;
  // Each rank keeps the elements that it `holds`. No rank waits for another.
  void write(int64_t first, std::span<const float> values) const;
  bool holds(int64_t element) const;
  // The elements that this rank holds, as a local array.
  StoredArray held() const;

  // Reads the pieces in order. Unless it is local, all ranks must call it.
  void forEachPiece(const PieceVisitor& visit) const;
  // The same, but a sharded table's pieces go to the first rank alone; the others never `visit`.
  void gatherPieces(const PieceVisitor& visit) const;

 private:
  // Those of the elements from `first` on that this rank holds.
  std::vector<float> readOwn(int64_t first, int64_t count) const;

  math::Device* device_;
  math::View view_;
  Sharding sharding_;
};

// Part of what training needs, besides the saved values, to go on exactly as it would have.
// Treat the elements as opaque bits.
struct StateArray {
  std::string parameter;
  std::string role;  // such as "velocity"
  StoredArray array;
};

}  // namespace gserver
