#include "gserver/data/pooled_provider.h"

#include <algorithm>

#include "gserver/random.h"
#include "math/error.h"

namespace gserver {
namespace {

constexpr int64_t kMostInBatch = std::numeric_limits<int32_t>::max();

// The standard distributions differ between libraries, and are slower.
size_t randomBelow(uint64_t& state, size_t end) {
  return static_cast<size_t>((static_cast<__uint128_t>(nextRandomBits(state)) * end) >> 64);
}

}  // namespace

void requireBatchSize(int64_t batchSize) {
  if (batchSize < 1 || batchSize > kMostInBatch) {
    throw math::Error("batch_size must be from 1 to {}, not {}", kMostInBatch, batchSize);
  }
}

PooledProvider::PooledProvider(std::unique_ptr<SampleSource> source, SampleLayout layout,
                               PoolOptions options)
    : source_(std::move(source)), options_(std::move(options)), table_(std::move(layout)) {
  // A cache is shuffled whole from the first pass, or a resumed run would see other batches.
  const bool holdsAll = options_.cache || (options_.poolSize < 0 && options_.minPoolSize < 0);
  shuffle_ = !options_.shuffle ? Shuffle::kNone : holdsAll ? Shuffle::kWholePass : Shuffle::kInPool;
  for (const StoredSlot& slot : table_.layout().slots) types_.push_back(slot.type);
  types_.insert(types_.end(), options_.constantSlots.size(), {SlotKind::kDense, 1});
}

void PooledProvider::limitIds(std::vector<IdLimit> limits) {
  if (source_) source_->limitIds(limits);
}

void PooledProvider::startPass(int64_t batchSize, uint64_t shuffleSeed) {
  requireBatchSize(batchSize);
  batchSize_ = batchSize;
  randomState_ = randomBits(shuffleSeed, 0);
  next_ = admitted_ = 0;
  nextIsChosen_ = false;
  drawn_.clear();
  poolWeight_ = 0;
  poolTarget_ = batchSize;
  if (shuffle_ == Shuffle::kInPool) {
    // As unsigned numbers, the negative ones are the largest.
    const uint64_t least = std::min<uint64_t>(options_.minPoolSize, options_.poolSize);
    poolTarget_ = std::max(batchSize, static_cast<int64_t>(least));
  }

  // A cache that an abandoned pass left incomplete goes on filling from where it stopped.
  if (!options_.cache || stream_ == Stream::kUnstarted) {
    table_.clear();
    order_.resize(0);
    weightRead_ = 0;
    source_->start(shuffle_ == Shuffle::kInPool ? std::optional(shuffleSeed) : std::nullopt);
    stream_ = Stream::kFlowing;
  }
  if (shuffle_ != Shuffle::kWholePass) return;
  readAhead_ = {.takesAll = true};
  while (readMore()) {
  }
  wholePass_ = Permutation(order_.size(), shuffleSeed);
}

SampleNumber PooledProvider::sampleAt(size_t place) const {
  return shuffle_ == Shuffle::kWholePass ? static_cast<SampleNumber>(wholePass_[place])
                                         : order_[place];
}

int PooledProvider::draw(int most) {
  drawn_.clear();
  if (!options_.cache && shuffle_ != Shuffle::kWholePass) dropDrawnSamples();
  readAhead_ = {.least = batchSize_ * most};
  if (options_.poolSize >= 0) readAhead_.most = std::max(options_.poolSize, readAhead_.least);
  while (std::ssize(drawn_) < most) {
    const DrawnBatch batch = takeBatch();
    if (batch.samples == 0) break;
    drawn_.push_back(batch);
  }
  return static_cast<int>(drawn_.size());
}

void PooledProvider::assembleShare(int drawn, Share share, Batch& batch) const {
  const auto [first, samples, weight] = drawn_[drawn];
  share.count(static_cast<int64_t>(samples), batch);
  batch.weight = weight;
  batch.slots.resize(types_.size());
  thread_local std::vector<SampleNumber> chosen;
  chosen.resize(batch.samples);
  size_t place = first + batch.firstSample;
  for (SampleNumber& sample : chosen) sample = sampleAt(place++);
  table_.gather(chosen, batch);
  size_t slot = table_.layout().slots.size();
  for (const float constant : options_.constantSlots) {
    batch.slots[slot].rows = batch.samples;
    batch.slots[slot++].values.assign(batch.samples, constant);
  }
}

std::optional<int64_t> PooledProvider::passWeight() const {
  return stream_ == Stream::kEnded ? std::optional(weightRead_) : std::nullopt;
}

// Returns false, having read nothing, if the source had already ended.
bool PooledProvider::readMore() {
  if (stream_ != Stream::kFlowing) return false;
  const size_t known = order_.size();
  stream_ = Stream::kUnstarted;  // if this throws, the next pass starts afresh
  stream_ = source_->read(table_, readAhead_) ? Stream::kFlowing : Stream::kEnded;
  order_.resize(table_.size());
  for (size_t sample = known; sample < table_.size(); ++sample) {
    order_[sample] = static_cast<SampleNumber>(sample);
    weightRead_ += table_.weight(sample);
  }
  if (stream_ == Stream::kEnded && options_.cache) source_.reset();
  return true;
}

void PooledProvider::admit() {
  while (poolWeight_ < poolTarget_) {
    if (admitted_ < order_.size()) {
      poolWeight_ += table_.weight(sampleAt(admitted_++));
    } else if (!readMore()) {
      return;
    }
  }
}

PooledProvider::DrawnBatch PooledProvider::takeBatch() {
  const size_t first = next_;
  if (shuffle_ != Shuffle::kInPool && !table_.layout().weighted) {
    while (order_.size() < first + batchSize_ && readMore()) {
    }
    admitted_ = next_ = std::min<size_t>(order_.size(), first + batchSize_);
    return {first, next_ - first, static_cast<int64_t>(next_ - first)};
  }

  admit();
  int64_t weight = 0;
  while (next_ < admitted_ && weight < batchSize_ && next_ - first < kMostInBatch) {
    if (shuffle_ == Shuffle::kInPool && !nextIsChosen_) {
      std::swap(order_[next_], order_[next_ + randomBelow(randomState_, admitted_ - next_)]);
    }
    const int64_t heavier = weight + table_.weight(sampleAt(next_));
    nextIsChosen_ = !options_.canOverBatchSize && heavier > batchSize_ && weight > 0;
    if (nextIsChosen_) break;
    weight = heavier;
    ++next_;
  }
  poolWeight_ -= weight;
  // A pool that starts at min_pool_size fills up to pool_size, by a batch for each batch drawn.
  if (shuffle_ == Shuffle::kInPool && poolTarget_ < options_.poolSize) {
    poolTarget_ = std::min(options_.poolSize, poolTarget_ + batchSize_);
  }
  return {first, next_ - first, weight};
}

// Frees the room of the samples already drawn, once they are a fifth of the table.
void PooledProvider::dropDrawnSamples() {
  if (next_ == 0 || next_ < order_.size() / 5) return;
  const std::span<const SampleNumber> waiting(order_.data() + next_, order_.size() - next_);
  std::vector<SampleNumber> newNumbers(order_.size(), 0);
  for (const SampleNumber sample : waiting) newNumbers[sample] = 1;
  std::vector<SampleNumber> kept;
  kept.reserve(waiting.size());
  for (SampleNumber sample = 0; sample < newNumbers.size(); ++sample) {
    if (newNumbers[sample] == 0) continue;
    newNumbers[sample] = static_cast<SampleNumber>(kept.size());
    kept.push_back(sample);
  }
  table_.keep(0, kept);
  for (size_t i = 0; i < waiting.size(); ++i) order_[i] = newNumbers[waiting[i]];
  order_.resize(waiting.size());
  admitted_ -= std::exchange(next_, 0);
}

}  // namespace gserver
