// Computing repeated rows once must change nothing but the rounding.
#include <fmt/core.h>

#include <cstdlib>
#include <random>

#include "gserver/model_parts.h"
#include "gserver/repeats/distinct_units.h"
#include "tests/gserver/harness.h"

namespace tests {
namespace {

using gserver::RowMerging;

constexpr auto kSequence = SequenceLevel::kSequence;
// So few ids that samples and steps repeat in every slot but the last two.
const std::vector<SlotType> kSlots = {{SlotKind::kIndex, 2},
                                      {SlotKind::kIndex, 3},
                                      {SlotKind::kIndex, 9},
                                      {SlotKind::kSparseBinary, 3},
                                      {SlotKind::kSparseFloat, 2},
                                      {SlotKind::kIndex, 3, kSequence},
                                      {SlotKind::kIndex, 2, kSequence},
                                      {SlotKind::kSparseBinary, 2, kSequence},
                                      {SlotKind::kIndex, 1000},
                                      {SlotKind::kDense, 3}};

std::vector<Batch> batchesFrom(int seed) {
  std::vector<Batch> batches;
  for (const auto& [samples, longest] : {std::pair{20, 2}, {1, 3}, {7, 0}, {70, 2}}) {
    Batch& batch = batches.emplace_back(randomBatch(kSlots, samples, seed + samples, longest));
    for (float& weight : batch.slots[4].values) weight = weight < 0.6F ? 0.5F : 1;
  }
  return batches;
}

class RandomNetwork {
 public:
  explicit RandomNetwork(int seed) : random_(seed) {
    for (const SlotType& type : kSlots) {
      const Node data = add("data", type.dim, type.level == kSequence, "");
      if (type.kind != SlotKind::kIndex) nodes_.push_back(data);
      if (type.kind == SlotKind::kDense) continue;
      const std::string weight = fmt::format("input_parameter_name: 'table_{}'", data.name);
      text_ +=
          fmt::format("parameters {{ name: 'table_{}' sparse_update: {} }}", data.name, oneIn(2));
      const char* term = type.kind == SlotKind::kIndex ? "table" : "fc";
      nodes_.push_back(add("mixed", 32, data.isSequence, in(data, weight + projection(term))));
    }
    for (int count = 0; count < 14; ++count) nodes_.push_back(addAny());
    shown_ = nodes_[nodes_.size() - 1 - below(5)].name;
    text_ += fmt::format("evaluators {{ name: 'sum' type: 'sum' input_layers: '{}' }}",
                         product({pick(false)}, 1).name);
    for (const Node& end : {nodes_.back(), pick(false), pick(true), pick(false)}) {
      const Node bounded = add("fc", 2, end.isSequence, "active_type: 'sigmoid'" + in(end));
      add("sum_cost", 1, end.isSequence, in(bounded));
    }
  }

  const std::string& text() const { return text_; }
  const std::string& shown() const { return shown_; }

 private:
  struct Node {
    std::string name;
    int64_t width;
    bool isSequence;
  };

  int below(size_t end) { return static_cast<int>(random_() % end); }
  bool oneIn(int count) { return below(count) == 0; }

  static std::string in(const Node& node, const std::string& more = "") {
    return fmt::format(" inputs {{ input_layer_name: '{}' {} }}", node.name, more);
  }
  static std::string projection(const std::string& type, const std::string& more = "") {
    return fmt::format(" proj_conf {{ type: '{}' {} }}", type, more);
  }

  Node add(const std::string& type, int64_t width, bool isSequence, const std::string& fields) {
    const std::string name = fmt::format("n{}", count_++);
    text_ +=
        fmt::format("layers {{ name: '{}' type: '{}' size: {} {} }}\n", name, type, width, fields);
    return {name, width, isSequence};
  }

  Node pick(bool isSequence) {
    for (;;) {
      const Node& node = nodes_[nodes_.size() - 1 - below(oneIn(2) ? 4 : nodes_.size())];
      if (node.isSequence == isSequence) return node;
    }
  }

  std::string finishing(bool isSequence, int64_t width) {
    // Without it an empty sequence gives zeros, whose cosine magnifies any rounding.
    text_ += fmt::format("parameters {{ name: 'bias_{}' initial_std: 0.5 }}", count_);
    const bool isSpanWide = isSequence && width == 1;
    return fmt::format("active_type: '{}' bias_parameter_name: 'bias_{}' {}",
                       isSpanWide ? "sequence_softmax" : "tanh", count_,
                       isSpanWide || !oneIn(4) ? ""
                       : oneIn(2)              ? "drop_rate: 0.3"
                                               : "error_clipping_threshold: 0.01");
  }

