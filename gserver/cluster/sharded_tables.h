#pragma once

#include <span>
#include <vector>

#include "gserver/cluster/message.h"
#include "gserver/cluster/row_exchange.h"
#include "gserver/network_parts.h"

namespace gserver {

// One network's use of the tables that are divided among the ranks. For each batch a rank fetches
// the distinct rows that its share names, and its layers see those as the table, by renumbered ids.
// The rows' gradients go back to their owners, each of which trains its shard like any table.
class ShardedTables {
 public:
  // `window` is to hold the plans of the batches that are running.
  ShardedTables(NetworkParts& network, const std::span<BatchPlan>& window);

  // `schema` is the network's or a loop's. Returns the table of the renumbered ids.
  Table addRead(Schema& schema, Parameter& table, const HostEntries& entries);
  // Call once the network is declared.
  void close();
  // The uses of this rank's shards by all ranks.
  const RowGradients& shardGradients() const { return shardGradients_; }

  // In this order, once the layers have planned. Several threads may call the first and the last.
  void planFetching(BatchPlan& plan) const;
  void exchangeRequests();
  void planServing(BatchPlan& plan) const;

  // Before the forward pass, and after the backward pass.
  void recordFetching(Step& step);
  void recordReturning(Step& step);

  int64_t rowsFetched() const { return rowsFetched_; }  // this rank's own included
  int64_t idBytesSent() const { return idBytesSent_; }
  int64_t rowBytesSent() const { return exchange_.bytesSent(); }

 private:
  struct Read {
    std::vector<LoopId> loops;  // that hold it, outermost first
    Table ids;
    Table renumbered;
  };
  struct Use {
    Parameter* table;
    std::vector<Read> reads = {};
    RowsByRank fetched = {};
    Table fetchedIds = Table::kNone;  // within their shards
    RowsByRank served = {};
    Table servedIds = Table::kNone;
    const RowGradient* gradient = nullptr;  // null unless it is trained
    RowUse* shardUse = nullptr;
  };

  void renumber(const Use& use, BatchPlan& plan) const;
  void recordMove(Step& step, const RowBundle& from, const RowBundle& to);

  NetworkParts& network_;
  math::Communicator& ranks_;
  const std::span<BatchPlan>& window_;
  std::vector<Use> sharded_;
  std::vector<Use> replicated_;  // their ids stay as they are
  RowGradients shardGradients_;
  RowExchange exchange_;
  std::vector<Message> sent_, received_;
  int64_t rowsFetched_ = 0;
  int64_t idBytesSent_ = 0;
};

// The loops around a body's schema, outermost first.
std::vector<LoopId> loopsAround(const Schema& schema);

}  // namespace gserver
