#include "gserver/layers/sequence/spans.h"

#include <algorithm>
#include <bit>

#include "gserver/engine/row_groups.h"
#include "gserver/layers/recipes.h"

namespace gserver {

const Spans& sequencesOf(const Signal& signal) {
  if (signal.rows.level != SequenceLevel::kPlain) return signal.rows.sequences;
  throw math::Error("it needs sequences, but the data provider gives \"{}\" none", signal.name);
}

const Spans& subSequencesOf(const Signal& signal) {
  if (signal.rows.level == SequenceLevel::kNested) return signal.rows.subSequences;
  throw math::Error("it needs nested sequences, but the data provider gives \"{}\" none",
                    signal.name);
}

const Spans& innermostSpansOf(const Signal& signal) {
  return signal.rows.level == SequenceLevel::kNested ? subSequencesOf(signal) : sequencesOf(signal);
}

bool worksOnSubSequences(const paddle::LayerConfig& config) {
  if (config.trans_type() != "seq" && config.trans_type() != "non-seq") {
    throw math::Error(R"(trans_type must be "non-seq" or "seq")");
  }
  return config.trans_type() == "seq";
}

EqualCounts::EqualCounts(LayerSetup& setup, Extent a, Extent b, const std::string& complaint)
    : match_{a, b, fmt::format(R"(layer "{}": {})", setup.config().name(), complaint)} {
  setup.schema().requireSame(a, b, match_.complaint);
}

void EqualCounts::check(const BatchPlan& plan) const {
  if (plan.count(match_.a) == plan.count(match_.b)) return;
  throw math::Error("{}, but a batch has {} and {}", match_.complaint, plan.count(match_.a),
                    plan.count(match_.b));
}

EqualCounts requireRowForEach(LayerSetup& setup, const Signal& signal, const Spans& spans) {
  return {
      setup, signal.rows.extent, spans.count,
      fmt::format(R"("{}" must have as many rows as there are sequences to go with)", signal.name)};
}

EqualCounts requireEquallyManySequences(LayerSetup& setup, const Signal& a, const Signal& b) {
  return {setup, sequencesOf(a).count, sequencesOf(b).count,
          fmt::format(R"("{}" and "{}" must have equally many sequences)", a.name, b.name)};
}

const Signal& costOfSequences(LayerSetup& setup, int64_t classes, const Spans& sequences) {
  paddle::LayerConfig& config = setup.config();
  if (classes < 2) throw math::Error("its input has width 1, but it needs 2 classes or more");
  if (config.has_size() && setup.statedSize() != classes) {
    throw math::Error("its size is {}, but its input has {} classes", config.size(), classes);
  }
  config.clear_size();
  const Signal& cost = setup.output(1, {sequences.count});
  config.set_size(classes);
  return cost;
}

View overSpans(Step& step, const Spans& spans, Extent rows, int64_t perRow) {
  View domain = step.shape(spans.count, 1);
  const int64_t estimate =
      2 + perRow * step.shape(rows, 1).rows / std::max<int64_t>(1, domain.rows);
  // The width may be compiled into a GPU's kernel, so it takes few values. No team is wider.
  constexpr uint64_t kWidest = 128;
  domain.columns = static_cast<int64_t>(std::min(kWidest, std::bit_ceil<uint64_t>(estimate)));
  return domain;
}

View sumOfStackedRows(Step& step, const View& x, int64_t width) {
  const View sum = scratchRow(step, x.columns);
  step.sumRows(assign(sum), x);
  return {sum.buffer, sum.offset, x.columns / width, width, width};
}

SpanOfRows::SpanOfRows(Schema& schema, Extent rows, const Spans& spans)
    : rows_(rows), spans_(spans) {
  if (!schema.isOnDevice(spans.starts)) planned_ = schema.addColumn(rows);
}

void SpanOfRows::plan(BatchPlan& plan) const {
  if (planned_ != Table::kNone) invertStarts(plan.read(spans_.starts), plan.table(planned_));
}

View SpanOfRows::view(Step& step) const {
  if (planned_ != Table::kNone) return step.table(planned_);
  const View spanOf = step.scratch(rows_, 1);
  step.launch(kernels::findSpans, spanOf, assign(spanOf), starts(step), starts(step).liveCount());
  return spanOf;
}

}  // namespace gserver
