#include "gserver/cluster/sharing.h"

#include <glog/logging.h>

#include <algorithm>

#include "math/error.h"

namespace gserver {

Sharing::Sharing(NetworkParts& network)
    : network_(network),
      ranks_(*network.parameters.ranks()),
      tables_(network, window_),
      sums_(ranks_) {
  network.schema.setSharing(*this);
}

void Sharing::close() {
  if (!network_.schema.states().empty()) {
    throw math::Error(
        "--prev_batch_state needs a job of one rank, since a sample's place in a batch may move "
        "from one rank to another");
  }
  tables_.close();
}

Table Sharing::addRowNumbers(Schema& schema, Extent rows) {
  const std::vector<LoopId> loops = loopsAround(schema);
  numberings_.push_back(
      {loops.empty() ? std::nullopt : std::optional(loops.front()), rows, schema.addColumn(rows)});
  return numberings_.back().numbers;
}

void Sharing::planWindow(std::span<BatchPlan> window, const DataProvider& provider,
                         math::ThreadPool& pool, const std::function<void(int)>& plan) {
  window_ = window;
  batches_ += std::ssize(window);
  const auto forEachBatch = [&](const auto& work) {
    pool.forEachInTurn(static_cast<int>(window.size()),
                       [&](int64_t i) { work(static_cast<int>(i)); });
  };
  forEachBatch([&](int i) {
    provider.assembleShare(i, {ranks_.rank(), ranks_.size()}, window[i].batch());
  });
  shareSlots();
  forEachBatch([&](int i) {
    plan(i);
    tables_.planFetching(window[i]);
  });
  tables_.exchangeRequests();
  forEachBatch([&](int i) { tables_.planServing(window[i]); });
  shareCounts();
}

const std::vector<Message>& Sharing::tellAll(const Message& message) {
  const int64_t before = ranks_.bytesSent();
  sent_.assign(ranks_.size(), message);
  ranks_.allToAll(sent_, received_);
  otherBytesSent_ += ranks_.bytesSent() - before;
  return received_;
}

void Sharing::shareSlots() {
  if (wholeSlots_.empty()) return;
  message_.clear();
  for (const BatchPlan& plan : window_) {
    for (const WholeSlot& whole : wholeSlots_) {
      const BatchSlot& slot = plan.batch().slots[whole.slot];
      appendList(message_, whole.ids != Table::kNone ? slot.ids : std::span(&slot.rows, 1));
    }
  }
  MessageReader reader(tellAll(message_));
  for (BatchPlan& plan : window_) {
    for (const WholeSlot& whole : wholeSlots_) {
      std::vector<int32_t>& starts = plan.table(whole.starts);
      if (whole.ids != Table::kNone) {
        reader.joinNext(plan.table(whole.ids), starts);
      } else {
        starts.assign(1, 0);
        for (const auto rows : reader.next()) starts.push_back(starts.back() + rows.front());
      }
      plan.setCount(whole.rows, starts.back());
    }
  }
}

void Sharing::shareCounts() {
  message_.clear();
  for (BatchPlan& plan : window_) {
    appendList(message_, plan.counts());
    for (const Numbering& numbering : numberings_) {
      const auto steps = numbering.steps(plan);
      message_.push_back(static_cast<int32_t>(steps.size()));
      for (const BatchPlan& step : steps) message_.push_back(step.count(numbering.rows));
    }
  }
  MessageReader reader(tellAll(message_));
  for (BatchPlan& plan : window_) {
    std::vector<int32_t>& largest = plan.largestCounts() = plan.counts();
    for (const auto counts : reader.next()) {
      if (counts.size() != largest.size()) {
        throw math::Error("all ranks must run the same model on the same kind of device");
      }
      std::ranges::transform(largest, counts, largest.begin(), std::ranges::max);
    }
    for (const Numbering& numbering : numberings_) numberRows(numbering, plan, reader.next());
  }
}

// counts[r][t] is the number of rows that rank r has at step t. A loop puts longer sequences first
// and keeps the order of equal ones, so a row has one number at all its steps.
void Sharing::numberRows(const Numbering& numbering, BatchPlan& plan,
                         const std::vector<std::span<const int32_t>>& counts) const {
  const auto going = [&](int rank, size_t t) {
    return t < counts[rank].size() ? counts[rank][t] : 0;
  };
  const auto steps = numbering.steps(plan);
  for (size_t t = steps.size(); t-- > 0;) {
    int32_t first = 0;  // of this rank's rows that end at step t
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      first += going(rank, rank < ranks_.rank() ? t : t + 1);
    }
    std::vector<int32_t>& numbers = steps[t].table(numbering.numbers);
    numbers.clear();
    if (t + 1 < steps.size()) numbers = steps[t + 1].table(numbering.numbers);
    while (std::ssize(numbers) < going(ranks_.rank(), t)) numbers.push_back(first++);
  }
  if (numbering.loop) plan.joinSteps(*numbering.loop);
}

void Sharing::recordGradients(Step& step) {
  for (const auto& [name, gradient] : network_.rowGradients) {
    if (gradient.table().shard == nullptr) gradient.addToWholeGradient(step);
  }
  sums_.recordStarts(step, network_.parameters.gradientBuckets());
  tables_.recordReturning(step);
  sums_.recordFinish(step);
}

void Sharing::logTraffic() {
  const auto mean = [&](int64_t total) { return total / std::max<int64_t>(1, batches_); };
  LOG(INFO) << fmt::format(
      "Per batch so far, rank {} has used {} table rows and sent {} bytes of ids, {} of rows, {} "
      "of dense gradients and {} of counts and results",
      ranks_.rank(), mean(tables_.rowsFetched()), mean(tables_.idBytesSent()),
      mean(tables_.rowBytesSent()), mean(sums_.bytesSent()), mean(otherBytesSent_));
}

}  // namespace gserver
