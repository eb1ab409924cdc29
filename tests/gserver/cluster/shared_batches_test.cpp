// A machine on several ranks. The gradient tests do the same for each layer type.
#include <fmt/core.h>

#include <numeric>
#include <random>
#include <unordered_map>

#include "gserver/engine/row_groups.h"
#include "gserver/parameters/initial_values.h"
#include "math/cluster/thread_ranks.h"
#include "math/cpu/cpu_device.h"
#include "math/error.h"
#include "tests/gserver/on_ranks.h"

namespace tests {
namespace {

using math::Communicator;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string layer(const std::string& name, const std::string& type, const std::string& more,
                  const std::vector<std::string>& inputs = {}) {
  std::string text = fmt::format(R"(layers {{ name: "{}" type: "{}" {})", name, type, more);
  for (const auto& input : inputs)
    text += fmt::format(R"( inputs {{ input_layer_name: "{}" }})", input);
  return text + "}";
}

std::string lookUp(const std::string& name, const std::string& ids, const std::string& more = "") {
  return layer(name, "mixed",
               fmt::format(R"(size: 3 {} inputs {{ input_layer_name: "{}" input_parameter_name: "w"
                                                  proj_conf {{ type: "table" }} }})",
                           more, ids));
}

// Two layers share the table "w". `middle` must make "z", with a row for each sample.
Harness::Setup modelWith(const std::string& middle,
                         const std::string& table = "sparse_update: true",
                         const std::string& settings = "", int64_t rows = 50) {
  return {layer("id", "data", "") + layer("words", "data", "") + layer("label", "data", "") +
              lookUp("row", "id") + lookUp("steps", "words") +
              layer("mean", "average", "", {"steps"}) + middle +
              layer("p", "fc", R"(size: 2 active_type: "softmax" bias_parameter_name: "b")",
                    {"z", "mean"}) +
              layer("cost", "multi-class-cross-entropy", "", {"p", "label"}) +
              R"(parameters { name: "w" initial_std: 0.5 )" + table + "}",
          {{SlotKind::kIndex, rows},
           {SlotKind::kIndex, rows, SequenceLevel::kSequence},
           {SlotKind::kIndex, 2}},
          "learning_rate: 0.02 " + settings};
}

const std::string kPlain = layer("z", "fc", R"(size: 4 active_type: "tanh")", {"row"});

// Its step looks up "words" and makes "h" of the result.
std::string groupWith(const std::string& type, const std::string& more) {
  return layer("g", "recurrent_layer_group", "") + layer("words@g", "scatter_agent", "size: 50") +
         lookUp("row@g", "words@g") + layer("h@g", type, more, {"row@g"}) +
         layer("h", "gather_agent", "size: 3") + layer("z", "max", "", {"h"}) +
         R"(sub_models { name: "g" is_recurrent_layer_group: true
                         layer_names: ["words@g", "row@g", "h@g"]
                         in_links { layer_name: "words" link_name: "words@g" }
                         out_links { layer_name: "h@g" link_name: "h" } })";
}

class EveryMethod : public testing::TestWithParam<const char*> {};

