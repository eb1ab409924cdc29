#pragma once

#include <span>
#include <vector>

#include "gserver/step.h"
#include "math/cluster/communicator.h"

namespace gserver {

// Rows that are grouped by the rank to which they go, or from which they come.
struct RowsByRank {
  Extent count = Extent::kNone;
  Table starts = Table::kNone;  // on the host: each rank's first row, then their number
  int64_t columns = 0;
};

// Several such matrices in one run of a step's memory, so that one copy moves them all.
struct RowBundle {
  RowBundle(Step& step, std::vector<RowsByRank> rows);

  std::vector<RowsByRank> parts;
  std::vector<View> views;
  View all;
};

// Moves rows between the ranks, in one message to each whatever the number of matrices.
class RowExchange {
 public:
  explicit RowExchange(math::Communicator& ranks);

  // Each rank's rows of `from` become that rank's rows from this one in its `to`.
  void move(math::Device& device, const BatchPlan& plan, const RowBundle& from,
            const RowBundle& to);

  int64_t bytesSent() const { return bytesSent_; }

 private:
  math::Communicator& ranks_;
  std::vector<float> source_, destination_;  // copies of a GPU's bundles
  std::vector<std::vector<float>> sent_, received_;
  std::vector<math::Communicator::Bytes> messages_;
  std::vector<math::Communicator::Room> rooms_;
  int64_t bytesSent_ = 0;
};

}  // namespace gserver
