#include "gserver/cluster/row_exchange.h"

#include <algorithm>

namespace gserver {
namespace {

// Where the host has a bundle's memory.
float* onHost(const math::Device& device, const RowBundle& bundle, std::vector<float>& copy) {
  const View& all = bundle.all;
  if (device.traits().isHost) return static_cast<float*>(math::addressOf(all.buffer, all.offset));
  copy.resize(all.columns);
  return copy.data();
}

std::span<float> rowsOf(const RowBundle& bundle, float* memory, const BatchPlan& plan, size_t part,
                        int rank) {
  const auto starts = plan.read(bundle.parts[part].starts);
  const View& view = bundle.views[part];
  return {memory + (view.offset - bundle.all.offset) + starts[rank] * view.columns,
          static_cast<size_t>((starts[rank + 1] - starts[rank]) * view.columns)};
}

}  // namespace

RowBundle::RowBundle(Step& step, std::vector<RowsByRank> rows) : parts(std::move(rows)) {
  constexpr int64_t kAlignment = 64;
  int64_t size = 0;
  for (const RowsByRank& part : parts) {
    View& view = views.emplace_back(step.shape(part.count, part.columns));
    view.offset = size;
    size += (view.rows * view.columns + kAlignment - 1) / kAlignment * kAlignment;
  }
  all = step.scratchLike({.rows = 1, .columns = size});
  for (View& view : views) {
    view.buffer = all.buffer;
    view.offset += all.offset;
  }
}

RowExchange::RowExchange(math::Communicator& ranks)
    : ranks_(ranks),
      sent_(ranks.size()),
      received_(ranks.size()),
      messages_(ranks.size()),
      rooms_(ranks.size()) {}

void RowExchange::move(math::Device& device, const BatchPlan& plan, const RowBundle& from,
                       const RowBundle& to) {
  float* source = onHost(device, from, source_);
  float* destination = onHost(device, to, destination_);
  if (!device.traits().isHost) device.read(from.all, source);
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    sent_[rank].clear();
    size_t expected = 0;
    for (size_t part = 0; part < from.parts.size(); ++part) {
      const auto rows = rowsOf(from, source, plan, part, rank);
      const auto room = rowsOf(to, destination, plan, part, rank);
      if (rank == ranks_.rank()) {
        std::ranges::copy(rows, room.begin());
      } else {
        sent_[rank].insert(sent_[rank].end(), rows.begin(), rows.end());
        expected += room.size();
      }
    }
    received_[rank].resize(std::max(received_[rank].size(), expected));
    messages_[rank] = std::as_bytes(std::span(sent_[rank]));
    rooms_[rank] = std::as_writable_bytes(std::span(received_[rank]).first(expected));
    bytesSent_ += std::ssize(messages_[rank]);
  }
  ranks_.exchange(messages_, rooms_);
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    const float* next = received_[rank].data();
    for (size_t part = 0; rank != ranks_.rank() && part < to.parts.size(); ++part) {
      const auto room = rowsOf(to, destination, plan, part, rank);
      std::copy_n(next, room.size(), room.begin());
      next += room.size();
    }
  }
  if (!device.traits().isHost) device.write(to.all, destination);
}

}  // namespace gserver
