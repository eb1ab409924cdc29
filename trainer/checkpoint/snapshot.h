#pragma once

#include <memory>
#include <span>

#include "gserver/parameters/stored_array.h"
#include "math/thread_pool.h"

namespace trainer {

// Copies of arrays in host memory, which any thread may read while training goes on.
class Snapshot {
 public:
  // Copies the arrays, which must be local, and makes each stand for its copy. If memory has no
  // room to spare, it changes nothing and returns null.
  static std::unique_ptr<Snapshot> take(std::span<gserver::StoredArray* const> arrays,
                                        math::ThreadPool& pool);

 private:
  std::unique_ptr<math::Device> host_;
  std::unique_ptr<math::Buffer> memory_;
};

}  // namespace trainer
