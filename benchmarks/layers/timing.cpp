#include "benchmarks/layers/timing.h"

#include <fmt/core.h>

#include <optional>
#include <random>

#include "benchmarks/layers/traffic.h"
#include "tests/gserver/harness.h"
#include "trainer/timing_device.h"

namespace benchmarks {
namespace {

using gserver::SequenceLevel;
using gserver::SlotKind;

// Its layer ends the forward pass, and starts the backward one.
const Input kEnd = {{SlotKind::kDense, 1}};

int stepsOf(const Case& test, const Scale& scale) {
  const bool hasSequences = std::ranges::any_of(
      test.inputs, [](const Input& input) { return input.type.level != SequenceLevel::kPlain; });
  return hasSequences ? scale.steps : 1;
}

int samplesOf(const Case& test, const Scale& scale) {
  return test.samples > 0 ? test.samples : scale.rows / stepsOf(test, scale);
}

std::vector<int32_t> evenStarts(int count, int length) {
  std::vector<int32_t> starts;
  for (int i = 0; i <= count; ++i) starts.push_back(i * length);
  return starts;
}

gserver::BatchSlot slotOf(const Input& input, int samples, int steps, std::minstd_rand& random) {
  constexpr int kSubSequences = 4;
  const gserver::SlotType& type = input.type;
  if (input.steps > 0) steps = input.steps;
  gserver::BatchSlot slot;
  slot.rows = type.level == SequenceLevel::kPlain ? samples : samples * steps;
  if (type.level != SequenceLevel::kPlain) slot.starts = evenStarts(samples, steps);
  if (type.level == SequenceLevel::kNested) {
    slot.firstSubs = evenStarts(samples, kSubSequences);
    slot.subStarts = evenStarts(samples * kSubSequences, steps / kSubSequences);
  }
  if (type.kind == SlotKind::kDense) {
    std::uniform_real_distribution<float> value(0.05F, 0.95F);
    for (int64_t i = 0; i < slot.rows * type.dim; ++i) {
      slot.values.push_back(input.row.empty() ? value(random) : input.row[i % input.row.size()]);
    }
    return slot;
  }
  if (type.isSparse()) slot.entryStarts = evenStarts(slot.rows, input.entries);
  slot.ids.resize(type.isSparse() ? slot.entryStarts.back() : slot.rows);
  std::ranges::generate(slot.ids, [&] { return static_cast<int32_t>(random() % type.dim); });
  return slot;
}

std::string modelOf(const Case& test) {
  std::string model, inputs;
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    const Input& input = test.inputs[i];
    model += fmt::format(R"(layers {{ name: "{}{}" type: "data" size: {} {} }})",
                         input.isTrained ? "data" : "x", i, input.type.dim, input.shape);
    if (input.isTrained) {
      model += fmt::format(R"(layers {{ name: "x{0}" type: "addto" bias_parameter_name: "b{0}" {1}
                                        inputs {{ input_layer_name: "data{0}" }} }})",
                           i, input.shape);
    }
    if (test.fields.find("inputs {") != std::string::npos) continue;
    inputs += fmt::format(R"(inputs {{ input_layer_name: "x{}" {} }})", i, input.fields);
  }
  const char* reader =
      R"(layers { name: "reader" type: "sum_cost" inputs { input_layer_name: "y" } })";
  return fmt::format(R"({} {} layers {{ name: "y" type: "{}" {} {} }} {} {}
      layers {{ name: "last" type: "data" }}
      layers {{ name: "end" type: "sum_cost" inputs {{ input_layer_name: "last" }} }})",
                     model, test.before, test.type, test.fields, inputs, test.after,
                     test.givesValues ? reader : "");
}

struct Run {
  Run(const Case& test, const Scale& scale, math::Device& device, math::ThreadPool& pool) {
    const int samples = samplesOf(test, scale);
    tests::Harness::Setup setup{
        modelOf(test), {}, fmt::format("learning_rate: 0 batch_size: {}", samples)};
    std::minstd_rand random;
    batch = {samples, samples, {}};
    std::vector<Input> inputs = test.inputs;
    inputs.push_back(kEnd);
    for (const Input& input : inputs) {
      setup.slots.push_back(input.type);
      batch.slots.push_back(slotOf(input, samples, stepsOf(test, scale), random));
    }
    harness.emplace(device, pool, setup);
  }

  gserver::Batch batch;
  std::optional<tests::Harness> harness;
};

bool isOfLayer(const std::string& origin) { return origin.starts_with("layer \"y"); }
bool isOfTable(const std::string& origin) { return origin.starts_with("parameter \"table"); }

}  // namespace

void tryCase(const Case& test, const Scale& scale, math::Device& device, math::ThreadPool& pool) {
  Run run(test, scale, device, pool);
  run.harness->train({run.batch});
}

LayerTimes timeCase(const Case& test, const Scale& scale, Meter& meter, math::ThreadPool& pool) {
  trainer::TimingDevice divider(meter);
  Run run(test, scale, divider, pool);
  divider.runInPieces();
  meter.start([](const std::string& origin) { return isOfLayer(origin) || isOfTable(origin); });
  run.harness->train({run.batch});

  LayerTimes times;
  Operations forward, backward, others;
  bool isBackward = false;
  for (const auto& [operations, seconds] : meter.stop()) {
    isBackward |= operations.front().origin == "layer \"end\"";
    (isBackward ? times.backward : times.forward).seconds += seconds;
    Operations& part = seconds == 0 ? others : isBackward ? backward : forward;
    part.insert(part.end(), operations.begin(), operations.end());
  }
  const double arithmetic = test.arithmetic * samplesOf(test, scale) * stepsOf(test, scale);
  const auto bound = [&](PassTime& time, const Operations& part, double besidesProducts) {
    if (part.empty()) return;
    const double moving = meter.secondsToMove(leastBytes(part, others));
    const double computing = meter.secondsToCompute(productArithmetic(part) + besidesProducts);
    time.boundSeconds = std::max(moving, computing);
    time.isBoundByMemory = moving >= computing;
  };
  bound(times.forward, forward, arithmetic);
  bound(times.backward, backward, 2 * arithmetic);
  return times;
}

}  // namespace benchmarks
