// Seeded comparisons of the host's algorithms with their plain definitions.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <map>
#include <random>

#include "gserver/engine/row_groups.h"
#include "gserver/evaluators/area_under_curve.h"

namespace gserver {
namespace {

TEST(RowGroups, AreTheTransposeOfTheEntries) {
  using Transpose = std::map<int32_t, std::vector<std::pair<int32_t, float>>>;
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const int64_t limit = (int64_t{1} << (trial % 31)) + trial % 3;
    const bool isSparse = trial % 2 == 0;
    const bool isWeighted = trial % 4 == 0;
    std::vector<int32_t> ids, starts(isSparse ? 1 : 0);
    std::vector<float> weights;
    Transpose wanted;
    for (int32_t row = 0; row < trial * trial / 30; ++row) {
      for (auto count = isSparse ? random() % 5 : 1; count > 0; --count) {
        ids.push_back(!isSparse && random() % 9 == 0 ? -1 : static_cast<int32_t>(random() % limit));
        if (isWeighted) weights.push_back(static_cast<float>(random() % 99));
        if (ids.back() >= 0) wanted[ids.back()].emplace_back(row, isWeighted ? weights.back() : 1);
      }
      if (isSparse) starts.push_back(static_cast<int32_t>(ids.size()));
    }
    std::vector<int32_t> groupIds, groupStarts, rows, bits;
    groupById({ids, starts, weights, limit}, {groupIds, groupStarts, rows, bits});
    Transpose got;
    for (size_t g = 0; g < groupIds.size(); ++g) {
      for (int32_t k = groupStarts[g]; k < groupStarts[g + 1]; ++k) {
        got[groupIds[g]].emplace_back(rows[k], isWeighted ? std::bit_cast<float>(bits[k]) : 1);
      }
    }
    ASSERT_EQ(got, wanted) << trial;
    ASSERT_EQ(groupIds.size(), wanted.size());
    ASSERT_TRUE(std::ranges::is_sorted(groupIds));
  }
}

TEST(RowGroups, RunsCoverEachGroupInShortPieces) {
  std::vector<int32_t> runStarts, firstRuns;
  cutIntoRuns(std::vector<int32_t>{0, 1, 9, 13}, 4, runStarts, firstRuns);
  EXPECT_EQ(runStarts, (std::vector<int32_t>{0, 1, 5, 9, 13}));
  EXPECT_EQ(firstRuns, (std::vector<int32_t>{0, 1, 3, 4}));
}

TEST(AreaUnderCurve, CountsAllPairsHoweverOftenItIsAsked) {
  struct Row {
    float score, weight;
    bool isPositive;
  };
  for (const unsigned levels : {3U, 1000U}) {
    std::mt19937 random(levels);
    AreaUnderCurve curve;
    EXPECT_EQ(curve.area(), 0);
    std::vector<Row> rows;
    double ordered = 0;
    double pairs = 0;
    while (rows.size() < 1500) {
      const Row row{static_cast<float>(random() % (levels + 1)) / static_cast<float>(levels),
                    static_cast<float>(1 + random() % 3), random() % 3 == 0};
      for (const Row& other : rows) {
        if (other.isPositive == row.isPositive) continue;
        const bool isOrdered = (row.score > other.score) == row.isPositive;
        ordered += row.weight * other.weight * (row.score == other.score ? 0.5 : isOrdered ? 1 : 0);
        pairs += row.weight * other.weight;
      }
      rows.push_back(row);
      curve.add(row.score, row.isPositive, row.weight);
      if (random() % 25 == 0) {
        ASSERT_NEAR(curve.area(), pairs > 0 ? ordered / pairs : 0, 1e-12);
      }
    }
  }
}

}  // namespace
}  // namespace gserver
