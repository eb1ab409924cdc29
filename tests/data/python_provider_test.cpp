#include <fmt/core.h>

#include <algorithm>

#include "tests/data/provider_fixture.h"

namespace gserver {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Ids = std::vector<int32_t>;
using Floats = std::vector<float>;

class ProviderTest : public InScratchFolder {
 protected:
  // Opens `process` of `code` as both sources. Each letter of `inputs` names an input layer.
  OpenSources open(const std::string& code, std::string_view inputs = "x") {
    write("user.py", "from paddle.trainer.PyDataProvider2 import *\n" + code);
    std::string config = "model_config {";
    for (const char name : inputs) config += fmt::format(" input_layer_names: '{}'", name);
    const std::string source = "{ load_data_module: 'user' load_data_object: 'process' " + fields_;
    return openFromText(config + "} data_config" + source + "} test_data_config" + source + "}",
                        testOnly_);
  }

  // A provider of these samples, in a single file.
  OpenSources yielding(std::string_view arguments, std::string_view samples,
                       std::string_view inputs = "x") {
    fields_ = R"(files: 'inline:["a"]')";
    return open(fmt::format("@provider({})\ndef process(settings, entry): yield from {}", arguments,
                            samples),
                inputs);
  }

  std::string errorFrom(const std::string& code, std::string_view inputs = "x") {
    return errorOf([&] { drawPass(*open(code, inputs).test, 4); });
  }

  std::string fields_ = R"(files: 'inline:["a", "b"]')";
  bool testOnly_ = false;
};

TEST_F(ProviderTest, AssemblesEveryKindOfSlotAtEveryLevel) {
  const auto sources = open(R"(
kinds = [dense_vector, sparse_binary_vector, sparse_float_vector, integer_value]
steps = [([1, 2], [3, 4.5], [5, 6]), ([1, 0, 1], [], [0]), ([(1, .5), (0, 2)], [], [(1, 3)]), (1, 0, 1)]
@provider([kind(2, level) for level in range(3) for kind in kinds])
def process(settings, entry):
    if entry == "a":
        yield [s[0] for s in steps] + [s[:2] for s in steps] + [[s[:1], [], s[1:]] for s in steps]
        yield [s[1] for s in steps] + [[]] * 8
    else:
        yield [s[2] for s in steps] + [s[2:] for s in steps] + [[[]] for s in steps]
)",
                            "abcdefghijkl");
  for (int pass = 0; pass < 2; ++pass) {
    const Batch batch = drawPass(*sources.test, 3).at(0);
    EXPECT_EQ(batch.samples, 3);
    for (int slot = 0; slot < 12; ++slot) {
      SCOPED_TRACE(slot);
      const int kind = slot % 4, level = slot / 4;
      EXPECT_EQ(sources.test->slotTypes()[slot].kind, SlotKind(kind));
      EXPECT_EQ(sources.test->slotTypes()[slot].level, SequenceLevel(level));
      const BatchSlot& got = batch.slots[slot];
      EXPECT_EQ(got.rows, 3);
      EXPECT_EQ(got.values, (std::vector<Floats>{{1, 2, 3, 4.5, 5, 6}, {}, {.5, 2, 3}, {}}[kind]));
      EXPECT_EQ(got.ids, (std::vector<Ids>{{}, {1, 0, 1, 0}, {1, 0, 1}, {1, 0, 1}}[kind]));
      EXPECT_EQ(got.entryStarts, (std::vector<Ids>{{}, {0, 3, 3, 4}, {0, 2, 2, 3}, {}}[kind]));
      EXPECT_EQ(got.starts, (std::vector<Ids>{{}, {0, 2, 2, 3}, {0, 3, 3, 3}}[level]));
      EXPECT_EQ(got.subStarts, (level == 2 ? Ids{0, 1, 1, 3, 3} : Ids{}));
      EXPECT_EQ(got.firstSubs, (level == 2 ? Ids{0, 3, 3, 4} : Ids{}));
    }
  }
}

TEST_F(ProviderTest, KeepsASamplesSlotsTogetherWhenShuffling) {
  const auto sources = yielding(
      "[integer_value(9000), dense_vector(3), dense_vector(21), integer_value_sequence(9000)]",
      "([n, [n] * 3, [n] * 21, [n] * (n % 150)] for n in range(9000))", "abcd");
  const auto batches = drawPass(*sources.train, 53);
  for (const Batch& batch : batches) {
    Floats narrow, wide;
    Ids sequence;
    for (const int n : batch.slots[0].ids) {
      narrow.insert(narrow.end(), 3, static_cast<float>(n));
      wide.insert(wide.end(), 21, static_cast<float>(n));
      sequence.insert(sequence.end(), n % 150, n);
    }
    ASSERT_EQ(batch.slots[1].values, narrow);
    ASSERT_EQ(batch.slots[2].values, wide);
    ASSERT_EQ(batch.slots[3].ids, sequence);
  }
  Ids ids = allIds(batches);
  EXPECT_NE(ids, upTo(9000));
  std::ranges::sort(ids);
  EXPECT_EQ(ids, upTo(9000));
}

