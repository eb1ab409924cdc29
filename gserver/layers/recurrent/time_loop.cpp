// How a TimeLoop is declared and recorded. time_plan.cpp has its work on the host.
#include "gserver/layers/recurrent/time_loop.h"

#include <algorithm>
#include <utility>

#include "gserver/engine/unit_selection.h"
#include "gserver/layers/recurrent/loop_step.h"
#include "math/error.h"
#include "math/kernels/recurrent/kernels.h"

namespace gserver {
namespace {

// The host has the columns of such rows but not their values, so they pass as dense ones.
bool isComputedSparse(const Signal& x) { return x.kind == Signal::Kind::kSparse && x.slot < 0; }

}  // namespace

View contentsOf(Step& step, const Signal& signal) {
  return signal.kind == Signal::Kind::kIds ? step.ids(signal) : step.value(signal);
}

Signal& addSignalLike(NetworkParts& network, const Signal& like, const Rows& rows) {
  const bool hasIds = like.kind == Signal::Kind::kIds;
  Signal& signal = network.signals.emplace_back(
      Signal{like.name, hasIds ? like.kind : Signal::Kind::kDense, like.width, rows});
  signal.idsPerRow = like.idsPerRow;
  if (hasIds) signal.slot = like.slot;  // so that its readers limit the data's ids
  signal.imageHeight = like.imageHeight;
  signal.imageWidth = like.imageWidth;
  return signal;
}

TimeLoop::TimeLoop(NetworkParts& outer, std::string origin, bool reversed)
    : outer_(outer),
      origin_(std::move(origin)),
      reversed_(reversed),
      inner_(outer.parameters, outer.batchSize),
      id_(outer.schema.addLoop(inner_.schema)),
      order_(outer.schema.addColumn(outer.schema.addExtent())),
      units_(inner_.schema.addColumn(Extent::kSamples)),
      places_(inner_.schema.addColumn(Extent::kSamples)) {
  inner_.isTraining = outer.isTraining;
  inner_.isOnGpu = outer.isOnGpu;
  inner_.slotNames = outer.slotNames;
  inner_.slotTypes = outer.slotTypes;
}

TimeLoop::TimeLoop(NetworkParts& outer, std::string origin, Search search)
    : TimeLoop(outer, std::move(origin), false) {
  search_ = search;
  inner_.isTraining = false;
}

TimeLoop::~TimeLoop() = default;

void TimeLoop::addSource(const Signal& x, const Rows& rows) {
  const Schema& schema = outer_.schema;
  if (schema.isOnDevice(rows.extent) || schema.isOnDevice(rows.sequences.starts) ||
      schema.isOnDevice(rows.subSequences.starts)) {
    throw math::Error(
        "it needs the lengths of \"{}\" before a batch runs, but a layer computes them; select "
        "after this layer, or by indices from a data layer",
        x.name);
  }
  sources_.push_back({x.name, unitsOf(rows)});
}

Signal& TimeLoop::addInput(const Signal& x, const Rows& rows, Use use) {
  addSource(x, rows);
  Input input{&x, rows, Table::kNone, nullptr, Table::kNone};
  if (use != Use::kStatic && rows.level != SequenceLevel::kPlain) {
    const bool bySubSequence = use == Use::kSteps && rows.level == SequenceLevel::kNested;
    input.units = bySubSequence ? Rows{rows.extent, SequenceLevel::kSequence, rows.subSequences}
                                : Rows{rows.extent};
    input.firstUnits = bySubSequence ? rows.firstSubs : rows.sequences.starts;
    if (leadingRows_.level == SequenceLevel::kPlain) {
      leadingRows_ = bySubSequence ? Rows{rows.subSequences.count,
                                          SequenceLevel::kSequence,
                                          {rows.sequences.count, rows.firstSubs}}
                                   : rows;
    }
  }
  Signal& inner = addSignalLike(inner_, x, declareUnits(inner_.schema, input.units.level));
  inner.needsGradient = x.needsGradient && inner_.isTraining;
  if (use != Use::kRows && !isComputedSparse(x)) {
    inner.kind = x.kind;
    inner.slot = x.slot;
    declareHostData(inner_.schema, x, inner);
  }
  input.inner = &inner;
  input.rowIds = inner_.schema.addColumn(inner.rows.extent);
  inputs_.push_back(input);
  return inner;
}

const TimeLoop::Input& TimeLoop::leadingInput() const {
  const auto found = std::ranges::find_if(
      inputs_, [](const Input& input) { return input.firstUnits != Table::kNone; });
  if (found == inputs_.end()) {
    throw math::Error("it needs sequences, but the data provider gives its input none");
  }
  return *found;
}

Signal& TimeLoop::addMemory(const std::string& name, int64_t width, const Signal* boot) {
  const Signal zeros{name, Signal::Kind::kDense, width};
  if (boot != nullptr) {
    addSource(*boot, boot->rows);
    boot->kind == Signal::Kind::kIds ? outer_.requireIds(*boot, width, false)
                                     : requireValues(*boot, width);
  }
  const Signal& first = boot != nullptr ? *boot : zeros;
  Signal& now = addSignalLike(inner_, first, declareUnits(inner_.schema, first.rows.level));
  now.name = name;
  now.width = width;
  now.slot = -1;
  now.needsGradient = inner_.isTraining && now.kind == Signal::Kind::kDense;
  memories_.push_back({&now, boot, inner_.schema.addColumn(now.rows.extent)});
  return now;
}

Signal& TimeLoop::addCarriedMemory(const std::string& name, int64_t width) {
  if (reversed_) throw math::Error("a reversed layer cannot be used with --prev_batch_state");
  const Signal& boot = addSignalLike(outer_, {name, Signal::Kind::kDense, width}, {samples()});
  Signal& now = addMemory(name, width, &boot);
  memories_.back().carried = outer_.schema.addState(samples(), width);
  return now;
}

void TimeLoop::requireUnitForEachSample(const Signal& y) {
  inner_.schema.requireSame(
      Extent::kSamples, unitsOf(y.rows),
      fmt::format(R"(a step's samples and the rows or sequences of "{}" must be equally many)",
                  y.name));
}

void TimeLoop::remember(const Signal& memory, const Signal& next) {
  memory.kind == Signal::Kind::kIds ? inner_.requireIds(next, memory.width, false)
                                    : requireValues(next, memory.width);
  if (next.rows.level != memory.rows.level) {
    throw math::Error(
        R"(memory "{}" and "{}" must both be plain rows or both be sequences of one level; a )"
        "memory takes its level from its boot layer",
        memory.name, next.name);
  }
  requireUnitForEachSample(next);
  Memory& entry = *std::ranges::find(memories_, &memory, &Memory::now);
  entry.next = &next;
  entry.endings = inner_.schema.addColumn(next.rows.extent);
}

const TimeLoop::Nesting& TimeLoop::nestingOf(const Signal& y) {
  if (y.rows.level == SequenceLevel::kNested) {
    throw math::Error("a step cannot return a nested sequence, as \"{}\" is", y.name);
  }
  for (const Nesting& nesting : nestings_) {
    if (nesting.inner.sequences.starts == y.rows.sequences.starts) return nesting;
  }
  Schema& schema = outer_.schema;
  const Extent samples = leadingRows_.sequences.count;
  const Rows outer{schema.addExtent(),
                   SequenceLevel::kNested,
                   {samples, schema.addStarts(samples)},
                   {leadingRows_.extent, schema.addStarts(leadingRows_.extent)},
                   leadingInput().firstUnits};
  return nestings_.emplace_back(Nesting{y.rows, outer, inner_.schema.addColumn(y.rows.extent)});
}

Rows TimeLoop::rowsOfOutput(const Signal& y) {
  leadingInput();
  requireUnitForEachSample(y);
  return y.rows.level == SequenceLevel::kPlain ? leadingRows_ : nestingOf(y).outer;
}

void TimeLoop::addOutput(const Signal& y, const Signal& outer) {
  outputs_.push_back(
      {&y, &outer, y.rows.level == SequenceLevel::kPlain ? places_ : nestingOf(y).rowIds});
}

Signal& TimeLoop::addAllSteps(const Signal& y) {
  const auto all = [&](auto id) { return inner_.schema.overAllSteps(id); };
  const Rows& rows = y.rows;
  Signal& outer = addSignalLike(outer_, y,
                                {all(rows.extent),
                                 rows.level,
                                 {all(rows.sequences.count), all(rows.sequences.starts)},
                                 {all(rows.subSequences.count), all(rows.subSequences.starts)},
                                 all(rows.firstSubs)});
  if (y.companion != nullptr) outer.companion = &addAllSteps(*y.companion);
  if (y.entries.ids == Table::kNone || isComputedSparse(y)) {
    outputs_.push_back({&y, &outer, Table::kNone});
  } else {
    outer.kind = y.kind;
    outer.entries = {all(y.entries.count), all(y.entries.ids), all(y.entries.starts),
                     all(y.entries.weights)};
  }
  return outer;
}

void TimeLoop::close() {
  if (search_.paths == 0) leadingInput();
  for (const auto& [name, gradient] : inner_.rowGradients) {
    for (const RowUse& use : gradient.uses()) {
      const HostEntries ids = use.touchedIds();
      const HostEntries all{inner_.schema.overAllSteps(ids.count),
                            inner_.schema.overAllSteps(ids.ids)};
      tableUses_.push_back({&use, &outer_.useRows(gradient.table(), all)});
    }
  }
  inner_.schema.close();
  for (const auto& [slot, limit] : inner_.idLimits) {
    outer_.requireIds({.name = {}, .kind = Signal::Kind::kIds, .slot = slot}, limit.end,
                      limit.allowsNone);
  }
}

View TimeLoop::newRelay(Step& outer, const Memory& memory) const {
  const auto capacity = [&](const Signal* x) { return step_->shape(x->rows.extent, 1).rows; };
  return outer.scratchLike(
      {.rows = std::max(capacity(memory.now), capacity(memory.next)),
       .columns = memory.now->kind == Signal::Kind::kIds ? 1 : memory.now->width});
}

// A sample without steps keeps its state, and a place that the batch lacks loses it.
void TimeLoop::startCarried(Step& outer, const Memory& memory) const {
  const View state = outer.state(memory.carried);
  const View boot = outer.value(*memory.boot);
  outer.map(kernels::copyRows, assign(boot), state);
  outer.map(kernels::fill, assign(state), 0);
  outer.launch(kernels::copyRows, boot, update(state), boot);
}

void TimeLoop::forward(Step& step) {
  step_ = std::make_unique<LoopStep>(step, id_, step.isTraining() && inner_.isTraining);
  LoopStep& inner = *step_;
  inner.useClock(search_.clock);
  inner.setOrigin(origin_);
  for (const auto& [x, units, firstUnits, seen, rowIds] : inputs_) {
    if (seen->entries.ids != Table::kNone) continue;  // the plan has brought it
    const Target to =
        seen->kind == Signal::Kind::kIds ? assign(inner.ids(*seen)) : inner.placeValue(*seen);
    inner.map(kernels::pickRows, to, contentsOf(step, *x), inner.table(rowIds));
  }
  std::vector<View> relays;
  for (const Memory& memory : memories_) {
    if (memory.carried != BatchState::kNone) startCarried(step, memory);
    inner.map(kernels::chooseRows, assign(contentsOf(inner, *memory.now)),
              relays.emplace_back(newRelay(step, memory)),
              memory.boot != nullptr ? contentsOf(step, *memory.boot) : View{},
              inner.table(memory.bootRows));
  }

  body_.forward(inner);

  inner.setOrigin(origin_);
  for (size_t i = 0; i < memories_.size(); ++i) {
    const Memory& memory = memories_[i];
    const View next = contentsOf(inner, *memory.next);
    inner.launch(kernels::copyRows, next, update(relays[i]), next);
    if (memory.carried == BatchState::kNone) continue;
    inner.launch(kernels::placeRows, next, update(step.state(memory.carried)), next,
                 inner.table(memory.endings));
  }
  for (const Output& output : outputs_) {
    const View y = contentsOf(inner, *output.inner);
    const View gathered = contentsOf(step, *output.outer);
    if (output.rowIds != Table::kNone) {
      step.map(kernels::leaveRows, assign(gathered));
      inner.launch(kernels::placeRows, y, update(gathered), y, inner.table(output.rowIds));
    } else if (!inner.postpone(y, [gathered](Step& outer, const View& all) {
                 outer.map(kernels::copyRows, assign(gathered), all);
               })) {
      throw math::Error("{}: an evaluator in a step cannot read \"{}\"", origin_,
                        output.inner->name);
    }
  }
  inner.finishPass(origin_, search_.mostSteps, search_.goesOn);
}

void TimeLoop::backward(Step& step) {
  LoopStep& inner = *step_;
  inner.setOrigin(origin_);
  for (const auto& [y, outer, rowIds] : outputs_) {
    if (rowIds == Table::kNone || !outer->needsGradient || !y->needsGradient) continue;
    inner.map(kernels::pickRows, inner.toGradient(*y), step.gradient(*outer), inner.table(rowIds));
  }
  std::vector<View> relays;
  for (const Memory& memory : memories_) {
    const bool passesOn = memory.now->needsGradient && memory.next->needsGradient;
    relays.push_back(passesOn ? newRelay(step, memory) : View{});
    if (!passesOn) continue;
    inner.map(kernels::chooseRows, inner.toGradient(*memory.next), relays.back(), {},
              inner.table(memory.endings));
  }

  body_.backward(inner);

  inner.setOrigin(origin_);
  for (const Output& output : outputs_) {
    if (output.rowIds != Table::kNone || !output.outer->needsGradient) continue;
    inner.postpone(inner.gradient(*output.inner),
                   [shown = output.outer](Step& outer, const View& all) {
                     outer.copy(outer.toGradient(*shown), all);
                   });
  }
  for (const TableUse& use : tableUses_) {
    const TouchedRows& touched = use.inStep->recorded();
    const View rows = inner.scratch(use.inStep->touchedIds().count, touched.source.columns);
    inner.multiply(assign(rows), touched.sums, touched.source);
    inner.postpone(rows,
                   [use](Step& outer, const View& all) { use.overall->backward(outer, all); });
  }
  const auto addToSample = [&](const Signal& outer, const Signal& seen, Table rowIds) {
    if (!outer.needsGradient || !seen.needsGradient) return;
    const View dx = inner.gradient(seen);
    inner.launch(kernels::placeRowsAgain, dx, addTo(step.gradient(outer)), dx, inner.table(rowIds));
  };
  for (size_t i = 0; i < memories_.size(); ++i) {
    const Memory& memory = memories_[i];
    if (memory.boot != nullptr) addToSample(*memory.boot, *memory.now, memory.bootRows);
    if (!relays[i]) continue;
    const View gradient = inner.gradient(*memory.now);
    inner.launch(kernels::copyRows, gradient, update(relays[i]), gradient);
  }
  // These come first, so that no step can overwrite what another has added.
  for (const Input& input : inputs_) {
    if (input.firstUnits == Table::kNone) addToSample(*input.outer, *input.inner, input.rowIds);
  }
  for (const auto& [x, units, firstUnits, seen, rowIds] : inputs_) {
    if (firstUnits == Table::kNone || !x->needsGradient) continue;
    Target to = step.toGradient(*x);
    if (to.access == math::Access::kAssign) {
      step.map(kernels::leaveRows, to);
      to = update(to.view);
    }
    const View dx = inner.gradient(*seen);
    inner.launch(kernels::placeRows, dx, to, dx, inner.table(rowIds));
  }
  inner.finishPass(origin_);
}

}  // namespace gserver
