#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gserver/data/permutation.h"
#include "gserver/features/sample_maker.h"

namespace gserver {

// Encodes blocks into a pool of bounded size, and draws the pool empty before it fills it again.
// Data that fits is encoded once. Other data is shuffled twice: its blocks, and each pool's rows.
class TableProvider final : public DataProvider {
 public:
  struct Options {
    bool isTraining = false;
    bool shuffles = false;
    int64_t poolBytes = 0;
  };

  TableProvider(std::shared_ptr<const FittedFeatures> fitted, RowSelection rows,
                const std::vector<std::string>& slots, math::ThreadPool& pool, Options options);

  const std::vector<SlotType>& slotTypes() const override { return maker_.types(); }
  void limitIds(std::vector<IdLimit> limits) override;
  void startPass(int64_t batchSize, uint64_t shuffleSeed) override;
  int draw(int most) override;
  void assemble(int drawn, Batch& batch) const override { fill(drawn, {}, batch); }
  void assembleShare(int drawn, Share share, Batch& batch) const override;
  std::optional<int64_t> passWeight() const override { return rows_.rows; }

 private:
  int64_t bytesOf(size_t block) const;
  void fill(int drawn, Share share, Batch& batch) const;
  void refill();
  void encode(size_t firstPlace, size_t endPlace);
  size_t blockAt(size_t place) const;
  SampleNumber sampleAt(size_t place) const;

  SampleMaker maker_;
  RowSelection rows_;
  math::ThreadPool& pool_;
  const Options options_;
  SampleTable table_;
  int64_t totalBytes_ = 0;
  int64_t fillings_ = 1;  // in a pass
  bool holdsAll_ = false;

  size_t batchSize_ = 1;
  uint64_t seed_ = 0;
  Permutation blockOrder_;
  Permutation sampleOrder_;
  size_t blocksTaken_ = 0;
  int64_t bytesTaken_ = 0;
  int64_t filled_ = 0;
  size_t drawStart_ = 0;  // these two are places in `sampleOrder_`
  size_t next_ = 0;
  int64_t batchesBeforeDraw_ = 0;
  int drawn_ = 0;
};

}  // namespace gserver
