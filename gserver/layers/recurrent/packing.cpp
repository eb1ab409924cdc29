#include "gserver/layers/recurrent/packing.h"

#include "gserver/layers/recurrent/time_loop.h"
#include "math/kernels/recurrent/kernels.h"

namespace gserver {
namespace {

class Packing final : public Layer {
 public:
  Packing(const Padded& padded, const Signal& y, Table places)
      : x_(*padded.rows), marks_(*padded.marks), y_(y), places_(places) {}

  void plan(BatchPlan& plan) const override {
    plan.setCount(y_.rows.extent, plan.count(x_.rows.extent));
  }

  void forward(Step& step) override {
    const Rows& rows = y_.rows;
    const bool isNested = rows.level == SequenceLevel::kNested;
    const Spans& from = isNested ? x_.rows.subSequences : x_.rows.sequences;
    const Spans& to = isNested ? rows.subSequences : rows.sequences;
    const View rowIds = step.scratch(rows.extent, 1);
    step.launch(kernels::listMarkedRows, {.rows = 1, .columns = 1}, step.toCount(rows.extent),
                update(rowIds), update(step.table(to.starts)),
                update(isNested ? step.table(rows.sequences.starts) : View{}), step.ids(marks_),
                step.table(from.starts), step.table(places_), step.shape(to.count, 1).liveCount(),
                step.table(rows.firstSubs), step.shape(rows.sequences.count, 1).liveCount());
    step.map(kernels::pickRows, assign(contentsOf(step, y_)), contentsOf(step, x_), rowIds);
  }

 private:
  const Signal &x_, &marks_, &y_;
  Table places_;
};

}  // namespace

Signal& addPacking(NetworkParts& network, LayerStack& stack, const std::string& origin,
                   const Padded& padded, const ResultList* results) {
  Schema& schema = network.schema;
  Rows rows = padded.rows->rows;
  rows.extent = schema.addDeviceExtent();
  rows.sequences.starts = schema.addDeviceStarts(rows.sequences.count);
  if (results != nullptr) {
    rows.subSequences.count = results->scores->rows.extent;
    rows.firstSubs = results->firstResults;
  }
  if (rows.level == SequenceLevel::kNested) {
    rows.subSequences.starts = schema.addDeviceStarts(rows.subSequences.count);
  }
  Signal& y = addSignalLike(network, *padded.rows, rows);
  // The words are their own marks.
  if (results != nullptr && padded.marks == padded.rows) y.companion = results->scores;
  stack.add(
      origin,
      std::make_unique<Packing>(padded, y, results != nullptr ? results->places : Table::kNone),
      false);
  return y;
}

}  // namespace gserver