TEST_F(ProviderTest, ImportsOnceAndRunsTheTrainingHookFirst) {
  fields_ += R"( load_data_args: '(dp0\nVsize\np1\nI7\ns.')";
  const std::string code = R"(
log = open("log", "w", buffering=1)
print("import", file=log)
def hook(settings, size, file_list, is_train, input_order):
    print(size, file_list, is_train, input_order, file=log)
    settings.input_types = {"unused": dense_vector(1), "x": integer_value(size)}
    settings.should_shuffle = "On"
@provider(init_hook=hook)
def process(settings, entry):
    return ({"x": n} for n in range(settings.slots[0].dim) if entry == "a")
)";
  EXPECT_NE(allIds(drawPass(*open(code).test, 9)), upTo(7));
  EXPECT_EQ(read("log"), "import\n7 ['a', 'b'] True ['x']\n7 ['a', 'b'] False ['x']\n");

  testOnly_ = true;
  const auto sources = open(code);
  EXPECT_EQ(sources.train, nullptr);
  EXPECT_EQ(allIds(drawPass(*sources.test, 9)), upTo(7));
  EXPECT_EQ(read("log"), "import\n7 ['a', 'b'] False ['x']\n");
}

TEST_F(ProviderTest, ATestMayInterruptATrainingPassThatMixesItsFiles) {
  const auto sources = open(R"(
@provider([integer_value(20000)], pool_size=100)
def process(settings, entry):
    return range(10000) if entry == "a" else range(10000, 20000)
)");
  const Ids whole = allIds(drawPass(*sources.train, 50, 5));
  EXPECT_NEAR(std::count_if(whole.begin(), whole.begin() + 1000, [](int n) { return n < 10000; }),
              500, 100);
  EXPECT_EQ(whole.size(), 20000);

  sources.train->startPass(50, 6);
  sources.train->draw(1);
  sources.train->startPass(50, 5);
  ASSERT_EQ(sources.train->draw(40), 40);
  EXPECT_EQ(allIds(drawPass(*sources.test, 64)), upTo(20000));
  EXPECT_EQ(allIds(drawRest(*sources.train)), Ids(whole.begin() + 2000, whole.end()));
}

TEST_F(ProviderTest, StreamsAnEndlessGenerator) {
  const auto sources = yielding("[integer_value(10**9)], pool_size=2", "itertools.count()");
  for (DataProvider* provider : {sources.train.get(), sources.test.get()}) {
    provider->startPass(8, 1);
    EXPECT_EQ(provider->draw(100), 100);
    EXPECT_EQ(provider->passWeight(), std::nullopt);
  }
}

TEST_F(ProviderTest, TheChildLeavesOnceAllIsCached) {
  const auto sources =
      yielding("[integer_value(9)], cache=CacheType.CACHE_PASS_IN_MEM", "range(9)");
  const Ids first = allIds(drawPass(*sources.train, 4));
  EXPECT_TRUE(hasChildProcess());
  drawPass(*sources.test, 4);
  EXPECT_FALSE(hasChildProcess());
  EXPECT_EQ(allIds(drawPass(*sources.train, 4)), first);
  EXPECT_EQ(allIds(drawPass(*sources.test, 4)), upTo(9));
}

TEST_F(ProviderTest, SurvivesPrintsAndTheSignalsThatStopAJob) {
  const auto sources = open(R"(
import os, signal
@provider([integer_value(9)])
def process(settings, entry):
    print()
    os.write(1, b"\n")
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.raise_signal(stop)
    yield 3
)");
  EXPECT_EQ(allIds(drawPass(*sources.test, 4)), (Ids{3, 3}));
}

TEST_F(ProviderTest, WeighsSamples) {
  const auto sources =
      yielding("[integer_value_sequence(9)], calc_batch_size=lambda sample: len(sample[0])",
               "[[1, 1], [2, 2, 2], [3], [4]]");
  const auto batches = drawPass(*sources.test, 4);
  EXPECT_EQ(idsByBatch(batches), (std::vector<Ids>{{1, 1, 2, 2, 2}, {3, 4}}));
  EXPECT_EQ(batches.at(0).weight, 5);
  EXPECT_EQ(batches.at(0).samples, 2);
  EXPECT_EQ(sources.test->passWeight(), 7);
}

