#include "gserver/features/table_provider.h"

#include <algorithm>

#include "gserver/data/sample_source.h"
#include "math/thread_pool.h"

namespace gserver {
namespace {

// Uses of a pass's seed.
enum Stream : uint64_t { kBlocks, kSamples, kBatches };

}  // namespace

TableProvider::TableProvider(std::shared_ptr<const FittedFeatures> fitted, RowSelection rows,
                             const std::vector<std::string>& slots, math::ThreadPool& pool,
                             Options options)
    : maker_(std::move(fitted), slots),
      rows_(std::move(rows)),
      pool_(pool),
      options_(options),
      table_(maker_.encoder().layout()) {
  for (const std::string& column : maker_.neededColumns()) rows_.files->require(column);
  for (size_t block = 0; block < rows_.files->blocks().size(); ++block)
    totalBytes_ += bytesOf(block);
  fillings_ = totalBytes_ / options_.poolBytes + 1;
}

// An estimate, since the order of a pass must not depend on what earlier passes saw. A list takes
// about as much room as its text did.
int64_t TableProvider::bytesOf(size_t block) const {
  const BlockPlace& place = rows_.files->blocks()[block];
  const std::vector<int64_t>& widths = table_.layout().columnWidths;
  const int64_t lists = std::ssize(widths) - 1;
  const int64_t all =
      place.rows * (widths[0] * int64_t{sizeof(Word)} + lists * int64_t{sizeof(uint64_t)}) +
      lists * place.textBytes;
  return scaled(all, rows_.rows, rows_.files->rows()) + 1;
}

void TableProvider::limitIds(std::vector<IdLimit> limits) { maker_.requireWithin(limits); }

void TableProvider::startPass(int64_t batchSize, uint64_t shuffleSeed) {
  requireBatchSize(batchSize);
  batchSize_ = batchSize;
  seed_ = shuffleSeed;
  blockOrder_ = Permutation(rows_.files->blocks().size(), randomBits(seed_, kBlocks));
  drawStart_ = next_ = 0;
  filled_ = batchesBeforeDraw_ = drawn_ = 0;
  if (!holdsAll_) {
    table_.clear();
    blocksTaken_ = bytesTaken_ = 0;
  }
  refill();
}

size_t TableProvider::blockAt(size_t place) const {
  return options_.shuffles && fillings_ > 1 ? blockOrder_[place] : place;
}

SampleNumber TableProvider::sampleAt(size_t place) const {
  return static_cast<SampleNumber>(options_.shuffles ? sampleOrder_[place] : place);
}

// Fillings are of one size, lest a pass end on a few blocks that are hardly mixed.
void TableProvider::refill() {
  if (next_ > 0) {
    std::vector<SampleNumber> left;
    for (; next_ < table_.size(); ++next_) left.push_back(sampleAt(next_));
    std::ranges::sort(left);
    table_.keep(0, left);
    next_ = 0;
  }
  const int64_t goal = scaled(totalBytes_, ++filled_, fillings_);
  const size_t first = blocksTaken_;
  while (blocksTaken_ < rows_.files->blocks().size() &&
         (bytesTaken_ < goal || blocksTaken_ == first)) {
    bytesTaken_ += bytesOf(blockAt(blocksTaken_++));
  }
  encode(first, blocksTaken_);
  holdsAll_ = fillings_ == 1;
  sampleOrder_ = Permutation(table_.size(), randomBits(randomBits(seed_, kSamples), filled_));
}

void TableProvider::encode(size_t firstPlace, size_t endPlace) {
  struct Work {
    SelectedBlock block;
    EncodedRows rows;
  };
  std::vector<Work> works(std::min<size_t>(pool_.shares(), endPlace - firstPlace));
  for (size_t first = firstPlace; first < endPlace; first += works.size()) {
    const int count = static_cast<int>(std::min(works.size(), endPlace - first));
    pool_.forEachInTurn(count, [&](int64_t i) {
      auto& [block, rows] = works[i];
      block.load(*rows_.files, blockAt(first + i), rows_.filter);
      if (!block.chosen.empty()) maker_.encoder().encode(block, rows);
    });
    for (auto& [block, rows] : std::span(works).first(count)) {
      table_.append(rows.words, block.chosen.size());
    }
  }
}

int TableProvider::draw(int most) {
  const auto isLastFilling = [&] { return blocksTaken_ == rows_.files->blocks().size(); };
  while (table_.size() - next_ < batchSize_ && !isLastFilling()) refill();
  const size_t left = table_.size() - next_;
  const size_t batches = (left + (isLastFilling() ? batchSize_ - 1 : 0)) / batchSize_;
  batchesBeforeDraw_ += drawn_;
  drawn_ = static_cast<int>(std::min<size_t>(most, batches));
  drawStart_ = next_;
  next_ += std::min(left, drawn_ * batchSize_);
  return drawn_;
}

void TableProvider::assembleShare(int drawn, Share share, Batch& batch) const {
  if (!options_.isTraining || maker_.fillsShares()) return fill(drawn, share, batch);
  DataProvider::assembleShare(drawn, share, batch);
}

void TableProvider::fill(int drawn, Share share, Batch& batch) const {
  thread_local std::vector<SampleNumber> samples;
  size_t place = drawStart_ + drawn * batchSize_;
  share.count(static_cast<int64_t>(std::min(batchSize_, next_ - place)), batch);
  samples.resize(batch.samples);
  place += batch.firstSample;
  for (SampleNumber& sample : samples) sample = sampleAt(place++);
  const uint64_t key = randomBits(randomBits(seed_, kBatches), batchesBeforeDraw_ + drawn);
  maker_.fill(table_, samples, options_.isTraining ? std::optional(key) : std::nullopt, batch);
}

}  // namespace gserver
