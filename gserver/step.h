#pragma once

#include <functional>
#include <unordered_map>

#include "gserver/engine/layout.h"
#include "gserver/engine/result_ring.h"
#include "gserver/layer_signal.h"
#include "gserver/parameters/parameter.h"
#include "math/recorder.h"

namespace gserver {

namespace kernels = math::kernels;
using math::addTo;
using math::assign;
using math::Target;
using math::Transposed;
using math::update;
using math::View;

// What layers record their work on. It is recorded once and replayed for many batches, so nothing
// here tells a layer about one batch, or about the device.
class Step : public math::Recorder {
 public:
  Step(Layout& layout, const ResultRing& results, bool isTraining)
      : layout_(layout), results_(results), isTraining_(isTraining) {}

  virtual ~Step() = default;

  bool isTraining() const { return isTraining_; }
  virtual View clock() const { return layout_.clock(); }
  View table(Table table);
  // Stands in for a table that the host does not make.
  void provide(Table table, const View& view) { provided_[table] = view; }
  View shape(Extent rows, int64_t columns) const { return layout_.shape(rows, columns); }
  View scratch(Extent rows, int64_t columns) { return layout_.scratch(shape(rows, columns)); }
  View scratchLike(const View& shape) { return layout_.scratch(shape); }
  // All its capacity, with no live count.
  View state(BatchState state) const { return layout_.state(state); }
  // Where a kernel writes the count of an extent that is on the device.
  Target toCount(Extent extent) const { return assign(shape(extent, 1).liveCount()); }

  // Dense rows. Sparse ones are written out in full on first use.
  View value(const Signal& signal);
  // An absent view for a null signal.
  View value(const Signal* signal) { return signal != nullptr ? value(*signal) : View{}; }
  View ids(const Signal& signal);
  // Gives dense data a place on the device other than its table.
  Target placeValue(const Signal& signal);
  math::SparseView sparse(const HostEntries& entries);
  // Rows of `width` that are at least 1 in the columns that ids or sparse rows name, else 0.
  View indicator(const Signal& signal, int64_t width);

  // The sum of what its readers have contributed.
  View gradient(const Signal& signal);
  // Where a reader contributes: the first one assigns, and the others add.
  Target toGradient(const Signal& signal);

  View value(const Parameter& parameter) const {
    return isTraining_ ? parameter.value : parameter.shown;
  }
  View value(const Parameter* parameter) const {
    return parameter != nullptr ? value(*parameter) : View{};
  }
  static Target toGradient(const Parameter& parameter) { return addTo(parameter.gradient); }

  // total = the sum of x's rows
  void sumRows(const Target& total, const View& x);
  // Leaves `rows` for the host, or their sum if the result is a total.
  void keep(Result result, const View& rows);

  // In a loop over time steps, this arranges that `record` is called after the loop, with the rows
  // of all steps. It returns false outside a loop, and for anything but the rows of an extent.
  using OverAllSteps = std::function<void(Step& outer, const View& rows)>;
  virtual bool postpone(const View& /*rows*/, const OverAllSteps& /*record*/) { return false; }

 protected:
  // For the body of a loop that `outer` runs.
  Step(Step& outer, LoopId loop, bool isTraining);
  Layout& layout() const { return layout_; }
  static Layout& layoutOf(const Step& step) { return step.layout_; }

 private:
  struct Places {
    View value;
    View gradient;
  };

  View spread(const Signal& signal, int64_t width, Table weights);
  View sumRuns(const View& x);

  Layout& layout_;
  const ResultRing& results_;
  bool isTraining_;
  std::unordered_map<const Signal*, Places> places_;
  std::unordered_map<Table, View> provided_;
};

}  // namespace gserver