  Node product(const std::vector<Node>& inputs, int64_t width) {
    const bool isMixed = oneIn(3), isSequence = inputs.front().isSequence;
    std::string fields = finishing(isSequence, width);
    for (const Node& x : inputs)
      fields += in(x, isMixed ? projection(oneIn(2) ? "fc" : "trans_fc") : "");
    return add(isMixed ? "mixed" : "fc", width, isSequence, fields);
  }

  template <class Choice>
  Choice anyOf(std::initializer_list<Choice> choices) {
    return choices.begin()[below(choices.size())];
  }

  Node addAny() {
    const bool isSequence = oneIn(3);
    const Node a = pick(isSequence), b = pick(isSequence), c = pick(isSequence);
    const auto like = [&](const char* type, int64_t width, const std::string& fields) {
      return add(type, width, isSequence, fields);
    };
    const auto pair = [&] { return in(product({a}, 4)) + in(product({b}, 4)); };
    switch (below(12)) {
      case 0:
        return product({a}, anyOf({1, 5, 40}));
      case 1:
      case 2:
        return product({a, b, c}, anyOf({3, 70}));
      case 3:
      case 4: {
        const Node joined = like("concat", a.width + b.width + c.width, in(a) + in(b) + in(c));
        return oneIn(2) ? product({joined}, 24) : product({pick(isSequence), joined}, 24);
      }
      case 5:
        return oneIn(2) ? like("addto", 4, pair())
                        : like(anyOf({"cos", "dot_prod", "l2_distance", "cos_vm"}), 1, pair());
      case 6:
        return oneIn(2) ? like("out_prod", 16, pair()) : like("tensor", 3, pair());
      case 7:
        return oneIn(2) ? like(anyOf({"prelu", "scale_shift", "slope_intercept"}), a.width, in(a))
                        : like("batch_norm", 4, "epsilon: 0.1" + in(product({a}, 4)));
      case 8:
        return like(anyOf({"fm_interaction", "dot_interaction"}), 1,
                    "field_count: 2" + in(product({a}, 4)));
      case 9:
        return add(anyOf({"max", "average", "seqlastins"}), 4, false, in(product({pick(true)}, 4)));
      case 10:
        return add("mixed", 12, true,
                   in(product({pick(true)}, 4),
                      projection("context", "context_length: 3 trainable_padding: true")));
      default:
        const auto [type, blocks] = anyOf<std::pair<const char*, int>>(
            {{"lstmemory", 4}, {"gated_recurrent", 3}, {"recurrent", 1}});
        return add(type, 2, true,
                   "active_type: 'tanh' active_gate_type: 'sigmoid' active_state_type: 'tanh'" +
                       in(product({pick(true)}, int64_t{2} * blocks)));
    }
  }

  std::mt19937 random_;
  std::string text_;
  std::string shown_;
  std::vector<Node> nodes_;
  int count_ = 0;
};

struct Outcome {
  std::string model;
  Values values;
  std::vector<float> figures;  // costs, evaluators, layer statistics and predictions
  size_t extents;
};

class RepeatedRows : public MachineTest {
 protected:
  // A large batch size makes the estimate favour some merges, and not others.
  Harness make(const std::string& model, RowMerging merging, int batchSize, bool inspects = false) {
    Harness::Setup setup{model, kSlots,
                         fmt::format("learning_rate: 0.01 batch_size: {}", batchSize)};
    setup.options.rowMerging = merging;
    setup.options.inspection.layerOutputs = inspects;
    return MachineTest::make(setup);
  }

  Outcome run(int seed, RowMerging merging) {
    const RandomNetwork network(seed);
    const bool inspects = seed % 3 == 0;
    Harness harness = make(network.text(), merging, seed % 2 == 0 ? 64 : 1 << 20, inspects);
    std::vector<float> figures;
    const auto note = [&](const gserver::Summary& summary) {
      for (const auto& figure : summary.figures())
        figures.push_back(static_cast<float>(figure.value));
    };
    note(harness.train(batchesFrom(seed)));
    if (inspects) {
      for (const auto& [name, spread, clip] : harness.machine->inspect(false).outputs) {
        figures.insert(figures.end(),
                       {static_cast<float>(spread.count), static_cast<float>(spread.mean())});
      }
    }
    note(harness.test(batchesFrom(seed + 1)));
    predict(harness, network.shown(), figures);
    return {harness.machine->model().DebugString(), harness.values(), figures,
            harness.machine->stateCounters().size()};
  }

  void predict(Harness& harness, const std::string& layer, std::vector<float>& values) {
    const Batch whole = batchesFrom(0).back();
    Batch batch{whole.samples, whole.weight, {}};
    std::vector<SlotType> types;
    paddle::ModelConfig part = gserver::partFor(harness.machine->model(), {layer});
    for (const std::string& name : part.input_layer_names()) {
      const int slot = slotOf(harness, name);
      types.push_back(kSlots[slot]);
      batch.slots.push_back(whole.slots[slot]);
    }
    ListedBatches data(types);
    data.batches = {batch};
    const auto keep = [&](std::span<const gserver::OutputRows> outputs) {
      values.insert(values.end(), outputs[0].values.begin(), outputs[0].values.end());
    };
    harness.machine->predict(part, data, 1 << 20, keep, *device_, *pool_)->run();
  }

