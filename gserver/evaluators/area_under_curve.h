#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "gserver/evaluators/scored_row.h"
#include "gserver/state_archive.h"

namespace gserver {

// The weighted area under the ROC curve. Asking for it costs about as much as the rows added since
// it was last asked for.
class AreaUnderCurve {
 public:
  // Compares scores, which must be in [0, 1], by their 24-bit bins. Memory follows the bins seen.
  void add(float score, bool isPositive, float weight);
  // Takes 8 bytes a row until the area is asked for twice, and then 24 for each distinct rank.
  void add(ScoredRow row) { pending_.push_back(row); }
  // 0 unless both classes have some weight.
  double area();
  void transfer(StateArchive& archive);

 private:
  // The weights of this bin and all lower ones of its run.
  struct Bin {
    int64_t number;
    double positivesUpTo;
    double negativesUpTo;
  };
  using Run = std::vector<Bin>;  // ascending

  void absorbPending();
  Run sortPending();
  static double orderedPairs(const Run& fresh, const Run& older);
  static Run merge(const Run& a, const Run& b);

  std::vector<ScoredRow> pending_;
  bool wasAsked_ = false;
  std::vector<Run> runs_;    // each several times longer than the next
  double orderedPairs_ = 0;  // a tie counts as a half
  double positives_ = 0;
  double negatives_ = 0;
};

// The same area in bounded memory and with no sorting: scores that agree in their first 12
// significant bits tie.
class CoarseAreaUnderCurve {
 public:
  void add(ScoredRow row) {
    std::vector<Weights>& octave = octaves_[row.rank() >> kFractionBits];
    if (octave.empty()) octave.resize(kOctaveBins);
    Weights& bin = octave[(row.rank() >> (kFractionBits - kBinBits)) % kOctaveBins];
    bin.positives += row.positiveWeight();
    bin.negatives += row.negativeWeight();
  }
  double area() const;
  void transfer(StateArchive& archive);

 private:
  static constexpr int kFractionBits = 23;
  static constexpr int kBinBits = 11;
  static constexpr size_t kOctaveBins = 1 << kBinBits;
  struct Weights {
    double positives;
    double negatives;
  };

  std::array<std::vector<Weights>, 1 << (32 - kFractionBits)> octaves_;
};

}  // namespace gserver
