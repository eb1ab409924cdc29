#include "gserver/predicted_output.h"

#include <bit>

namespace gserver {
namespace {

void readIds(const BatchResults& results, Result result, std::vector<int32_t>& ids) {
  ids.clear();
  if (result == Result::kNone) return;
  for (const float bits : results.values(result)) ids.push_back(std::bit_cast<int32_t>(bits));
}

// A table of starts comes without its last entry.
std::span<const int32_t> readStarts(const BatchResults& results, Result result, int64_t end,
                                    std::vector<int32_t>& starts) {
  readIds(results, result, starts);
  if (result != Result::kNone) starts.push_back(static_cast<int32_t>(end));
  return starts;
}

}  // namespace

PredictedOutput::PredictedOutput(Schema& schema, const Signal& signal) : signal_(&signal) {
  const Extent rows = signal.rows.extent;
  if (signal.rows.level != SequenceLevel::kPlain) {
    sequenceStarts_ = schema.addStartsResult(signal.rows.sequences.count, rows);
  }
  if (signal.rows.level == SequenceLevel::kNested) {
    subSequenceStarts_ = schema.addStartsResult(signal.rows.subSequences.count, rows);
  }
  if (signal.kind == Signal::Kind::kIds) {
    ids_ = schema.addResult(rows, signal.idsPerRow);
    if (signal.companion != nullptr) scores_ = schema.addResult(signal.companion->rows.extent, 1);
  } else if (signal.kind == Signal::Kind::kDense) {
    values_ = schema.addResult(rows, signal.width);
    if (signal.liveColumns != Extent::kNone) liveColumns_ = schema.addResult(signal.liveColumns, 0);
  } else {
    starts_ = schema.addStartsResult(rows, signal.entries.count);
    ids_ = schema.addResult(signal.entries.count, 1);
    if (signal.entries.weights != Table::kNone) values_ = schema.addResult(signal.entries.count, 1);
  }
}

void PredictedOutput::record(Step& step) const {
  const bool isSparse = starts_ != Result::kNone;
  const auto keepStarts = [&](Result result, Table starts) {
    if (result != Result::kNone) step.keep(result, step.table(starts));
  };
  keepStarts(starts_, signal_->entries.starts);
  keepStarts(sequenceStarts_, signal_->rows.sequences.starts);
  keepStarts(subSequenceStarts_, signal_->rows.subSequences.starts);
  if (ids_ != Result::kNone) step.keep(ids_, step.ids(*signal_));
  if (scores_ != Result::kNone) step.keep(scores_, step.value(*signal_->companion));
  if (values_ == Result::kNone) return;
  step.keep(values_, isSparse ? step.table(signal_->entries.weights) : step.value(*signal_));
}

OutputRows PredictedOutput::read(const BatchResults& results, Storage& storage) const {
  OutputRows output = readRows(results, storage);
  output.sequenceStarts = readStarts(results, sequenceStarts_, output.rows, storage.sequenceStarts);
  output.subSequenceStarts =
      readStarts(results, subSequenceStarts_, output.rows, storage.subSequenceStarts);
  if (scores_ != Result::kNone) output.scores = results.values(scores_);
  return output;
}

OutputRows PredictedOutput::readRows(const BatchResults& results, Storage& storage) const {
  readIds(results, ids_, storage.ids);
  const auto values = values_ != Result::kNone ? results.values(values_) : std::span<const float>();
  const int64_t width = signal_->width;
  if (starts_ != Result::kNone) {
    return {results.rows(starts_), width, values, storage.ids,
            readStarts(results, starts_, std::ssize(storage.ids), storage.starts)};
  }
  if (ids_ != Result::kNone) return {results.rows(ids_), signal_->idsPerRow, {}, storage.ids};
  const int64_t rows = results.rows(values_);
  if (liveColumns_ == Result::kNone) return {rows, width, values, {}};
  const int64_t live = results.rows(liveColumns_);
  storage.values.clear();
  for (int64_t row = 0; row < rows; ++row) {
    const auto part = values.subspan(row * width, live);
    storage.values.insert(storage.values.end(), part.begin(), part.end());
  }
  return {rows, live, storage.values, {}};
}

}  // namespace gserver
