// The faster ways to group and update a table's rows, beside the general ones.
#include <fmt/core.h>

#include <random>

#include "gserver/engine/row_groups.h"
#include "tests/gserver/harness.h"

namespace tests {
namespace {

TEST(RowGroups, AreTheSameInAnyOrder) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const int64_t limit = int64_t{1} << (trial % 31);
    const bool isSparse = trial % 2 == 0;
    std::vector<int32_t> ids, starts(isSparse ? 1 : 0);
    std::vector<float> weights;
    for (int row = 0; row < (trial == 20 ? 40000 : trial * 5); ++row) {
      for (auto count = isSparse ? random() % 5 : 1; count > 0; --count) {
        const bool repeats = !ids.empty() && random() % 3 == 0;
        ids.push_back(repeats ? ids[random() % ids.size()]
                              : static_cast<int32_t>(random() % limit));
        if (!isSparse && random() % 9 == 0) ids.back() = -1;
        if (trial % 4 == 0) weights.push_back(static_cast<float>(random() % 99));
      }
      if (isSparse) starts.push_back(static_cast<int32_t>(ids.size()));
    }
    const auto grouped = [&](bool inAnyOrder) {
      std::vector<int32_t> groupIds, groupStarts, rows, bits;
      gserver::groupById({ids, starts, weights, limit, inAnyOrder},
                         {groupIds, groupStarts, rows, bits});
      std::multimap<int32_t, std::vector<int32_t>> groups;
      for (size_t g = 0; g < groupIds.size(); ++g) {
        std::vector<int32_t> words;
        for (int32_t k = groupStarts[g]; k < groupStarts[g + 1]; ++k) {
          words.insert(words.end(), {rows[k], bits.empty() ? 0 : bits[k]});
        }
        groups.emplace(groupIds[g], words);
      }
      return groups;
    };
    ASSERT_EQ(grouped(true), grouped(false)) << trial;
  }
}

using Tables = MachineTest;

// Its columns start alike and learn alike, so the first of a wide table is a narrow table.
TEST_P(Tables, LearnTheSameAtAnyWidth) {
  const auto firstColumn = [&](const char* method, SlotKind kind, int width) {
    const std::vector<SlotType> slots = {{kind, 700}};
    Harness harness =
        make({fmt::format(R"(
      layers {{ name: 'x' type: 'data' }}
      layers {{ name: 'y' type: 'fc' size: {} active_type: 'sigmoid'
                inputs {{ input_layer_name: 'x' input_parameter_name: 'w' }} }}
      layers {{ name: 'cost' type: 'sum_cost' inputs {{ input_layer_name: 'y' }} }}
      parameters {{ name: 'w' sparse_update: true initial_mean: 0.1 initial_std: 0 }})",
                          width),
              slots, fmt::format("learning_rate: 0.1 learning_method: '{}'", method)});
    harness.train(
        {randomBatch(slots, 300, 1), randomBatch(slots, 3, 2, 0), randomBatch(slots, 200, 3)});
    const std::vector<float> table = harness.values().at("w");
    std::vector<float> column;
    for (size_t i = 0; i < table.size(); i += width) column.push_back(table[i]);
    return column;
  };
  for (const char* method : {"momentum", "adagrad", "rowwise_adagrad", "ftrl", "rmsprop"}) {
    for (const SlotKind kind : {SlotKind::kSparseBinary, SlotKind::kSparseFloat}) {
      const std::vector<float> plain = firstColumn(method, kind, 2);
      for (const int width : {1, 10, 65, 140}) {
        EXPECT_THAT(firstColumn(method, kind, width),
                    testing::Pointwise(testing::FloatNear(1e-5), plain))
            << method << " at width " << width;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Tables, allDevices(), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace tests