TEST_F(ProviderTest, AnEmptySourceHasNoBatches) {
  EXPECT_TRUE(drawPass(*yielding("[integer_value(9)]", "[]").train, 4).empty());
}

TEST_F(ProviderTest, ReadsSimpleDataWithConstantSlotsFromAnUntidyList) {
  write("one.txt", "2 0.5 1\r\n\r\n");
  write("two.txt", "0 3 4");
  write("list", "\xEF\xBB\xBFone.txt\r\n\r\n \r\ntwo.txt");
  const auto sources = openFromText(R"(
      model_config { input_layer_names: ["x", "label", "weight"] }
      test_data_config { type: "simple" files: "list" feat_dim: 2 constant_slots: 0.25 })");
  const Batch batch = drawPass(*sources.test, 4).at(0);
  EXPECT_EQ(batch.slots[0].values, (Floats{0.5, 1, 3, 4}));
  EXPECT_EQ(batch.slots[1].ids, (Ids{2, 0}));
  EXPECT_EQ(batch.slots[2].values, (Floats{0.25, 0.25}));
  EXPECT_EQ(sources.test->slotTypes().at(2).dim, 1);
}

TEST_F(ProviderTest, RefusesOtherKindsOfSource) {
  for (const auto& [type, text] : {std::pair{"py", "PyData is not supported"},
                                   {"multi", "MultiData is not supported"},
                                   {"proto", "unknown type \"proto\""}}) {
    fields_ = fmt::format("type: '{}'", type);
    EXPECT_THAT(errorFrom(""), HasSubstr(text));
  }
}

TEST_F(ProviderTest, NamesTheSlotValueFileAndSampleOfBadData) {
  const std::vector<std::array<const char*, 4>> cases = {
      // type, a good value, a bad value, the message
      {"integer_value(3)", "2", "3", "has id 3, but the valid range is 0 to 2"},
      {"integer_value(3)", "2", "-1", "has id -1, but the valid range is 0 to 2"},
      {"integer_value(3)", "2", "2**32 + 3", "has id 4294967299, but the valid range is 0 to 2"},
      {"integer_value(3)", "True", "1.0", "has 1.0 (float) where an integer belongs"},
      {"integer_value_sub_sequence(3)", "[[]]", "[[0], [1, -5]]", "has id -5, but"},
      {"sparse_binary_vector(6)", "[5, 5]", "[0, 6]", "has index 6, but the valid range is 0 to 5"},
      {"sparse_float_vector_sequence(6)", "[[]]", "[[], [(9, 1)]]", "has index 9, but"},
      {"sparse_float_vector(6)", "[]", "[(4, float('inf'))]", "has inf at index 4"},
      {"dense_vector(2)", "[1e30, 0]", "[0, float('nan')]", "has nan at index 1"},
      {"dense_vector(2)", "[0, 0]", "[0, 0, 0]", "has 3 numbers, but its width is 2"},
      {"dense_vector(99)", "[0] * 99", "[0]", "has 1 numbers, but its width is 99"},
  };
  for (const auto& [type, good, bad, text] : cases) {
    EXPECT_THAT(errorFrom(fmt::format("@provider([{}])\ndef process(settings, entry):\n"
                                      "    return [{}] * 40 + [{}] * (entry == 'b')",
                                      type, good, bad)),
                HasSubstr(std::string("test data, file \"b\", sample 41: slot \"x\" ") + text));
  }
}

TEST_F(ProviderTest, FindsTheFileOfABadSampleAmongMixedOnes) {
  const auto sources = open(R"(
@provider({"x": integer_value(500)}, pool_size=64)
def process(settings, entry):
    return range(500 + (entry == "a"))
)");
  EXPECT_THAT(errorOf([&] { drawPass(*sources.train, 4); }),
              HasSubstr("training data, file \"a\", sample 501: slot \"x\" has id 500"));
}

TEST_F(ProviderTest, HoldsIdsToTheNetworksLimits) {
  const auto sources = yielding("[integer_value(9)]", "[-1, 0, 4]");
  sources.test->limitIds({{.end = 99, .allowsNone = true}});
  EXPECT_EQ(allIds(drawPass(*sources.test, 4)), (Ids{-1, 0, 4}));
  sources.test->limitIds({{.end = 4, .allowsNone = true}});
  EXPECT_THAT(errorOf([&] { drawPass(*sources.test, 4); }),
              HasSubstr("sample 3: slot \"x\" has id 4, but the valid range is 0 to 3, or -1"));
}