TEST_P(EveryMethod, TrainsShardsAsItDoesWholeTables) {
  const std::string method =
      fmt::format(R"(learning_method: "{}" ada_epsilon: 0.01 adam_epsilon: 0.01)", GetParam());
  int ranks = 0;
  for (const std::string form : {"sparse_update: true ", ""}) {
    for (const char* more :
         {"", "decay_rate: 0.3 decay_rate_l1: 0.1 gradient_clipping_threshold: 0.2",
          R"(decay_rate_l1: 0.2 num_batches_regularization: 2
             update_hooks { type: "pruning" sparsity_ratio: 0.4 })"}) {
      SCOPED_TRACE(form + more);
      expectSameOnRanks(2 + ranks++ % 3, modelWith(kPlain, form + more, method));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Of, EveryMethod,
                         testing::Values("momentum", "adagrad", "decayed_adagrad", "rmsprop",
                                         "adadelta", "adam", "adamax", "ftrl", "rowwise_adagrad"));

TEST(SharedBatches, AveragesSchedulesAndMomentumFollowTheWholeBatch) {
  expectSameOnRanks(3, modelWith(kPlain, "sparse_update: true momentum: 0.8 decay_rate: 0.1",
                                 R"(learning_method: "sparse_momentum" average_window: 0.5
                                    max_average_window: 2 learning_rate_schedule: "poly"
                                    learning_rate_decay_a: 0.1 learning_rate_decay_b: 1)"));
}

TEST(SharedBatches, StaticTablesAndTablesThatAreUsedWhole) {
  expectSameOnRanks(3, modelWith(kPlain, "is_static: true"));
  const auto tied = modelWith(layer("z", "mixed", R"(size: 50
      inputs { input_layer_name: "row" input_parameter_name: "w" proj_conf { type: "trans_fc" } })"));
  expectSameOnRanks(3, tied);
  onRanks(2, tied,
          [](Harness& harness, auto&) { EXPECT_TRUE(harness.machine->values(0).isLocal()); });
}

TEST(SharedBatches, LargeGradientsAreSummedInSeveralBuckets) {
  expectSameOnRanks(
      3, modelWith(layer("a", "fc", "size: 300", {"row"}) + layer("c", "fc", "size: 220", {"a"}) +
                   layer("d", "fc", "size: 200", {"c"}) +
                   layer("z", "fc", R"(size: 150 active_type: "tanh")", {"d"})));
}

const std::string kRandom = layer("kept", "addto", "drop_rate: 0.5", {"steps"}) +
                            layer("most", "max", "", {"kept"}) +
                            layer("odds", "fc", R"(size: 50 active_type: "softmax")", {"row"}) +
                            layer("drawn", "sampling_id", "", {"odds"}) + lookUp("other", "drawn") +
                            layer("z", "addto", "drop_rate: 0.3", {"most", "other"});

TEST(SharedBatches, RandomDrawsFollowARowsPlaceInTheWholeBatch) {
  expectSameOnRanks(3, modelWith(kRandom));
  expectSameOnRanks(4, modelWith(groupWith("fc", "size: 3 drop_rate: 0.5")));
}

TEST(SharedBatches, EvaluatorsAndPredictionsSeeTheWholeBatch) {
  Harness::Setup setup = modelWith(kPlain);
  setup.model += layer("guess", "maxid", "", {"steps"}) +
                 layer("scores", "fc", "size: 3", {"steps"}) +
                 layer("truth", "maxid", "", {"scores"}) + R"(
      output_layer_names: ["p", "cost"]
      evaluators { name: "auc" type: "exact_auc" input_layers: ["p", "label"] }
      evaluators { name: "error" type: "classification_error" input_layers: ["p", "label"] }
      evaluators { name: "chunks" type: "chunk" chunk_scheme: "IOB" num_chunk_types: 1
                   input_layers: ["guess", "truth"] })";
  expectSameOnRanks(3, setup);
  setup.predicts = true;
  expectSameOnRanks(4, setup);
}

class OnOpenCl : public DeviceTest {
  void SetUp() override { useDevice("opencl"); }
};

TEST_F(OnOpenCl, RanksGiveTheResultsOfOneCpu) {
  expectSameOnRanks(2, modelWith(groupWith("fc", "size: 3 drop_rate: 0.5")), "opencl");
  expectSameOnRanks(3, modelWith(layer("z", "batch_norm", "epsilon: 0.1", {"row"})), "opencl");
}

TEST(SharedBatches, WhatNeedsOneRankIsRefusedByName) {
  const auto refusalOf = [](const std::string& middle, const std::string& name) {
    EXPECT_THAT(
        [&] { onRanks(2, modelWith(middle), [](auto&, auto&) {}); },
        ThrowsMessage<math::Error>(HasSubstr('"' + name + "\": it needs a job of one rank")));
  };
  refusalOf(groupWith("batch_norm", ""), "h@g");
  refusalOf(layer("z", "max", "output_max_index: true", {"steps"}), "z");
  refusalOf(layer("z", "trans", "", {"row"}), "z");
  refusalOf(layer("z", "resize", "size: 2", {"row"}), "z");
}

TEST(SharedBatches, DivergenceInOneShareStopsEveryRank) {
  const Harness::Setup setup = modelWith(kPlain);
  onRanks(3, setup, [&](Harness& harness, auto&) {
    Batch batch = randomBatch(setup.slots, 3, 1);
    batch.slots[0].ids = {1, 2, 0};
    std::ranges::fill(batch.slots[1].ids, 1);
    harness.machine->values(0).write(0, std::vector<float>{NAN});
    EXPECT_THAT([&] { harness.train({batch}); },
                ThrowsMessage<math::Error>(HasSubstr("diverged in pass 0, batch 1")));
  });
}

TEST(SharedBatches, MemoryFollowsTheShardAndTrafficTheRowsTouched) {
  const Batch batch = randomBatch(modelWith(kPlain).slots, 20, 1);
  const auto bytesSent = [&](int64_t rows) {
    int64_t bytes = 0;
    onRanks(4, modelWith(kPlain, "sparse_update: true", "", rows),
            [&](Harness& harness, Communicator& ranks) {
              EXPECT_EQ(harness.machine->values(0).view().rows, rows / 4);
              harness.train({batch});
              if (ranks.rank() == 0) bytes = ranks.bytesSent();
            });
    return bytes;
  };
  EXPECT_EQ(bytesSent(100), bytesSent(100'000));
}

TEST(ShardedTables, FirstEntriesAreFoundAmongFewOrMany) {
  std::mt19937 random(1);
  for (const int count : {0, 1, 300, 65'535, 70'000}) {
    for (const int rows : {3, 200'000}) {
      std::vector<int32_t> ids, expected, firsts;
      std::unordered_map<int32_t, int32_t> seen{{-1, -1}};
      for (int k = 0; k < count; ++k) {
        ids.push_back(k % 7 == 0 ? -1 : static_cast<int32_t>(random() % rows));
        expected.push_back(seen.try_emplace(ids.back(), k).first->second);
      }
      gserver::findFirstEntries(ids, firsts);
      EXPECT_EQ(firsts, expected);
    }
  }
}

TEST(ShardedArray, AnyPiecesReadAndPruneAsTheWholeDoes) {
  for (int seed = 0; seed < 20; ++seed) {
    math::runThreadRanks(1 + seed % 4, [&](Communicator& ranks) {
      std::mt19937 random(seed);
      const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
      const int64_t rows = 1 + below(9), columns = 1 + below(5), size = rows * columns;
      math::ThreadPool pool(1);
      const auto device = math::openCpuDevice(pool);
      const auto memory = device->allocate(2 * size * sizeof(float));
      const math::View both{memory.get(), 0, (rows - 1) / ranks.size() + 1, 2 * columns,
                            2 * columns};
      const gserver::StoredArray array(*device, both.columnRange(0, columns), {&ranks, rows});
      std::vector<float> wanted(size), got(size);
      for (int turn = 0; turn < 8; ++turn) {
        const int64_t first = below(size);
        const auto piece = std::span(wanted).subspan(first, below(size - first + 1));
        std::ranges::generate(piece, [&] { return static_cast<float>(below(9) - 4) / 3; });
        array.write(first, piece);
        const int64_t cut = below(size);
        array.read(0, std::span(got).first(cut));
        array.read(cut, std::span(got).subspan(cut));
        EXPECT_EQ(got, wanted);
      }
      std::vector<float> gathered;
      array.gatherPieces([&](int64_t, auto piece) { gathered.assign(piece.begin(), piece.end()); });
      EXPECT_EQ(gathered, ranks.rank() == 0 ? wanted : std::vector<float>());

      const float share = static_cast<float>(below(5)) / 4;
      gserver::prune(array, {*device, both.columnRange(columns, columns), {&ranks, rows}}, share);
      std::vector<int> order(size);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, std::greater(), [&](int i) { return std::abs(wanted[i]); });
      const auto kept = static_cast<size_t>(static_cast<float>(size) * (1 - share));
      for (const int i : std::span(order).subspan(kept)) wanted[i] = 0;
      array.read(0, got);
      EXPECT_EQ(got, wanted);
    });
  }
}

}  // namespace
}  // namespace tests
