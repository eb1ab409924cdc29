#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace gserver {

// A number that orders as the score does. The score must not be NaN.
inline uint32_t rankOfScore(float score) {
  const auto bits = std::bit_cast<uint32_t>(score + 0.0F);  // -0 ties with 0
  return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}

// A row of a two-class problem in one word, so that sorting words orders rows by rank.
// Its weight must not be negative, as the sign's place holds the class.
struct ScoredRow {
  ScoredRow(uint32_t rank, bool isPositive, float weight)
      : word(uint64_t{rank} << 32 | std::bit_cast<uint32_t>(weight) << 1 | (isPositive ? 1U : 0U)) {
  }

  uint32_t rank() const { return word >> 32; }
  float positiveWeight() const { return weightIf(word & 1); }
  float negativeWeight() const { return weightIf(~word & 1); }

  uint64_t word;

 private:
  // A branch on the class would be mispredicted.
  float weightIf(uint32_t bit) const {
    return std::bit_cast<float>((static_cast<uint32_t>(word) >> 1) * bit);
  }
};

void sortByRank(std::span<ScoredRow> rows);

// Counts the pairs of a positive and a negative that are in the right order; a tie is half a pair.
struct PairCount {
  // Takes the rows of one rank, which is higher than any before.
  void add(double positiveWeight, double negativeWeight) {
    ordered += positiveWeight * (negatives + negativeWeight / 2);
    positives += positiveWeight;
    negatives += negativeWeight;
  }
  bool hasBothClasses() const { return positives > 0 && negatives > 0; }
  double area() const { return hasBothClasses() ? ordered / (positives * negatives) : 0; }

  double ordered = 0;
  double positives = 0;
  double negatives = 0;
};

// It sorts the rows.
PairCount countPairs(std::span<ScoredRow> rows);

}  // namespace gserver
