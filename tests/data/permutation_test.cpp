#include "gserver/data/permutation.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <vector>

namespace gserver {
namespace {

// Its standard score against equal chances for `cells` outcomes.
double chiSquareScore(const std::map<uint64_t, int>& counts, double cells, double draws) {
  double sum = 0;
  for (const auto& [outcome, count] : counts) sum += static_cast<double>(count) * count;
  return (sum * cells / draws - draws - (cells - 1)) / std::sqrt(2 * (cells - 1));
}

TEST(Permutation, HasEveryNumberOnce) {
  for (const uint64_t size : {1, 2, 3, 255, 256, 257, 1000, 4096, 70001}) {
    const Permutation order(size, size);
    std::vector<int> counts(size);
    for (uint64_t place = 0; place < size; ++place) ++counts.at(order[place]);
    EXPECT_EQ(counts, std::vector<int>(size, 1)) << size;
  }
}

TEST(Permutation, GivesAllOrdersOfAFewSamplesEquallyOften) {
  constexpr int kDraws = 24000;
  std::map<uint64_t, int> counts;
  for (int seed = 0; seed < kDraws; ++seed) {
    const Permutation order(5, seed);
    ++counts[((order[0] * 5 + order[1]) * 5 + order[2]) * 5 + order[3]];
  }
  EXPECT_LT(std::abs(chiSquareScore(counts, 120, kDraws)), 4);
}

TEST(Permutation, LeavesNeighboursUnrelated) {
  constexpr uint64_t kSize = 300000;
  constexpr uint64_t kBins = 50;
  const Permutation order(kSize, 7);
  for (const uint64_t gap : {1, 512}) {
    std::map<uint64_t, int> coarse, fine;
    for (uint64_t place = 0; place < kSize; ++place) {
      const uint64_t a = order[place];
      const uint64_t b = order[(place + gap) % kSize];
      ++coarse[a * kBins / kSize * kBins + b * kBins / kSize];
      ++fine[a % kBins * kBins + b % kBins];
    }
    EXPECT_LT(chiSquareScore(coarse, kBins * kBins, kSize), 4) << gap;
    EXPECT_LT(chiSquareScore(fine, kBins * kBins, kSize), 4) << gap;
  }
}

}  // namespace
}  // namespace gserver
