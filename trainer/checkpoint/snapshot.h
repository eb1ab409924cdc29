#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "gserver/parameters/stored_array.h"
#include "math/cluster/communicator.h"
#include "math/thread_pool.h"

namespace trainer {

// Makes copies of arrays in host memory, which any thread may read while training goes on.
class Snapshots {
 public:
  // All ranks must make theirs together.
  Snapshots(math::ThreadPool& pool, math::Communicator& ranks);

  // Copies the arrays, and makes each stand for its copy for as long as the result lives. Sharded
  // ones are gathered whole, in turn. If memory has no room to spare, it does nothing and returns
  // null.
  std::shared_ptr<math::Buffer> take(std::span<gserver::StoredArray* const> arrays);

 private:
  std::shared_ptr<math::Buffer> borrow(int64_t bytes);

  math::ThreadPool& pool_;
  const int processesOnMachine_;
  const std::unique_ptr<math::Device> host_;
  std::mutex mutex_;
  // Fresh pages cost more than the copy does, so these are kept, by size, for the next save. The
  // kernel takes them back if it runs short.
  std::map<int64_t, std::unique_ptr<math::Buffer>> spare_;
};

}  // namespace trainer
