#include "math/scheduler.h"

#include <algorithm>
#include <map>

namespace math {
namespace {

// A chain keeps a row on one core or one block, which must not be left with too much.
constexpr int64_t kWidestChainedRow = 2048;

enum class Dependence : uint8_t { kNone, kRowByRow, kWhole };

int64_t endOf(const View& view) {
  return view.offset + (view.rows - 1) * view.stride + view.columns;
}

// Whether row r of one can overlap only row r of the other.
bool rowsLineUp(const View& a, const View& b) {
  const int64_t span =
      std::max(a.offset + a.columns, b.offset + b.columns) - std::min(a.offset, b.offset);
  return a.stride == b.stride && span <= a.stride;
}

bool canChain(const Operation& earlier, const Operation& later) {
  const auto* a = std::get_if<KernelCall>(&earlier.work);
  const auto* b = std::get_if<KernelCall>(&later.work);
  return a != nullptr && b != nullptr && a->domain.rows == b->domain.rows &&
         a->domain.live == b->domain.live &&
         std::max(a->domain.columns, b->domain.columns) <= kWidestChainedRow;
}

Dependence dependence(const std::vector<Operand>& earlier, const std::vector<Operand>& later) {
  Dependence found = Dependence::kNone;
  for (const Operand& a : earlier) {
    for (const Operand& b : later) {
      if ((a.access == Access::kRead && b.access == Access::kRead) || !overlap(a.view, b.view)) {
        continue;
      }
      if (!a.isOwnRowOnly || !b.isOwnRowOnly || !rowsLineUp(a.view, b.view)) {
        return Dependence::kWhole;
      }
      found = Dependence::kRowByRow;
    }
  }
  return found;
}

}  // namespace

bool overlap(const View& a, const View& b) {
  if (!a || a.buffer != b.buffer || endOf(a) <= b.offset || endOf(b) <= a.offset) return false;
  if (a.stride != b.stride || a.stride == 0) return true;
  // Column ranges of one matrix interleave without touching.
  const int64_t shift = ((b.offset - a.offset) % a.stride + a.stride) % a.stride;
  return shift < a.columns || shift + b.columns > a.stride;
}

void Scheduler::add(Operation operation, std::vector<Operand> operands) {
  const int id = operation.id = static_cast<int>(entries_.size());
  Entry entry{std::move(operation), std::move(operands), firstWave_, id, std::vector<bool>(id)};
  std::vector<int> rowByRow;
  for (int other = id - 1; other >= 0; --other) {
    const Entry& earlier = entries_[other];
    if (entry.follows[other] && earlier.wave < entry.wave) continue;
    const Dependence found = dependence(earlier.operands, entry.operands);
    if (found == Dependence::kNone) continue;
    const bool chains =
        found == Dependence::kRowByRow && canChain(earlier.operation, entry.operation);
    if (chains) rowByRow.push_back(other);
    entry.wave = std::max(entry.wave, earlier.wave + (chains ? 0 : 1));
    if (entry.follows[other]) continue;
    entry.operation.after.push_back(other);
    entry.follows[other] = true;
    for (int ancestor = 0; ancestor < other; ++ancestor) {
      if (earlier.follows[ancestor]) entry.follows[ancestor] = true;
    }
  }
  lastWave_ = std::max(lastWave_, entry.wave);
  Entry& added = entries_.emplace_back(std::move(entry));
  for (const int other : rowByRow) {
    if (entries_[other].wave < added.wave) continue;
    added.operation.stage = std::max(added.operation.stage, entries_[other].operation.stage + 1);
    const auto [first, second] = std::minmax({firstOfChain(other), firstOfChain(id)});
    entries_[second].chainedTo = first;
  }
}

int Scheduler::firstOfChain(int id) const {
  while (entries_[id].chainedTo != id) id = entries_[id].chainedTo;
  return id;
}

std::vector<Wave> Scheduler::finish() {
  std::map<int, Chain> chains;
  for (int id = 0; id < std::ssize(entries_); ++id) {
    chains[firstOfChain(id)].push_back(std::move(entries_[id].operation));
  }
  std::vector<Wave> waves(entries_.empty() ? 0 : lastWave_ + 1);
  for (auto& [first, chain] : chains) {
    std::ranges::stable_sort(chain, {}, &Operation::stage);
    waves[entries_[first].wave].chains.push_back(std::move(chain));
  }
  *this = {};
  return waves;
}

}  // namespace math
