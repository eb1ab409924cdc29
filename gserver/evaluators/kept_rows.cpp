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

}  // namespace gserver