  static int slotOf(const Harness& harness, const std::string& name) {
    const auto& names = harness.machine->model().input_layer_names();
    return static_cast<int>(std::ranges::find(names, name) - names.begin());
  }
};

TEST_P(RepeatedRows, ChangeNoResultOfRandomNetworks) {
  const char* given = std::getenv("PADDLE_RANDOM_NETWORKS");
  const int count = given != nullptr ? std::stoi(given) : device_->traits().isHost ? 40 : 3;
  int mergedByChoice = 0;
  for (int seed = 0; seed < count; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const Outcome plain = run(seed, RowMerging::kNowhere);
    for (const RowMerging merging : {RowMerging::kWhereverExact, RowMerging::kWhereItPays}) {
      const Outcome merged = run(seed, merging);
      ASSERT_EQ(merged.model, plain.model);
      expectNear(merged.values, plain.values, 2e-5);
      ASSERT_THAT(merged.figures, testing::Pointwise(testing::FloatNear(2e-4), plain.figures));
      if (merging == RowMerging::kWhereverExact) {
        ASSERT_GT(merged.extents, plain.extents);
      } else {
        mergedByChoice += static_cast<int>(merged.extents > plain.extents);
      }
    }
  }
  if (device_->traits().isHost) {
    EXPECT_GE(mergedByChoice, count / 3);
  }
}

TEST_P(RepeatedRows, GiveTheSameBytesAfterResuming) {
  const RandomNetwork network(1);
  Harness whole = make(network.text(), RowMerging::kWhereItPays, 1 << 20);
  Harness resumed = make(network.text(), RowMerging::kWhereItPays, 1 << 20);
  whole.train(batchesFrom(1));
  resumed.continueFrom(whole);
  whole.train({batchesFrom(2).front()});
  resumed.train({batchesFrom(2).front()});
  EXPECT_EQ(resumed.values(), whole.values());
}

TEST_P(RepeatedRows, AreMergedOnlyWhereThatShouldPay) {
  const auto merges = [&](int slot, int width, int batchSize) {
    std::string model;
    for (size_t i = 0; i < kSlots.size(); ++i)
      model += fmt::format("layers {{ name: 'd{}' type: 'data' }}", i);
    model += fmt::format(R"(
      layers {{ name: 'e' type: 'mixed' size: {1} inputs {{ input_layer_name: 'd{0}' proj_conf {{ type: 'table' }} }} }}
      layers {{ name: 'h' type: 'fc' size: {1} inputs {{ input_layer_name: 'e' }} }}
      layers {{ name: 'c' type: 'sum_cost' inputs {{ input_layer_name: 'h' }} }})",
                         slot, width);
    return make(model, RowMerging::kWhereItPays, batchSize).machine->stateCounters().size() >
           make(model, RowMerging::kNowhere, batchSize).machine->stateCounters().size();
  };
  EXPECT_TRUE(merges(0, 512, 4096));
  EXPECT_FALSE(merges(0, 512, 1));
  EXPECT_FALSE(merges(0, 1, 4096));
  EXPECT_FALSE(merges(8, 16, 64));
}

INSTANTIATE_TEST_SUITE_P(On, RepeatedRows, allDevices(),
                         [](const auto& info) { return info.param; });

TEST(DistinctUnits, DifferInAnyIdWeightOrBoundary) {
  // Six sequences of sparse rows. The fifth is the first again.
  Batch batch{6,
              6,
              {{.rows = 9,
                .values = {1, 1, 1, 1, 1, 2, 1, 1, 1, 1},
                .ids = {4, 5, 4, 5, 4, 5, 4, 5, 4, 5},
                .entryStarts = {0, 1, 2, 4, 4, 5, 6, 8, 9, 10},
                .starts = {0, 2, 4, 6, 7, 9, 9},
                .subStarts = {},
                .firstSubs = {}}}};
  std::vector<int32_t> places, firsts;
  gserver::numberDistinctUnits(batch, {{0}, false}, places, firsts);
  EXPECT_THAT(places, testing::ElementsAre(0, 1, 2, 3, 0, 4));
  EXPECT_THAT(firsts, testing::ElementsAre(0, 1, 2, 3, 5));
  gserver::numberDistinctUnits(batch, {{0}, true}, places, firsts);
  EXPECT_THAT(places, testing::ElementsAre(0, 1, 2, 3, 0, 4, 2, 0, 1));
}

}  // namespace
}  // namespace tests
