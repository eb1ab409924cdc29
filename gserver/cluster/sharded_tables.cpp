#include "gserver/cluster/sharded_tables.h"

#include <algorithm>
#include <numeric>

#include "gserver/engine/row_groups.h"
#include "math/exchange.h"

namespace gserver {
namespace {

// Calls visit(plan) for each time step within the loops, or just once outside any.
template <class Visit>
void forEachStep(BatchPlan& plan, std::span<const LoopId> loops, const Visit& visit) {
  if (loops.empty()) return visit(plan);
  for (BatchPlan& step : plan.steps(loops.front())) forEachStep(step, loops.subspan(1), visit);
}

// The same for a visit that changes the steps' tables.
template <class Visit>
void changeEachStep(BatchPlan& plan, std::span<const LoopId> loops, const Visit& visit) {
  if (loops.empty()) return visit(plan);
  for (BatchPlan& step : plan.steps(loops.front())) changeEachStep(step, loops.subspan(1), visit);
  plan.joinSteps(loops.front());
}

// Gives each distinct id a place, those of one owner together, and replaces the ids by their
// places. `inShards` gets the row that each place has in its owner's shard.
void dealToOwners(std::vector<int32_t>& ids, uint32_t ranks, std::vector<int32_t>& starts,
                  std::vector<int32_t>& inShards) {
  struct Distinct {
    int32_t entry;  // its first
    uint32_t owner;
    int32_t turn;  // among its owner's
  };
  thread_local std::vector<int32_t> firsts;
  thread_local std::vector<Distinct> storage;
  findFirstEntries(ids, firsts);
  storage.resize(std::max(storage.size(), ids.size()));
  size_t count = 0;
  for (int32_t k = 0; k < std::ssize(ids); ++k) {  // a branch would often be mispredicted
    storage[count].entry = k;
    count += static_cast<size_t>(firsts[k] == k);
  }
  const std::span distinct = std::span(storage).first(count);
  starts.assign(ranks + 1, 0);
  for (auto& [entry, owner, turn] : distinct) {
    const auto id = static_cast<uint32_t>(ids[entry]);
    owner = id % ranks;
    ids[entry] = static_cast<int32_t>(id / ranks);
    turn = starts[owner]++;
  }
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  inShards.resize(count);
  for (const auto& [entry, owner, turn] : distinct) {
    const int32_t place = starts[owner] + turn;
    inShards[place] = std::exchange(ids[entry], place);
  }
  for (size_t k = 0; k < ids.size(); ++k) {
    const int32_t first = firsts[k];
    ids[k] = ids[std::max(first, 0)] | first >> 31;  // -1 stays
  }
}

}  // namespace

std::vector<LoopId> loopsAround(const Schema& schema) {
  if (schema.outer() == nullptr) return {};
  const auto& siblings = schema.outer()->loops();
  std::vector<LoopId> loops = loopsAround(*schema.outer());
  loops.push_back(static_cast<LoopId>(
      std::ranges::find(siblings, &schema, &Schema::LoopSpec::body) - siblings.begin()));
  return loops;
}

ShardedTables::ShardedTables(NetworkParts& network, const std::span<BatchPlan>& window)
    : network_(network),
      ranks_(*network.parameters.ranks()),
      window_(window),
      exchange_(ranks_),
      sent_(ranks_.size()) {}

Table ShardedTables::addRead(Schema& schema, Parameter& table, const HostEntries& entries) {
  auto use = std::ranges::find(replicated_, &table, &Use::table);
  if (use == replicated_.end()) use = replicated_.insert(use, Use{&table});
  for (const Read& read : use->reads) {
    if (read.ids == entries.ids && read.loops == loopsAround(schema)) return read.renumbered;
  }
  use->reads.push_back({loopsAround(schema), entries.ids, schema.addColumn(entries.count)});
  return use->reads.back().renumbered;
}

void ShardedTables::close() {
  network_.parameters.shardTables();
  Schema& schema = network_.schema;
  const auto declare = [&](RowsByRank& rows, int64_t columns) {
    const Extent count = schema.addExtent();
    rows = {count, schema.addColumn(count), columns};
    return schema.addColumn(count);
  };
  for (Use& use : std::exchange(replicated_, {})) {
    const Parameter* shard = use.table->shard;
    if (shard == nullptr) {
      replicated_.push_back(use);
      continue;
    }
    use.fetchedIds = declare(use.fetched, shard->columns);
    use.servedIds = declare(use.served, shard->columns);
    if (const auto found = network_.rowGradients.find(shard->name);
        found != network_.rowGradients.end()) {
      use.gradient = &found->second;
      // No row is asked for more often than there are ranks, so a GPU needs nothing special.
      RowGradient& own =
          shardGradients_.try_emplace(shard->name, schema, *shard, /*isOnGpu=*/false).first->second;
      use.shardUse = &own.addUse(schema, {use.served.count, use.servedIds});
    }
    sharded_.push_back(use);
  }
}

void ShardedTables::planFetching(BatchPlan& plan) const {
  for (const Use& use : sharded_) renumber(use, plan);
  for (const Use& use : replicated_) {
    for (const Read& read : use.reads) {
      changeEachStep(plan, read.loops, [&](BatchPlan& step) {
        const auto ids = step.read(read.ids);
        step.table(read.renumbered).assign(ids.begin(), ids.end());
      });
    }
  }
}

void ShardedTables::renumber(const Use& use, BatchPlan& plan) const {
  thread_local std::vector<int32_t> touched, ids;
  touched.clear();
  if (use.gradient != nullptr) {
    for (const RowUse& rows : use.gradient->uses()) {
      const auto own = plan.read(rows.touchedIds().ids);
      touched.insert(touched.end(), own.begin(), own.end());
    }
  }
  ids = touched;
  for (const Read& read : use.reads) {
    forEachStep(plan, read.loops, [&](const BatchPlan& step) {
      const auto own = step.read(read.ids);
      ids.insert(ids.end(), own.begin(), own.end());
    });
  }
  dealToOwners(ids, ranks_.size(), plan.table(use.fetched.starts), plan.table(use.fetchedIds));
  plan.setCount(use.fetched.count, std::ssize(plan.table(use.fetchedIds)));
  if (use.gradient != nullptr) use.gradient->planPlaces(plan, touched, ids);

  auto next = ids.begin() + std::ssize(touched);
  for (const Read& read : use.reads) {
    changeEachStep(plan, read.loops, [&](BatchPlan& step) {
      const auto first = std::exchange(next, next + std::ssize(step.read(read.ids)));
      step.table(read.renumbered).assign(first, next);
    });
  }
}

void ShardedTables::exchangeRequests() {
  if (sharded_.empty()) return;
  for (Message& message : sent_) message.clear();
  for (const BatchPlan& plan : window_) {
    for (const Use& use : sharded_) {
      const auto ids = plan.read(use.fetchedIds), starts = plan.read(use.fetched.starts);
      for (int rank = 0; rank < ranks_.size(); ++rank) {
        appendList(sent_[rank], ids.subspan(starts[rank], starts[rank + 1] - starts[rank]));
      }
      rowsFetched_ += std::ssize(ids);
    }
  }
  const int64_t before = ranks_.bytesSent();
  ranks_.allToAll(sent_, received_);
  idBytesSent_ += ranks_.bytesSent() - before;
  MessageReader reader(received_);
  for (BatchPlan& plan : window_) {
    for (const Use& use : sharded_) {
      reader.joinNext(plan.table(use.servedIds), plan.table(use.served.starts));
      plan.setCount(use.served.count, std::ssize(plan.table(use.servedIds)));
    }
  }
}

void ShardedTables::planServing(BatchPlan& plan) const {
  for (const auto& [name, gradient] : shardGradients_) gradient.plan(plan);
}

void ShardedTables::recordMove(Step& step, const RowBundle& from, const RowBundle& to) {
  math::recordExchange(step, [this, from, to](math::Device& device, int run) {
    exchange_.move(device, window_[run], from, to);
  });
}

void ShardedTables::recordFetching(Step& step) {
  if (sharded_.empty()) return;
  step.setOrigin("the sharded tables");
  std::vector<RowsByRank> servedRows, fetchedRows;
  for (const Use& use : sharded_) {
    servedRows.push_back(use.served);
    fetchedRows.push_back(use.fetched);
  }
  const RowBundle served(step, servedRows), fetched(step, fetchedRows);
  for (size_t i = 0; i < sharded_.size(); ++i) {
    Parameter& table = *sharded_[i].table;
    step.map(kernels::gatherRows, assign(served.views[i]), step.value(*table.shard),
             step.table(sharded_[i].servedIds), {});
    table.value = table.shown = fetched.views[i].rowRange(0, fetched.views[i].rows);
  }
  recordMove(step, served, fetched);
}

void ShardedTables::recordReturning(Step& step) {
  step.setOrigin("the sharded tables");
  std::vector<const Use*> trained;
  std::vector<RowsByRank> servedRows, fetchedRows;
  for (const Use& use : sharded_) {
    if (use.gradient == nullptr) continue;
    trained.push_back(&use);
    servedRows.push_back(use.served);
    fetchedRows.push_back(use.fetched);
  }
  if (trained.empty()) return;
  const RowBundle served(step, servedRows), fetched(step, fetchedRows);
  for (size_t i = 0; i < trained.size(); ++i) {
    trained[i]->gradient->sumInPlaces(step, fetched.views[i]);
  }
  recordMove(step, fetched, served);
  for (size_t i = 0; i < trained.size(); ++i) trained[i]->shardUse->backward(step, served.views[i]);
}

}  // namespace gserver
