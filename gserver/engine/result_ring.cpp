#include "gserver/engine/result_ring.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "gserver/cluster/joined_results.h"

namespace gserver {

int64_t BatchResults::rows(Result result) const {
  if (joined_ != nullptr) return joined_[indexOf(result)].rows;
  const Schema& schema = ring_->layout_.schema();
  const Extent extent = schema.results()[indexOf(result)].rows;
  if (!schema.isOnDevice(extent)) return counts_[indexOf(extent)];
  return std::bit_cast<int32_t>(record_[ring_->fieldStarts_[indexOf(result) + 1] - 1]);
}

std::span<const float> BatchResults::values(Result result) const {
  if (joined_ != nullptr) return joined_[indexOf(result)].values;
  const auto& spec = ring_->layout_.schema().results()[indexOf(result)];
  const int64_t count = spec.isTotal ? ring_->partialSums(result) : rows(result) * spec.columns;
  return {record_ + ring_->fieldStarts_[indexOf(result)], static_cast<size_t>(count)};
}

double BatchResults::total(Result result) const {
  const auto parts = values(result);
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

ResultRing::ResultRing(math::Device& device, const Layout& layout, ResultSink sink)
    : layout_(layout), sink_(std::move(sink)), fieldStarts_{0} {
  const auto& specs = layout.schema().results();
  for (size_t i = 0; i < specs.size(); ++i) {
    const int64_t size = specs[i].isTotal ? partialSums(static_cast<Result>(i))
                                          : layout.capacity(specs[i].rows) * specs[i].columns;
    fieldStarts_.push_back(fieldStarts_.back() + size +
                           (layout.schema().isOnDevice(specs[i].rows) ? 1 : 0));
  }
  constexpr int64_t kMostSlots = 1024;
  constexpr int64_t kMostElements = 16 << 20;
  const int64_t recordSize = std::max<int64_t>(1, fieldStarts_.back());
  // The CPU has nothing to wait for.
  slots_.resize(
      device.traits().isHost ? 1 : std::clamp<int64_t>(kMostElements / recordSize, 1, kMostSlots));
  records_ = math::Matrix::create(device, std::ssize(slots_), recordSize);
}

math::View ResultRing::field(Result result) const {
  const size_t i = indexOf(result);
  return records_->view().columnRange(fieldStarts_[i], fieldStarts_[i + 1] - fieldStarts_[i]);
}

int64_t ResultRing::partialSums(Result result) const {
  const Schema& schema = layout_.schema();
  const int64_t rows = layout_.capacity(schema.results()[indexOf(result)].rows);
  return (rows + schema.runLength() - 1) / schema.runLength();
}

int32_t ResultRing::slotAfter(int64_t batchesBefore) const {
  return static_cast<int32_t>((expected_ + batchesBefore) % std::ssize(slots_));
}

void ResultRing::expect(const BatchPlan& plan) {
  BatchResults& slot = slots_[slotAfter(0)];
  slot.ring_ = this;
  slot.weight_ = plan.batch().weight;
  slot.counts_ = plan.counts();
  ++expected_;
}

void ResultRing::drain() {
  while (drained_ < expected_) {
    const int64_t first = drained_ % std::ssize(slots_);
    const int64_t count = std::min(expected_ - drained_, std::ssize(slots_) - first);
    const float* records = records_->hostRows(first, count).data();
    const auto batches = std::span(slots_).subspan(first, count);
    for (int64_t i = 0; i < count; ++i) {
      batches[i].record_ = records + i * records_->view().columns;
      batches[i].joined_ = nullptr;
    }
    const Schema& schema = layout_.schema();
    if (schema.sharing() != nullptr) joinResults(schema, batches, joined_);
    for (int64_t i = 0; i < count; ++i) {
      if (!joined_.empty()) batches[i].joined_ = &joined_[i * schema.results().size()];
      ++drained_;
      sink_(batches[i]);
    }
  }
}

}  // namespace gserver
