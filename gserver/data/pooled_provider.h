#pragma once

#include <memory>
#include <vector>

#include "gserver/data/data_provider.h"
#include "gserver/data/permutation.h"
#include "gserver/data/sample_source.h"

namespace gserver {

// Sizes are sums of weights, and a negative one sets no limit.
struct PoolOptions {
  bool shuffle = false;
  bool cache = false;
  bool canOverBatchSize = true;
  int64_t poolSize = -1;
  int64_t minPoolSize = -1;
  std::vector<float> constantSlots;  // each appends a dense slot of width 1
};

// Draws batches from a pool that a source fills, and keeps the samples if asked to.
//
// `order_` lists the table's samples: those drawn, then from `next_` the pool, then from
// `admitted_` those that arrived early. What is admitted depends only on the batches drawn, never
// on how the source divides its samples, so a seed always gives the same batches.
class PooledProvider final : public DataProvider {
 public:
  PooledProvider(std::unique_ptr<SampleSource> source, SampleLayout layout, PoolOptions options);

  const std::vector<SlotType>& slotTypes() const override { return types_; }
  void limitIds(std::vector<IdLimit> limits) override;
  void startPass(int64_t batchSize, uint64_t shuffleSeed) override;
  int draw(int most) override;
  void assemble(int drawn, Batch& batch) const override { assembleShare(drawn, {}, batch); }
  void assembleShare(int drawn, Share share, Batch& batch) const override;
  std::optional<int64_t> passWeight() const override;

 private:
  enum class Stream { kUnstarted, kFlowing, kEnded };
  enum class Shuffle { kNone, kWholePass, kInPool };
  struct DrawnBatch {
    size_t first;
    size_t samples;
    int64_t weight;
  };

  bool readMore();
  void admit();
  DrawnBatch takeBatch();
  void dropDrawnSamples();
  SampleNumber sampleAt(size_t place) const;

  std::unique_ptr<SampleSource> source_;  // null once all is cached
  const PoolOptions options_;
  Shuffle shuffle_;
  SampleTable table_;
  std::vector<SlotType> types_;

  Stream stream_ = Stream::kUnstarted;
  ReadAhead readAhead_;
  int64_t weightRead_ = 0;

  int64_t batchSize_ = 1;
  uint64_t randomState_ = 0;
  PagedArray<SampleNumber> order_;
  Permutation wholePass_;  // takes the place of `order_` if the whole pass is shuffled
  size_t next_ = 0;
  size_t admitted_ = 0;
  bool nextIsChosen_ = false;  // it was too heavy for the last batch, and begins the next
  int64_t poolWeight_ = 0;
  int64_t poolTarget_ = 0;
  std::vector<DrawnBatch> drawn_;
};

}  // namespace gserver
