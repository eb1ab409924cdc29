#include "gserver/step.h"

#include "math/error.h"

namespace gserver {

Step::Step(Step& outer, LoopId loop, bool isTraining)
    : Step(outer.layout_.body(loop), outer.results_, isTraining) {
  if (outer.prefersSparseLibrary()) preferSparseLibrary();
}

View Step::table(Table table) {
  const auto found = provided_.find(table);
  return found != provided_.end() ? found->second : layout_.table(table);
}

View Step::value(const Signal& signal) {
  if (signal.container != nullptr) {
    return value(*signal.container).columnRange(signal.firstColumn, signal.width);
  }
  View& place = places_[&signal].value;
  if (!place && signal.denseData != Table::kNone) return table(signal.denseData);
  if (!place) {
    place = signal.kind == Signal::Kind::kSparse
                ? spread(signal, signal.width, signal.entries.weights)
                : scratch(signal.rows.extent, signal.width);
  }
  return place;
}

Target Step::placeValue(const Signal& signal) {
  if (signal.denseData != Table::kNone)
    places_[&signal].value = scratch(signal.rows.extent, signal.width);
  return assign(value(signal));
}

View Step::ids(const Signal& signal) {
  if (signal.entries.ids != Table::kNone) return table(signal.entries.ids);
  View& place = places_[&signal].value;
  if (!place) place = scratch(signal.rows.extent, signal.idsPerRow);
  return place;
}

math::SparseView Step::sparse(const HostEntries& entries) {
  return {table(entries.starts), table(entries.ids), table(entries.weights),
          layout_.capacity(entries.count)};
}

View Step::indicator(const Signal& signal, int64_t width) {
  return spread(signal, width, Table::kNone);
}

View Step::spread(const Signal& signal, int64_t width, Table weights) {
  const View dense = scratch(signal.rows.extent, width);
  map(kernels::fill, assign(dense), 0);
  launch(kernels::spreadEntries, dense.columnRange(0, 1), addTo(dense),
         table(signal.entries.starts), ids(signal), table(weights));
  return dense;
}

View Step::gradient(const Signal& signal) {
  if (signal.container != nullptr) {
    return gradient(*signal.container).columnRange(signal.firstColumn, signal.width);
  }
  if (!places_[&signal].gradient) map(kernels::fill, toGradient(signal), 0);
  return places_[&signal].gradient;
}

Target Step::toGradient(const Signal& signal) {
  View& place = places_[&signal].gradient;
  if (place) return addTo(place);
  place = scratch(signal.rows.extent, signal.width);
  return assign(place);
}

View Step::sumRuns(const View& x) {
  const int length = layout_.schema().runLength();
  const View sums = scratchLike({.rows = (x.rows + length - 1) / length, .columns = x.columns});
  map(kernels::sumRowBlocks, assign(sums), x, x.liveCount(), static_cast<int>(x.rows), length);
  return sums;
}

void Step::sumRows(const Target& total, const View& x) {
  const bool outlivesStep = total.access == math::Access::kAdd && !layout_.owns(total.view);
  if (outlivesStep &&
      postpone(x, [total](Step& outer, const View& all) { outer.sumRows(total, all); })) {
    return;
  }
  const View sums = sumRuns(x);
  const auto count = static_cast<int>(sums.rows);
  map(kernels::sumRowBlocks, total, sums, {}, count, count);
}

void Step::keep(Result result, const View& rows) {
  if (postpone(rows, [result](Step& outer, const View& all) { outer.keep(result, all); })) return;
  if (layout_.isBody()) throw math::Error("a layer cannot report such rows from a recurrent group");
  const auto& spec = layout_.schema().results()[indexOf(result)];
  const View field = results_.field(result);
  const View kept = spec.isTotal ? sumRuns(rows) : rows;
  launch(kernels::keepResult, kept, update(field), kept, clock());
  if (!layout_.schema().isOnDevice(spec.rows)) return;
  const View count = shape(spec.rows, 1).liveCount();
  launch(kernels::keepResult, count, update(field.columnRange(field.columns - 1, 1)), count,
         clock());
}

}  // namespace gserver
