#include "gserver/evaluators/area_under_curve.h"

#include <algorithm>
#include <utility>

namespace gserver {
namespace {

constexpr int32_t kBins = 1 << 24;
constexpr size_t kMostPending = 1 << 20;
constexpr size_t kRunGrowth = 4;

}  // namespace

void AreaUnderCurve::add(float score, bool isPositive, float weight) {
  add({static_cast<uint32_t>(score * static_cast<float>(kBins - 1)), isPositive, weight});
  if (pending_.size() == kMostPending) absorbPending();
}

double AreaUnderCurve::area() {
  // Most are asked only once, and need no runs.
  if (!std::exchange(wasAsked_, true) && runs_.empty()) return countPairs(pending_).area();
  absorbPending();
  return positives_ != 0 && negatives_ != 0 ? orderedPairs_ / (positives_ * negatives_) : 0;
}

void AreaUnderCurve::transfer(StateArchive& archive) {
  archive(pending_, wasAsked_, runs_, orderedPairs_, positives_, negatives_);
  StateArchive::require(std::ranges::none_of(runs_, &Run::empty));
}

void AreaUnderCurve::absorbPending() {
  if (pending_.empty()) return;
  Run fresh = sortPending();
  // Against itself a run meets each pair from both sides.
  orderedPairs_ += orderedPairs(fresh, fresh) / 2;
  for (const Run& older : runs_) orderedPairs_ += orderedPairs(fresh, older);
  positives_ += fresh.back().positivesUpTo;
  negatives_ += fresh.back().negativesUpTo;
  for (; !runs_.empty() && runs_.back().size() < kRunGrowth * fresh.size(); runs_.pop_back()) {
    fresh = merge(runs_.back(), fresh);
  }
  runs_.push_back(std::move(fresh));
}

AreaUnderCurve::Run AreaUnderCurve::sortPending() {
  sortByRank(pending_);
  Run run;
  Bin bin{.number = pending_.front().rank(), .positivesUpTo = 0, .negativesUpTo = 0};
  for (const ScoredRow row : pending_) {
    if (row.rank() != bin.number) run.push_back(bin);
    bin = {row.rank(), bin.positivesUpTo + row.positiveWeight(),
           bin.negativesUpTo + row.negativeWeight()};
  }
  run.push_back(bin);
  pending_.clear();
  return run;
}

// The pairs of one row from each run in which the positive has the higher score.
double AreaUnderCurve::orderedPairs(const Run& fresh, const Run& older) {
  double pairs = 0;
  Bin previous{};
  auto next = older.begin();
  for (const Bin& bin : fresh) {
    // Both runs ascend, so the place is near: gallop to it.
    int64_t reach = 1;
    while (reach < older.end() - next && next[reach - 1].number < bin.number) reach *= 2;
    next = std::ranges::lower_bound(next + reach / 2, next + std::min(reach, older.end() - next),
                                    bin.number, {}, &Bin::number);
    const Bin below = next == older.begin() ? Bin{} : next[-1];
    const Bin upTo = next != older.end() && next->number == bin.number ? *next : below;
    const double negativesBelow = (below.negativesUpTo + upTo.negativesUpTo) / 2;
    const double positivesAbove =
        older.back().positivesUpTo - (below.positivesUpTo + upTo.positivesUpTo) / 2;
    pairs += (bin.positivesUpTo - previous.positivesUpTo) * negativesBelow +
             (bin.negativesUpTo - previous.negativesUpTo) * positivesAbove;
    previous = bin;
  }
  return pairs;
}

AreaUnderCurve::Run AreaUnderCurve::merge(const Run& a, const Run& b) {
  Run merged;
  merged.reserve(a.size() + b.size());
  Bin lastA{};
  Bin lastB{};
  for (auto i = a.begin(), j = b.begin(); i != a.end() || j != b.end();) {
    const int64_t number =
        std::min(i != a.end() ? i->number : INT64_MAX, j != b.end() ? j->number : INT64_MAX);
    if (i != a.end() && i->number == number) lastA = *i++;
    if (j != b.end() && j->number == number) lastB = *j++;
    merged.push_back({number, lastA.positivesUpTo + lastB.positivesUpTo,
                      lastA.negativesUpTo + lastB.negativesUpTo});
  }
  return merged;
}

double CoarseAreaUnderCurve::area() const {
  PairCount count;
  for (const std::vector<Weights>& octave : octaves_) {
    for (const Weights& bin : octave) count.add(bin.positives, bin.negatives);
  }
  return count.area();
}

void CoarseAreaUnderCurve::transfer(StateArchive& archive) {
  for (std::vector<Weights>& octave : octaves_) {
    archive(octave);
    StateArchive::require(octave.empty() || octave.size() == kOctaveBins);
  }
}

}  // namespace gserver
