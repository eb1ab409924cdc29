#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gserver {

class Sharing;  // gserver/cluster/sharing.h

// A number of rows that may differ from batch to batch.
enum class Extent : int32_t { kNone = -1, kSamples = 0 };
// An array that the host makes for each batch and the device reads: data, or an index table.
enum class Table : int32_t { kNone = -1 };
// Something that the device computes for each batch and the host reads later.
enum class Result : int32_t { kNone = -1 };
// A matrix that keeps its contents from one batch to the next, and is zero when a pass starts.
enum class BatchState : int32_t { kNone = -1 };
// Work that is repeated for each time step of a batch. Each step is a batch of another Schema.
enum class LoopId : int32_t {};

template <class Id>
size_t indexOf(Id id) {
  return static_cast<size_t>(id);
}

// All that passes between host and device for a batch, declared once as a network is built.
class Schema {
 public:
  struct ExtentSpec {
    Extent sameAs;
    bool isSteady;
    int64_t leastCapacity;
    bool isOnDevice = false;
    // In a loop's body, the outer extents of its largest count and of its sum over the steps.
    Extent most = Extent::kNone;
    Extent total = Extent::kNone;
  };
  struct TableSpec {
    Extent rows;
    int64_t columns;
    int64_t extraRows;  // 1 for the starts of spans
    bool zeroPadded;    // a dense product may read its padding
    bool isOnDevice = false;
    Table joined = Table::kNone;  // in a loop's body, the outer table of all steps' rows
  };
  struct ResultSpec {
    Extent rows;
    int64_t columns;
    bool isTotal;  // the host needs only the sum of its one column
    // These two hold row numbers, which move when the results of several ranks are joined.
    Extent startsIn = Extent::kNone;
    bool holdsEnds = false;
  };
  struct StateSpec {
    Extent rows;
    int64_t columns;
  };
  struct LoopSpec {
    const Schema* body;
    Extent steps;
  };
  struct RowMatch {
    Extent a, b;
    std::string complaint;
  };

  explicit Schema(int64_t batchSize);

  // Its capacity grows with room to spare.
  Extent addExtent() { return addExtent(false, 1); }
  // Its capacity is exactly the largest count so far, and at least `leastCapacity`.
  Extent addSteadyExtent(int64_t leastCapacity = 1) { return addExtent(true, leastCapacity); }
  Table addColumn(Extent rows) { return add({rows, 1, 0, false}); }
  Table addStarts(Extent spans) { return add({spans, 1, 1, false}); }
  Table addDense(Extent rows, int64_t columns) { return add({rows, columns, 0, true}); }
  Result addResult(Extent rows, int64_t columns) { return add(ResultSpec{rows, columns, false}); }
  Result addTotal(Extent rows) { return add(ResultSpec{rows, 1, true}); }
  // Where each span ends; or where it starts among `rows`, which another result must have.
  Result addEndsResult(Extent spans) {
    return add(ResultSpec{spans, 1, false, Extent::kNone, true});
  }
  Result addStartsResult(Extent spans, Extent rows) {
    return add(ResultSpec{spans, 1, false, rows});
  }

  BatchState addState(Extent rows, int64_t columns);

  // Structure that kernels compute. A plan gives such an extent only an upper bound.
  Extent addDeviceExtent();
  Table addDeviceColumn(Extent rows) { return add({rows, 1, 0, false, true}); }
  Table addDeviceStarts(Extent spans) { return add({spans, 1, 1, false, true}); }
  bool isOnDevice(Extent extent) const;
  bool isOnDevice(Table table) const;

  // `body` must stay where it is. Its results become this schema's, with the rows of all steps.
  LoopId addLoop(Schema& body);
  // For a loop's body: what stands in the outer schema for all steps, one after another.
  Extent overAllSteps(Extent extent);
  Table overAllSteps(Table table);
  // Call on a loop's body once all is declared.
  void close();

  // Null unless this is a loop's body.
  const Schema* outer() const { return outer_; }

  // Null unless several ranks share each batch.
  Sharing* sharing() const { return outer_ != nullptr ? outer_->sharing() : sharing_; }
  void setSharing(Sharing& sharing) { sharing_ = &sharing; }

  // From now on the two are one extent, and a batch in which they differ is refused.
  void requireSame(Extent a, Extent b, std::string complaint);
  Extent representative(Extent extent) const;

  // Long sums are cut into runs of this length, which a GPU adds up side by side.
  int runLength() const { return runLength_; }

  size_t extentCount() const { return extents_.size(); }
  const ExtentSpec& extent(Extent extent) const { return extents_[indexOf(extent)]; }
  const std::vector<TableSpec>& tables() const { return tables_; }
  const std::vector<ResultSpec>& results() const { return results_; }
  const std::vector<StateSpec>& states() const { return states_; }
  const std::vector<LoopSpec>& loops() const { return loops_; }
  const std::vector<RowMatch>& rowMatches() const { return rowMatches_; }

 private:
  Extent addExtent(bool isSteady, int64_t leastCapacity);
  Table add(TableSpec spec);
  Result add(ResultSpec spec);

  int runLength_ = 16;
  std::vector<ExtentSpec> extents_;
  std::vector<TableSpec> tables_;
  std::vector<ResultSpec> results_;
  std::vector<StateSpec> states_;
  std::vector<LoopSpec> loops_;
  std::vector<RowMatch> rowMatches_;
  Schema* outer_ = nullptr;
  Sharing* sharing_ = nullptr;
};

}  // namespace gserver
