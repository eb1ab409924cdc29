#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gserver/features/feature_set.h"
#include "math/cluster/communicator.h"

namespace paddle {
class TrainerConfig;
}

namespace gserver {

enum class DataPart { kTrain, kValidation, kTest };

struct TableOptions {
  ReadOptions read;
  uint64_t seed = 0;  // chooses the held-out rows
  // The features of a model that is loaded. New ids are added after theirs, which never move, so
  // a table only gains rows at its end. Statistics and buckets stay as they were.
  std::optional<FeatureSet> earlier = std::nullopt;
  bool grows = true;      // false takes `earlier` as it is, to resume
  bool testOnly = false;  // takes `earlier` as it is and reads only the test files, if there is one
  math::Communicator* ranks = &math::Communicator::alone();  // only rank 0 reads the files
};

// The files of `config.tables`, parsed, and the features fitted to their training rows.
//
// If `config.selection` is present and no validation files are named, its validation_fraction of
// the training rows is held out: the latest by the time column, or else a seeded choice.
class TableData {
 public:
  // Reads only `tables` and `selection`, so sizes in the config may be placeholders.
  TableData(const paddle::TrainerConfig& config, const TableOptions& options);
  ~TableData();

  const FeatureSet& features() const;

  // 0 if there is no such part. A part whose files are named but have no rows is an Error.
  int64_t rows(DataPart part) const;

  // Slot i is the feature slots[i]. Only training rows are shuffled. The provider may outlive this
  // object, and is null if there is no such part.
  std::unique_ptr<DataProvider> open(DataPart part, const std::vector<std::string>& slots) const;

  // One for each row, in order. The config must name the user and item columns. Each distinct item
  // that has no number gets a negative one of its own.
  std::vector<UserItem> pairs(DataPart part) const;

  // Lines for the log: what was read, and what was made of it.
  std::vector<std::string> summary() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gserver
