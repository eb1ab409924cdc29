#pragma once

#include <cstdint>
#include <vector>

namespace gserver {

// The weighted area under the ROC curve, with scores compared by their 24-bit bins.
// Memory follows the distinct bins seen, and asking for the area costs about as much as the rows
// added since it was last asked for.
class AreaUnderCurve {
 public:
  // The score must be in [0, 1].
  void add(float score, bool isPositive, float weight);
  // 0 unless both classes have some weight.
  double area();

 private:
  struct Row {
    float weight;
    bool isPositive;
  };
  // The weights of this bin and all lower ones of its run.
  struct Bin {
    int32_t number;
    double positivesUpTo;
    double negativesUpTo;
  };
  using Run = std::vector<Bin>;  // ascending

  void absorbPending();
  Run sortPending();
  static double orderedPairs(const Run& fresh, const Run& older);
  static Run merge(const Run& a, const Run& b);

  std::vector<int32_t> pendingBins_;
  std::vector<Row> pendingRows_;
  std::vector<Run> runs_;    // each several times longer than the next
  double orderedPairs_ = 0;  // a tie counts as a half
  double positives_ = 0;
  double negatives_ = 0;
};

}  // namespace gserver
