#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "gserver/layer_setup.h"

// For the few layers that read a table by rows, draw at random or look across the rows of a batch.
// With these they give the same results however many ranks share the batch. On one rank they cost
// nothing.
namespace gserver {

// The entries by which the device must read a table that the layer has just declared. A table that
// all its layers read so is sharded, and `step.value` then holds only the rows that these name.
HostEntries readRows(LayerSetup& setup, Parameter& table, const HostEntries& entries);
// For further entries of the same declaration.
HostEntries readMoreRows(LayerSetup& setup, Parameter& table, const HostEntries& entries);

// Throws if there are several. The message goes on with "since" and the reason.
void requireOneRank(LayerSetup& setup, std::string_view reason);

// Each row's number in the whole batch, for random draws. It is absent on one rank.
Table rowNumbers(LayerSetup& setup, Extent rows);

// The rows that all ranks have of a data layer, in rank order.
class WholeBatch {
 public:
  enum class Needs : uint8_t { kCounts, kIds };

  WholeBatch(LayerSetup& setup, const Signal& data, Needs needs);

  Extent rows() const { return rows_; }
  int32_t firstOwnRow(const BatchPlan& plan) const;
  std::span<const int32_t> ids(const BatchPlan& plan) const { return plan.read(ids_); }

  // All ranks' rows of a signal that has the data's rows, or an absent view for a null one.
  View value(Step& step, const Signal* signal) const;
  // `record` writes this rank's term of the gradient of all those rows.
  void addToGradient(Step& step, const Signal& signal,
                     const std::function<void(const Target&)>& record) const;

 private:
  Sharing* sharing_;
  Extent rows_;
  Table ids_;
  Table starts_ = Table::kNone;
};

// Turns statistics of this rank's rows of x into those of the whole batch. Each is one row.
// Unless it `isShared`, it does nothing.
class BatchStatistics {
 public:
  BatchStatistics() = default;
  explicit BatchStatistics(LayerSetup& setup);

  bool isShared() const { return sharing_ != nullptr; }
  void poolMeans(Step& step, const View& x, const View& first, const View& second) const;
  // Unless the batch has no rows, optional moving statistics then keep the share `kept`.
  struct Moments {
    View means;
    View variances;
  };
  void poolMoments(Step& step, const View& x, const Moments& batch, const Moments& moving,
                   float kept) const;

 private:
  Sharing* sharing_ = nullptr;
};

}  // namespace gserver