TEST_F(ProviderTest, CheckRefusesOrDropsBadSamples) {
  const std::string types = "[integer_value(9), sparse_binary_vector(9)], check=True";
  const char* samples =
      "[[0, [1]], [1, [2, 2]], [9, []], [2, None], [3, [3, 4]], [4, [], 0], [5, [2**40]], [6, []]]";
  EXPECT_THAT(errorOf([&] { drawPass(*yielding(types, samples, "xy").test, 4); }),
              HasSubstr("sample 2: slot \"y\" has index 2 twice"));
  const auto batches =
      drawPass(*yielding(types + ", check_fail_continue=True", samples, "xy").test, 9);
  EXPECT_EQ(allIds(batches), (Ids{0, 3, 6}));
  EXPECT_EQ(batches.at(0).slots[1].ids, (Ids{1, 3, 4}));
}

TEST_F(ProviderTest, ReportsWhereAGeneratorFailed) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"1 / 0", "user.py\", line 7, in process\n    1 / 0"},
      {"sys.exit(0)", "SystemExit: 0"},
      {"yield {'x': 1}", "slot \"y\" is missing from the sample, which has 'x'"},
      {"yield [1]", "the sample has 1 values for 2 slots (x, y)"},
      {"os._exit(0)", "its Python process exited with status 0"},
      {"os.kill(os.getpid(), 9)", "its Python process was killed by signal 9"},
  };
  for (const auto& [statement, text] : cases) {
    const std::string code = R"(import os, sys
@provider({"x": integer_value(9), "y": integer_value(9)})
def process(settings, entry):
    yield from [[1, 2]] * 5000
    if entry == "a": return
    )";
    EXPECT_THAT(errorFrom(code + statement, "xy"),
                AllOf(HasSubstr("test data, file \"b\", sample 5001:"), HasSubstr(text),
                      Not(HasSubstr("paddle/")), Not(HasSubstr("<paddle"))));
    EXPECT_FALSE(hasChildProcess());
  }
}

TEST_F(ProviderTest, ExplainsAProviderThatCannotStart) {
  const std::string function = "\ndef process(settings, entry): pass";
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"print 'hello'", "user.py\", line 2"},
      {"import os; os._exit(7)", "training data: its Python process exited with status 7"},
      {function, "has no function \"process\" decorated with @provider"},
      {"@provider(init_hook=lambda settings, **_: {}['key'])" + function, "KeyError: 'key'"},
      {"@provider()" + function, "no input types"},
      {"@provider({'X': dense_vector(1)})" + function, "lacks the data layer \"x\"; it has X"},
      {"@provider([dense_vector(1)] * 2)" + function, "2 slots, but the network takes 1: x"},
      {"@provider([dense_vector(1)])" + function, "sample 1: the provider returned None"},
  };
  for (const auto& [code, text] : cases) {
    EXPECT_THAT(errorFrom(code),
                AllOf(HasSubstr(text), Not(HasSubstr("paddle/")), Not(HasSubstr("importlib"))));
  }
}

TEST_F(ProviderTest, ValidationIsNamedOrHeldOut) {
  write("user.py", R"(
from paddle.trainer.PyDataProvider2 import *
@provider([integer_value(400)], pool_size=30)
def process(settings, entry): yield from range(int(entry), int(entry) + 100)
)");
  const auto source = [](const char* field, const char* files) {
    return fmt::format(
        "{} {{ load_data_module: 'user' load_data_object: 'process' files: 'inline:{}' }}", field,
        files);
  };
  const std::string config = "model_config { input_layer_names: 'x' } selection {}" +
                             source("data_config", R"(["0", "100"])");
  const OpenSources split = openFromText(config);
  const Ids heldOut = allIds(drawPass(*split.validation, 8));
  EXPECT_EQ(heldOut.size(), 20);
  for (const uint64_t seed : {1, 2}) {
    EXPECT_EQ(allIds(drawPass(*split.validation, 8, seed)), heldOut);
    Ids all = allIds(drawPass(*split.train, 8, seed));
    all.insert(all.end(), heldOut.begin(), heldOut.end());
    std::ranges::sort(all);
    EXPECT_EQ(all, upTo(200));
  }
  const OpenSources named = openFromText(config + source("validation_data_config", R"(["300"])"));
  EXPECT_EQ(allIds(drawPass(*named.train, 8)).size(), 200);
  EXPECT_EQ(allIds(drawPass(*named.validation, 8)).front(), 300);
}

}  // namespace
}  // namespace gserver
