#include "gserver/engine/unit_selection.h"

#include <numeric>

namespace gserver {
namespace {

// Makes `to` the starts of the chosen spans, and calls take(begin, end) for each.
template <class Take>
void selectSpans(std::span<const int32_t> starts, std::span<const int32_t> chosen,
                 std::vector<int32_t>& to, const Take& take) {
  to.assign(1, 0);
  for (const int32_t span : chosen) {
    to.push_back(to.back() + starts[span + 1] - starts[span]);
    take(starts[span], starts[span + 1]);
  }
}

// For a table that may be absent.
class Appender {
 public:
  Appender(const BatchPlan& source, Table from, BatchPlan& plan, Table to)
      : from_(source.read(from)), to_(to != Table::kNone ? &plan.table(to) : nullptr) {
    if (to_ != nullptr) to_->clear();
  }
  void append(int64_t begin, int64_t end) const {
    if (to_ != nullptr) to_->insert(to_->end(), from_.begin() + begin, from_.begin() + end);
  }

 private:
  std::span<const int32_t> from_;
  std::vector<int32_t>* to_;
};

}  // namespace

Extent unitsOf(const Rows& rows) {
  return rows.level == SequenceLevel::kPlain ? rows.extent : rows.sequences.count;
}

Rows declareUnits(Schema& schema, SequenceLevel level) {
  if (level == SequenceLevel::kPlain) return {};
  Rows rows{schema.addExtent(), level, {Extent::kSamples, schema.addStarts(Extent::kSamples)}};
  if (level == SequenceLevel::kNested) {
    rows.subSequences.count = schema.addExtent();
    rows.subSequences.starts = schema.addStarts(rows.subSequences.count);
    rows.firstSubs = schema.addStarts(Extent::kSamples);
  }
  return rows;
}

void selectUnits(const BatchPlan& source, const Rows& from, std::span<const int32_t> units,
                 BatchPlan& plan, const Rows& to, std::vector<int32_t>& rowIds) {
  if (to.level == SequenceLevel::kPlain) return rowIds.assign(units.begin(), units.end());
  rowIds.clear();
  selectSpans(source.read(from.sequences.starts), units, plan.table(to.sequences.starts),
              [&](int32_t begin, int32_t end) {
                rowIds.resize(rowIds.size() + end - begin);
                std::iota(rowIds.end() - (end - begin), rowIds.end(), begin);
              });
  plan.setCount(to.extent, std::ssize(rowIds));
  if (to.level != SequenceLevel::kNested) return;
  const auto oldStarts = source.read(from.subSequences.starts);
  std::vector<int32_t>& starts = plan.table(to.subSequences.starts);
  starts.assign(1, 0);
  selectSpans(source.read(from.firstSubs), units, plan.table(to.firstSubs),
              [&](int32_t begin, int32_t end) {
                for (int32_t sub = begin; sub < end; ++sub) {
                  starts.push_back(starts.back() + oldStarts[sub + 1] - oldStarts[sub]);
                }
              });
  plan.setCount(to.subSequences.count, std::ssize(starts) - 1);
}

void declareHostData(Schema& schema, const Signal& from, Signal& to) {
  const Extent rows = to.rows.extent;
  if (from.denseData != Table::kNone) to.denseData = schema.addDense(rows, to.width);
  if (from.entries.ids == Table::kNone) return;
  const bool isSparse = from.entries.starts != Table::kNone;
  HostEntries& entries = to.entries;
  entries.count = isSparse ? schema.addExtent() : rows;
  entries.ids = schema.addColumn(entries.count);
  if (isSparse) entries.starts = schema.addStarts(rows);
  if (from.entries.weights != Table::kNone) entries.weights = schema.addColumn(entries.count);
}

void selectHostData(const BatchPlan& source, const Signal& from, std::span<const int32_t> rowIds,
                    BatchPlan& plan, const Signal& to) {
  if (to.denseData != Table::kNone) {
    const Appender values(source, from.denseData, plan, to.denseData);
    for (const int32_t row : rowIds) values.append(row * to.width, (row + 1) * to.width);
  }
  if (to.entries.ids == Table::kNone) return;
  const Appender ids(source, from.entries.ids, plan, to.entries.ids);
  const Appender weights(source, from.entries.weights, plan, to.entries.weights);
  const auto take = [&](int32_t begin, int32_t end) {
    ids.append(begin, end);
    weights.append(begin, end);
  };
  if (to.entries.starts == Table::kNone) {
    for (const int32_t row : rowIds) take(row, row + 1);
    return;
  }
  selectSpans(source.read(from.entries.starts), rowIds, plan.table(to.entries.starts), take);
  plan.setCount(to.entries.count, plan.table(to.entries.starts).back());
}

}  // namespace gserver
