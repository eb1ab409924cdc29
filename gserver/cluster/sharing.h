#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "gserver/cluster/gradient_sums.h"
#include "gserver/cluster/sharded_tables.h"
#include "math/thread_pool.h"

namespace gserver {

// What a network does besides when several ranks each take a share of every batch. Each call after
// the declarations is collective.
class Sharing {
 public:
  // What all ranks hold of a slot.
  struct WholeSlot {
    int slot;
    Extent rows;
    Table starts;  // on the host: each rank's first row, then their number
    Table ids;     // on the host; optional
  };

  // Make it before the layers, and close it after them.
  explicit Sharing(NetworkParts& network);
  void close();

  math::Communicator& ranks() const { return ranks_; }
  ShardedTables& tables() { return tables_; }
  // It is filled in before the layers plan.
  void add(const WholeSlot& whole) { wholeSlots_.push_back(whole); }
  // A table with each row's number in the whole batch, or in the whole step of a top-level loop.
  Table addRowNumbers(Schema& schema, Extent rows);

  // Assembles this rank's shares of the latest draw, and plans them with the help of `plan`.
  void planWindow(std::span<BatchPlan> window, const DataProvider& provider, math::ThreadPool& pool,
                  const std::function<void(int)>& plan);
  // For an exchange.
  const BatchPlan& planOf(int run) const { return window_[run]; }
  // Every rank's message. Valid until the next call.
  const std::vector<Message>& tellAll(const Message& message);

  // After the backward pass: leaves each parameter and shard the gradient of the whole batch.
  void recordGradients(Step& step);
  void logTraffic();

 private:
  struct Numbering {
    std::optional<LoopId> loop;
    Extent rows;
    Table numbers;

    std::span<BatchPlan> steps(BatchPlan& plan) const {
      return loop ? plan.steps(*loop) : std::span(&plan, 1);
    }
  };

  void shareSlots();
  void shareCounts();
  void numberRows(const Numbering& numbering, BatchPlan& plan,
                  const std::vector<std::span<const int32_t>>& counts) const;

  NetworkParts& network_;
  math::Communicator& ranks_;
  std::span<BatchPlan> window_;
  ShardedTables tables_;
  GradientSums sums_;
  std::vector<WholeSlot> wholeSlots_;
  std::vector<Numbering> numberings_;
  Message message_;
  std::vector<Message> sent_, received_;
  int64_t batches_ = 0;
  int64_t otherBytesSent_ = 0;
};

}  // namespace gserver
