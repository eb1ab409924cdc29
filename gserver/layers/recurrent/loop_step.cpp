#include "gserver/layers/recurrent/loop_step.h"

#include <algorithm>
#include <utility>

#include "math/kernels/recurrent/kernels.h"

namespace gserver {

LoopStep::LoopStep(Step& outer, LoopId loop, bool isTraining)
    : Step(outer, loop, isTraining), outer_(outer), loop_(loop) {}

bool LoopStep::postpone(const View& rows, const OverAllSteps& record) {
  const auto array = layout().arrayOf(rows);
  const bool isTable = array && array->table != Table::kNone && array->view == rows;
  if (!isTable && extentOfRows(layout(), rows) == Extent::kNone) return false;
  postponed_.emplace_back(rows, record);
  return true;
}

void LoopStep::finishPass(const std::string& origin, int64_t leastSteps, const View& goesOn) {
  const size_t pass = passes_.size();
  math::Loop loop;
  loop.leastSteps = leastSteps;
  loop.goesOn = goesOn;
  passes_.push_back({split(), origin, std::move(loop)});
  // What the forward pass must store is known only when the backward pass has been recorded.
  outer_.recordLater([this, pass](math::Recorder& outer) {
    if (pass == 0) analyse();
    emitHoisted(passes_[pass], Place::kBefore, outer);
    emitLoop(pass, outer);
    emitHoisted(passes_[pass], Place::kAfter, outer);
  });
  outer_.setOrigin(origin);
  for (const auto& [rows, record] : std::exchange(postponed_, {})) {
    Usage& usage = *usageOf(rows);
    usage.lastUse = partOf(pass, Place::kAfter);
    usage.isMultipliedWhole = true;
    record(outer_, overAllSteps(rows));
  }
}

int LoopStep::partOf(size_t pass, Place place) {
  return 3 * static_cast<int>(pass) + static_cast<int>(place);
}

LoopStep::Usage* LoopStep::usageOf(const View& view) {
  const auto array = layout().arrayOf(view);
  if (!array) return nullptr;
  const std::pair key(array->table != Table::kNone, array->view.offset);
  return &usages_.try_emplace(key, Usage{*array}).first->second;
}

const View& LoopStep::allStepsOf(Usage& usage) {
  if (usage.allSteps) return usage.allSteps;
  const Schema& schema = layout().schema();
  const View& one = usage.array.view;
  if (usage.array.table != Table::kNone) {
    usage.allSteps = outer_.table(schema.tables()[indexOf(usage.array.table)].joined);
  } else if (const Extent rows = layout().extentOf(one); rows != Extent::kNone) {
    usage.allSteps = outer_.scratch(schema.extent(rows).total, one.columns);
  } else {
    const Layout& outer = layoutOf(outer_);
    const int64_t steps = outer.capacity(outer.schema().loops()[indexOf(loop_)].steps);
    usage.allSteps = outer_.scratchLike({.rows = steps * one.rows, .columns = one.columns});
  }
  return usage.allSteps;
}

View LoopStep::overAllSteps(const View& view) {
  Usage* usage = usageOf(view);
  if (usage == nullptr) return view;
  return allStepsOf(*usage).columnRange(view.offset - usage->array.view.offset, view.columns);
}

void LoopStep::analyse() {
  for (size_t index = 0; index < passes_.size(); ++index) {
    Pass& pass = passes_[index];
    pass.operations = pass.recorder.take();
    pass.places = hoist(layout(), pass.operations);
    for (size_t i = 0; i < pass.places.size(); ++i) {
      const int part = partOf(index, pass.places[i]);
      for (const math::Operand& operand : pass.operations[i].operands) {
        Usage* usage = usageOf(operand.view);
        if (usage == nullptr) continue;
        usage->uses |= 1 << part;
        usage->lastUse = std::max(usage->lastUse, part);
        usage->isMultipliedWhole |= pass.places[i] != Place::kInLoop;
        if (operand.access == math::Access::kRead) continue;
        usage->writes |= 1 << part;
        usage->firstWrite = std::min(usage->firstWrite, part);
      }
    }
  }
}

void LoopStep::emitHoisted(const Pass& pass, Place place, math::Recorder& outer) {
  for (size_t i = 0; i < pass.places.size(); ++i) {
    if (pass.places[i] != place) continue;
    const math::Operation& operation = pass.operations[i].operation;
    outer.setOrigin(operation.origin);
    if (const auto* product = std::get_if<math::DenseProduct>(&operation.work)) {
      const auto factor = [&](const View& view, bool isTransposed) -> math::Factor {
        if (isTransposed) return Transposed{overAllSteps(view)};
        return overAllSteps(view);
      };
      outer.multiply(Target{{overAllSteps(product->c.view), product->c.access}},
                     factor(product->a, product->transposeA),
                     factor(product->b, product->transposeB));
      continue;
    }
    math::KernelCall call = std::get<math::KernelCall>(operation.work);
    const Extent rows = layout().schema().extent(layout().extentOf(call.domain)).total;
    call.domain = outer_.shape(rows, call.domain.columns);
    for (math::Operand& operand : call.operands) operand.view = overAllSteps(operand.view);
    outer.record(std::move(call));
  }
}

void LoopStep::emitLoop(size_t index, math::Recorder& outer) {
  Pass& pass = passes_[index];
  if (std::ranges::count(pass.places, Place::kInLoop) == 0) return;
  const int part = partOf(index, Place::kInLoop);
  math::Recorder body;
  math::Recorder stores;
  for (math::Recorder* recorder : {&outer, &body, &stores}) recorder->setOrigin(pass.origin);
  for (auto& [key, usage] : usages_) {
    const Extent rows = layout().extentOf(usage.array.view);
    const View before = layout().rowsBefore(rows);
    View one = usage.array.view;
    const int scale = rows == Extent::kNone ? static_cast<int>(one.rows) : 1;
    if (rows == Extent::kNone) one.live = {};
    if ((usage.uses >> part & 1) != 0 && usage.firstWrite < part) {
      body.map(kernels::loadStep, assign(one), allStepsOf(usage), before, scale);
    }
    if ((usage.writes >> part & 1) != 0 && usage.lastUse > part) {
      const View& all = allStepsOf(usage);
      if (usage.firstWrite == part && usage.isMultipliedWhole)
        outer.map(kernels::leaveRows, assign(all));
      stores.launch(kernels::storeStep, one, update(all), one, before, scale);
    }
  }
  for (size_t i = 0; i < pass.places.size(); ++i) {
    if (pass.places[i] == Place::kInLoop) body.record(std::move(pass.operations[i]));
  }
  for (math::Recorded& store : stores.take()) body.record(std::move(store));
  std::vector<math::Recorded> operations = body.take();

  math::Loop& loop = pass.loop;
  loop.steadyProducts = steadyProducts(layout(), operations);
  if (rowsAreIndependent(layout(), operations)) loop.independentRows = shape(Extent::kSamples, 1);
  std::vector<math::Operand> outerOperands;
  for (math::Recorded& recorded : operations) {
    for (const math::Operand& operand : recorded.operands) {
      if (operand.view && !layout().owns(operand.view)) {
        outerOperands.push_back({operand.view, operand.access});
      }
    }
    body.record(std::move(recorded));
  }
  loop.body = body.finish();
  loop.feed = layout().bodyFeed();
  loop.feeds = layoutOf(outer_).stepFeeds(loop_, /*backwards=*/index > 0);
  outer.record(math::Recorded{
      {.work = std::make_shared<const math::Loop>(std::move(loop)), .origin = pass.origin},
      std::move(outerOperands)});
}

}  // namespace gserver
