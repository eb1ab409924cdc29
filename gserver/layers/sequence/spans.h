#pragma once

#include "gserver/layer_setup.h"
#include "math/kernels/sequence/kernels.h"

// What the layers that read a sequence structure share.
namespace gserver {

// Each refuses a signal that lacks them.
const Spans& sequencesOf(const Signal& signal);
const Spans& subSequencesOf(const Signal& signal);
// The sub-sequences if there are any, else the sequences.
const Spans& innermostSpansOf(const Signal& signal);
// Whether a config's trans_type names the sub-sequences.
bool worksOnSubSequences(const paddle::LayerConfig& config);

// Two counts that must be equal. The engine compares them once a batch is planned, which is too
// late for a layer that reads both as it plans: that calls `check` first.
class EqualCounts {
 public:
  EqualCounts(LayerSetup& setup, Extent a, Extent b, const std::string& complaint);
  void check(const BatchPlan& plan) const;

 private:
  Schema::RowMatch match_;
};

EqualCounts requireRowForEach(LayerSetup& setup, const Signal& signal, const Spans& spans);
EqualCounts requireEquallyManySequences(LayerSetup& setup, const Signal& a, const Signal& b);

// For a cost whose config gives the number of classes as its size: one value for each sequence.
const Signal& costOfSequences(LayerSetup& setup, int64_t classes, const Spans& sequences);

// A launch with a row for each span, and about as many lanes as `perRow` times its rows.
View overSpans(Step& step, const Spans& spans, Extent rows, int64_t perRow = 1);
// Each row of x is a matrix of the given width, row after row. This is their sum.
View sumOfStackedRows(Step& step, const View& x, int64_t width);

// The span that holds each row. It is worked out wherever the spans are.
class SpanOfRows {
 public:
  SpanOfRows(Schema& schema, Extent rows, const Spans& spans);

  void plan(BatchPlan& plan) const;
  View view(Step& step) const;
  View starts(Step& step) const { return step.table(spans_.starts); }

 private:
  Extent rows_;
  Spans spans_;
  Table planned_ = Table::kNone;
};

}  // namespace gserver
