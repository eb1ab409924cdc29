#pragma once

#include <cstdint>

namespace math {
class Communicator;
}

namespace gserver {

// How a table's rows are dealt to the ranks of a job: row r is row r / ranks of rank r % ranks.
// Dealing in turn spreads the popular rows, which vocabularies number first. All shards have
// equally many rows, so the last of a shard may be unused.
struct Sharding {
  math::Communicator* ranks = nullptr;  // null if the table is not sharded
  int64_t wholeRows = 0;

  explicit operator bool() const { return ranks != nullptr; }
};

}  // namespace gserver
