#include "trainer/serving/held_samples.h"

#include <algorithm>
#include <numeric>

#include "math/thread_pool.h"

namespace trainer {

void HeldSamples::startPass(int64_t batchSize, uint64_t /*shuffleSeed*/) {
  batchSize_ = batchSize;
  drawStart_ = next_ = 0;
  while (numbers_.size() < size()) numbers_.push_back(numbers_.size());
}

int HeldSamples::draw(int most) {
  drawStart_ = next_;
  next_ = std::min(size(), next_ + most * batchSize_);
  return static_cast<int>((next_ - drawStart_ + batchSize_ - 1) / batchSize_);
}

void HeldSamples::assemble(int drawn, gserver::Batch& batch) const {
  const size_t first = drawStart_ + drawn * batchSize_;
  fill(std::span(numbers_).subspan(first, std::min(batchSize_, next_ - first)), batch);
}

FeatureSamples::FeatureSamples(const gserver::FeatureSet& features,
                               const std::vector<std::string>& slots)
    : maker_(features.fitted(), slots), given_(*features.fitted(), maker_) {
  table_.emplace(maker_.encoder().layout());
}

void FeatureSamples::take(Columns columns, RowRange rows) {
  table_->clear();
  auto& [block, encoded] = works_.front();
  do {
    const size_t count = std::min(rows.count, gserver::kMostBlockRows);
    given_.load(columns, rows.first, count, block);
    if (count == 0) return;
    maker_.encoder().encode(block, encoded);
    table_->append(encoded.words, count);
    rows = {rows.first + count, rows.count - count};
  } while (rows.count > 0);
}

void FeatureSamples::take(const gserver::ParsedFiles& files, std::span<const BlockRows> blocks,
                          math::ThreadPool& pool) {
  table_->clear();
  works_.resize(std::max(works_.size(), blocks.size()));
  pool.forEachInTurn(static_cast<int>(blocks.size()), [&](int64_t i) {
    auto& [block, encoded] = works_[i];
    files.load(blocks[i].block, block);
    block.choose(blocks[i].rows.first, blocks[i].rows.count);
    maker_.encoder().encode(block, encoded);
  });
  for (size_t i = 0; i < blocks.size(); ++i) {
    table_->append(works_[i].rows.words, blocks[i].rows.count);
  }
}

void FeatureSamples::fill(std::span<const gserver::SampleNumber> samples,
                          gserver::Batch& batch) const {
  maker_.fill(*table_, samples, std::nullopt, batch);
}

}  // namespace trainer
