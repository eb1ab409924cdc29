#include "gserver/evaluators/kept_rows.h"

namespace gserver {

KeptColumn::KeptColumn(NetworkParts& network, const Signal* signal) : signal_(signal) {
  if (signal == nullptr) return;
  if (signal->kind == Signal::Kind::kIds) network.requireIds(*signal, INT32_MAX, false);
  result_ = network.schema.addResult(signal->rows.extent, 1);
}

void KeptColumn::record(Step& step) const {
  if (signal_ == nullptr) return;
  step.keep(result_, signal_->kind == Signal::Kind::kIds
                         ? step.ids(*signal_)
                         : step.value(*signal_).columnRange(signal_->width - 1, 1));
}

ColumnOfBatch KeptColumn::read(const BatchResults& results) const {
  if (signal_ == nullptr) return {};
  return {results.values(result_), signal_->kind == Signal::Kind::kIds};
}

KeptStarts::KeptStarts(Schema& schema, const Spans& spans) : starts_(spans.starts) {
  if (starts_ != Table::kNone) ends_ = schema.addEndsResult(spans.count);
}

void KeptStarts::record(Step& step) const {
  if (starts_ == Table::kNone) return;
  View ends = step.table(starts_);
  ends.offset += ends.stride;
  --ends.rows;
  step.keep(ends_, ends);
}

std::vector<int32_t> KeptStarts::read(const BatchResults& results) const {
  if (starts_ == Table::kNone) return {};
  std::vector<int32_t> starts = {0};
  for (const float bits : results.values(ends_)) starts.push_back(std::bit_cast<int32_t>(bits));
  return starts;
}

void KeptWinners::record(Step& step) const {
  const View scores = step.value(scores_);
  const View winners = step.scratch(scores_.rows.extent, 1);
  step.launch(kernels::argMax, scores, assign(winners), scores);
  step.keep(result_, winners);
}

}  // namespace gserver
