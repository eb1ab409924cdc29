#include "gserver/layers/sequence/table_program.h"

#include <algorithm>

namespace gserver {
namespace {

// kNone if the device computes the signal.
Table hostTableOf(const Signal& signal) {
  return signal.kind == Signal::Kind::kIds ? signal.entries.ids : signal.denseData;
}

bool isOnDevice(const Schema& schema, const TableProgram::Operand& operand) {
  const Table table = operand.signal != nullptr ? hostTableOf(*operand.signal) : operand.table;
  if (table != Table::kNone) return schema.isOnDevice(table);
  return operand.signal != nullptr ||
         (operand.count != Extent::kNone && schema.isOnDevice(operand.count));
}

}  // namespace

TableProgram::TableProgram(LayerSetup& setup, std::initializer_list<Operand> inputs,
                           Complaint complaint)
    : schema_(setup.schema()),
      layerName_(setup.config().name()),
      complaint_(complaint),
      runsOnDevice_(std::ranges::any_of(
          inputs, [&](const Operand& input) { return isOnDevice(schema_, input); })) {
  if (!runsOnDevice_) return;
  oneRow_ = schema_.addSteadyExtent();
  if (complaint != nullptr) fault_ = schema_.addResult(oneRow_, kFaultWords);
}

Extent TableProgram::addExtent(std::function<int64_t(const BatchPlan&)> most) {
  Bound& bound = bounds_.emplace_back(
      Bound{runsOnDevice_ ? schema_.addDeviceExtent() : schema_.addExtent(), std::move(most)});
  if (runsOnDevice_) {
    bound.earlier = schema_.addResult(oneRow_, 1);
    bound.own = schema_.addResult(oneRow_, 1);
  }
  return bound.extent;
}

bool TableProgram::overwrites(const Bound& bound) const {
  return runsOnDevice_ && schema_.representative(bound.extent) != bound.extent;
}

Table TableProgram::addStarts(Extent spans) {
  return runsOnDevice_ ? schema_.addDeviceStarts(spans) : schema_.addStarts(spans);
}

Table TableProgram::addColumn(Extent rows) {
  return runsOnDevice_ ? schema_.addDeviceColumn(rows) : schema_.addColumn(rows);
}

void TableProgram::plan(BatchPlan& plan) const {
  constexpr int64_t kMostCount = 2'000'000'000;
  for (const Bound& bound : bounds_) {
    const int64_t count = bound.most(plan);
    if (count > kMostCount) {
      throw math::Error(
          "layer \"{}\": a batch may give it {} items, and the limit is {}; use a "
          "smaller batch_size or shorter sequences",
          layerName_, count, kMostCount);
    }
    plan.setCount(bound.extent, count);
  }
  if (runsOnDevice_) plan.setCount(oneRow_, 1);
  for (const auto& run : onHost_) {
    HostCall call{schema_, plan};
    run(call);
    refuseIfFaulty(call.fault);
    for (size_t i = 0; i < call.bound; ++i) {
      if (call.written[i].count != Extent::kNone)
        plan.setCount(call.written[i].count, call.counts[i]);
    }
    for (const Operand& operand : call.written) {
      if (operand.table != Table::kNone) call.fitToCount(operand.table);
    }
  }
}

void TableProgram::record(Step& step) const {
  if (!runsOnDevice_) return;
  const DeviceCall call{step, step.shape(oneRow_, 1), step.scratch(oneRow_, kFaultWords)};
  const auto keepCounts = [&](Result Bound::*result) {
    for (const Bound& bound : bounds_) {
      if (!overwrites(bound)) continue;
      View count = call.view(bound.extent);
      count.live = call.domain.live;
      step.keep(bound.*result, count);
    }
  };
  keepCounts(&Bound::earlier);
  for (const auto& launch : onDevice_) launch(call);
  keepCounts(&Bound::own);
  if (fault_ != Result::kNone) step.keep(fault_, call.fault);
}

void TableProgram::inspect(const BatchResults& results) const {
  // Each rank leaves one row.
  for (int64_t rank = 0; fault_ != Result::kNone && rank < results.rows(fault_); ++rank) {
    refuseIfFaulty(results.values(fault_).subspan(rank * kFaultWords, kFaultWords));
  }
  for (const Bound& bound : bounds_) {
    if (!overwrites(bound)) continue;
    const auto counts = results.values(bound.own);
    const auto bitsOf = [](float word) { return std::bit_cast<int32_t>(word); };
    const auto [own, earlier] =
        std::ranges::mismatch(counts, results.values(bound.earlier), {}, bitsOf, bitsOf);
    if (own == counts.end()) continue;
    throw math::Error(
        "layer \"{}\" gives a batch {} rows or sequences, but it is read beside a "
        "layer that gives {}",
        layerName_, bitsOf(*own), bitsOf(*earlier));
  }
}

void TableProgram::refuseIfFaulty(std::span<const float> fault) const {
  if (fault[0] == 0) return;
  throw math::Error("layer \"{}\", sequence {} of a batch: {}", layerName_, fault[0],
                    complaint_(fault[1], fault[2], fault[3]));
}

// NOLINTBEGIN(*-const-cast): kernels have one type of pointer for reading and for writing
math::dialect::Floats TableProgram::HostCall::values(const Operand& operand) const {
  if (operand.signal == nullptr) return {};
  return {const_cast<float*>(plan.read<float>(operand.signal->denseData).data()),
          static_cast<int>(operand.signal->width), 0};
}

int* TableProgram::HostCall::ints(const Operand& operand, bool isWritten) {
  const size_t place = bound++;
  if (isWritten) written[place] = operand;
  if (operand.count != Extent::kNone) return &(counts[place] = plan.count(operand.count));
  if (isWritten) fitToCount(operand.table);
  const Table table = operand.signal != nullptr ? hostTableOf(*operand.signal) : operand.table;
  return const_cast<int*>(plan.read(table).data());
}
// NOLINTEND(*-const-cast)

void TableProgram::HostCall::fitToCount(Table table) const {
  const Schema::TableSpec& spec = schema.tables()[indexOf(table)];
  plan.table(table).resize(plan.count(spec.rows) + spec.extraRows);
}

View TableProgram::DeviceCall::view(const Operand& operand) const {
  if (operand.count != Extent::kNone) return step.shape(operand.count, 1).liveCount();
  if (operand.signal == nullptr) return step.table(operand.table);
  return operand.signal->kind == Signal::Kind::kIds ? step.ids(*operand.signal)
                                                    : step.value(*operand.signal);
}

}  // namespace gserver
