#pragma once

#include <deque>
#include <map>
#include <vector>

#include "gserver/engine/batch_plan.h"
#include "gserver/step.h"
#include "math/row_totals.h"

namespace gserver {

// The gradient of the touched rows of a table: row rowIds[r] gets (sums * source)[r], or
// source[r] if `sums` is absent.
struct TouchedRows {
  View rowIds;
  math::SparseView sums;
  View source;

  // to[places[r]] += the gradient of row rowIds[r]
  void addTo(math::Recorder& recorder, const View& to, const View& places) const;
};

class RowGradient;

// One layer's use of a table's rows: y = entries * table. The host groups the entries by id, so
// that the device can add up each row's gradient without atomics, in a fixed order. For a GPU's
// large batches the host cannot keep up, and the device finds the totals by itself.
class RowUse {
 public:
  RowUse(Schema& schema, const RowGradient& gradient, const HostEntries& entries);

  // Call in `backward`, with the gradient of y.
  // Where the device works out the entries' weights, pass them as one column; the host's weights
  // must then hold each entry's number, as an integer.
  void backward(Step& step, const View& dy, const View& computedWeights = {});

  // For a use that is not linear in the table. Sparse row r of `entries` is some of the entries
  // of one table row, each naming its row of the batch; their gradient belongs in gradients[r].
  struct Runs {
    math::SparseView entries;
    View gradients;
  };
  // Call the first in the layer's constructor. In `backward`, call the second and fill `gradients`.
  // The first returns the runs' ids.
  HostEntries keepRuns(Schema& schema);
  Runs backwardByRuns(Step& step, int64_t width);

  // The distinct ids of a batch, and after `backward` their gradient.
  HostEntries touchedIds() const { return {groups_, groupIds_}; }
  const TouchedRows& recorded() const { return recorded_; }

 private:
  friend class RowGradient;

  void declareRuns(Schema& schema, int length);
  void group(BatchPlan& plan, bool allowsAnyOrder) const;

  const RowGradient& gradient_;
  HostEntries entries_;
  Extent groups_;
  Table groupIds_;
  HostEntries byId_;  // one row for each group; its ids are rows of the batch
  // On a GPU one popular id would keep a single lane busy, so from the first batch that has one,
  // groups are summed in two stages.
  int runLength_ = 0;
  Extent stages_ = Extent::kNone;
  Extent runs_ = Extent::kNone;
  Table runStarts_ = Table::kNone;
  Table firstRuns_ = Table::kNone;
  Table runIds_ = Table::kNone;
  Table placeInUnion_;
  TouchedRows recorded_;
  math::Terms ungrouped_;
};

// All the uses of one table's rows.
class RowGradient {
 public:
  RowGradient(Schema& schema, const Parameter& table, bool isOnGpu);
  RowGradient(const RowGradient&) = delete;
  RowGradient& operator=(const RowGradient&) = delete;

  RowUse& addUse(Schema& schema, const HostEntries& entries);
  void plan(BatchPlan& plan) const;
  const Parameter& table() const { return table_; }
  const std::deque<RowUse>& uses() const { return uses_; }

  // After the backward pass, one of these, as the table has a whole gradient or not.
  void addToWholeGradient(Step& step) const;
  TouchedRows touchedRows(Step& step) const;

  // For a gradient with a row for each of `ids`, among which each use's touched ids occur in order:
  // that of ids[i] is row places[i], or row i if `places` is empty.
  void planPlaces(BatchPlan& plan, std::span<const int32_t> ids,
                  std::span<const int32_t> places) const;
  void sumInPlaces(Step& step, const View& gradient) const;

 private:
  friend class RowUse;

  bool leavesToDevice(BatchPlan& plan) const;
  bool isLeftToDevice(const Step& step) const;
  TouchedRows totalsOnDevice(Step& step) const;
  bool needsUnion() const {
    return uses_.size() > 1 && table_.updatesTouchedRows() && table_.shard == nullptr;
  }

  const Parameter& table_;
  std::deque<RowUse> uses_;
  Extent unionCount_;
  Table unionIds_;
  bool isOnGpu_;
  // Its count is 2 for a batch that the host has not grouped. A step that is recorded for one
  // such batch serves all others too.
  Extent ungrouped_ = Extent::kNone;
  Extent distinct_ = Extent::kNone;
};

// By the table's name.
using RowGradients = std::map<std::string, RowGradient>;

}  // namespace gserver
