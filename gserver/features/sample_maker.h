#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gserver/features/row_encoder.h"

namespace gserver {

// Fills the first slots of a batch that may have held slots of other types.
void gatherAfresh(const SampleTable& table, std::span<const SampleNumber> samples, Batch& batch);

// Makes batches of some features. A stored row has only what its own cells give; side tables and
// histories are filled in as a batch is gathered, so they take no room in the pool.
class SampleMaker {
 public:
  SampleMaker(std::shared_ptr<const FittedFeatures> fitted, const std::vector<std::string>& slots);

  const std::vector<const Feature*>& features() const { return features_; }
  const std::vector<SlotType>& types() const { return types_; }
  const RowEncoder& encoder() const { return *encoder_; }
  // Of the main files.
  std::vector<std::string> neededColumns() const;
  // Those that histories read if they are there.
  std::vector<std::string> optionalColumns() const;
  bool readsEntries() const;
  // Throws an Error if a feature has ids that the network cannot take.
  void requireWithin(const std::vector<IdLimit>& limits) const;

  // `table` holds what the encoder made. Training has a key, which chooses the ids to hide and the
  // part of a history to show. Several threads may call it at once.
  void fill(const SampleTable& table, std::span<const SampleNumber> samples,
            std::optional<uint64_t> trainingKey, Batch& batch) const;
  // Whether the samples of a training batch may be a share of it, as its `firstSample` says.
  bool fillsShares() const;

 private:
  int store(Encoded encoded);
  void fillHistory(const Feature& feature, const Batch& stored, std::optional<uint64_t> trainingKey,
                   BatchSlot& slot) const;
  void fillItemShare(const Batch& stored, BatchSlot& slot) const;
  void hideSomeIds(const Feature& feature, uint64_t key, const Batch& batch, BatchSlot& slot) const;

  std::shared_ptr<const FittedFeatures> fitted_;
  std::vector<const Feature*> features_;
  std::vector<SlotType> types_;
  std::vector<Encoded> stored_;
  std::vector<int> sources_;  // for each feature, its place in `stored_`, or that of its side row
  int user_ = -1;
  int item_ = -1;
  int time_ = -1;
  float rowsWithItems_ = 1;
  std::optional<RowEncoder> encoder_;
};

}  // namespace gserver
