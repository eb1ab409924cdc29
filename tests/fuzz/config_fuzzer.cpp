// Trains and tests a config in protobuf text on random batches. Its `load_data_args` list the
// slots, as a kind, a width and a level each.
#include <google/protobuf/text_format.h>

#include <limits>
#include <random>
#include <set>
#include <sstream>

#include "gserver/layers/layer_types.h"
#include "math/cpu/cpu_device.h"
#include "math/forwarding_device.h"
#include "tests/fuzz/fuzzing.h"
#include "tests/gserver/harness.h"
#include "trainer/config_text.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr int64_t kWidestSlot = 4096;

// So that a large model is refused, and takes no time.
class SmallDevice final : public math::ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;
  size_t availableBytes() const override { return 16 << 20; }
  std::unique_ptr<math::Program> compile(std::vector<math::Wave> waves, math::Feed feed) override {
    return device_.compile(std::move(waves), feed);
  }
};

std::vector<gserver::SlotType> slotsOf(const paddle::TrainerConfig& config) {
  std::vector<gserver::SlotType> slots;
  std::istringstream words(config.data_config().load_data_args());
  for (uint32_t kind = 0, width = 0, level = 0; words >> kind >> width >> level;) {
    slots.push_back({static_cast<gserver::SlotKind>(kind % 4),
                     std::clamp<int64_t>(width, 1, kWidestSlot),
                     static_cast<gserver::SequenceLevel>(level % 3)});
  }
  return slots;
}

// Like a real provider, it keeps to the ids that the network can take.
void fill(tests::ListedBatches& data) {
  std::vector<gserver::SlotType> types = data.slotTypes();
  for (size_t i = 0; i < types.size(); ++i) {
    if (types[i].kind != gserver::SlotKind::kIndex) continue;
    types[i].dim = std::min(types[i].dim, data.limits[i].end);
    if (types[i].dim < 1) throw math::Error("no id is valid");
  }
  data.batches = {tests::randomBatch(types, 3, 1), tests::randomBatch(types, 5, 2, 2)};
  // Many layers refuse an empty sequence, so the first batch is one without any.
  for (int seed = 0; seed < 100; ++seed) {
    const gserver::Batch batch = tests::randomBatch(types, 2, seed, 3);
    if (std::ranges::any_of(batch.slots, [](const gserver::BatchSlot& slot) {
          return std::ranges::adjacent_find(slot.starts) != slot.starts.end() ||
                 std::ranges::adjacent_find(slot.subStarts) != slot.subStarts.end();
        })) {
      continue;
    }
    data.batches.insert(data.batches.begin(), batch);
    break;
  }
}

// Printers would read and write the files that the fuzzer names.
void confineFiles(paddle::TrainerConfig& config) {
  for (auto& evaluator : *config.mutable_model_config()->mutable_evaluators()) {
    evaluator.clear_dict_file();
    if (evaluator.has_result_file()) evaluator.set_result_file("results");
  }
}

// Changes one field, since changed bytes seldom parse.
class Mutator {
 public:
  Mutator(Message& root, unsigned seed) : random_(seed) {
    collect(root);
    for (const auto& type : gserver::layerTypes()) types_.emplace_back(type.name);
  }

  void mutate() {
    Message& message = *pick(messages_);
    const auto& reflection = *message.GetReflection();
    std::vector<const FieldDescriptor*> present;
    reflection.ListFields(message, &present);
    const auto& type = *message.GetDescriptor();
    const FieldDescriptor* field =
        present.empty() || below(3) == 0 ? type.field(below(type.field_count())) : pick(present);
    const int count = field->is_repeated() ? reflection.FieldSize(message, field) : 0;
    if (count > 0 && below(2) == 0) {
      reflection.SwapElements(&message, field, below(count), count - 1);
      if (below(2) == 0) reflection.RemoveLast(&message, field);
    } else if (below(8) == 0) {
      reflection.ClearField(&message, field);
    } else if (field->message_type() != nullptr) {
      graft(message, *field);
    } else {
      google::protobuf::TextFormat::ParseFieldValueFromString(valueFor(*field), field, &message);
    }
  }

 private:
  int below(size_t end) { return static_cast<int>(random_() % end); }
  template <class Items>
  typename Items::value_type pick(const Items& items) {
    return items[below(items.size())];
  }

  void collect(Message& message) {
    messages_.push_back(&message);
    const auto& reflection = *message.GetReflection();
    std::vector<const FieldDescriptor*> fields;
    reflection.ListFields(message, &fields);
    for (const FieldDescriptor* field : fields) {
      if (field->message_type() == nullptr) {
        if (field->is_repeated() || field->type() != FieldDescriptor::TYPE_STRING) continue;
        words_.push_back(reflection.GetString(message, field));
      } else if (field->is_repeated()) {
        for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
          collect(*reflection.MutableRepeatedMessage(&message, field, i));
        }
      } else {
        collect(*reflection.MutableMessage(&message, field));
      }
    }
  }

  void graft(Message& message, const FieldDescriptor& field) {
    std::vector<Message*> alike = messages_;
    std::erase_if(alike, [&](Message* m) { return m->GetDescriptor() != field.message_type(); });
    const std::string donor = alike.empty() ? "" : pick(alike)->SerializePartialAsString();
    const auto& reflection = *message.GetReflection();
    (field.is_repeated() ? reflection.AddMessage(&message, &field)
                         : reflection.MutableMessage(&message, &field))
        ->ParsePartialFromString(donor);
  }

  std::string valueFor(const FieldDescriptor& field) {
    using Texts = std::vector<std::string>;
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_BOOL:
        return pick(Texts{"true", "false"});
      case FieldDescriptor::CPPTYPE_STRING:
        return '"' + stringFor(field) + '"';
      case FieldDescriptor::CPPTYPE_DOUBLE:
      case FieldDescriptor::CPPTYPE_FLOAT:
        return pick(Texts{"0", "0.5", "1", "-1", "2", "1e-40", "1e30", "1e300", "inf", "nan"});
      default:
        if (below(3) > 0) return std::to_string(below(13));
        return pick(Texts{"-1", "-7", "64", "2147483647", "-2147483648", "2147483648", "4294967295",
                          "4294967296", "9223372036854775807", "18446744073709551615"});
    }
  }

  std::string stringFor(const FieldDescriptor& field) {
    if (field.name() == "type" && below(2) == 0) return pick(types_);
    if (field.name() == "load_data_args") {
      std::string slots;
      for (int i = 0; i < 12; ++i) slots += std::to_string(below(12)) + ' ';
      return slots.substr(0, below(slots.size()));
    }
    return pick(words_);
  }

  std::minstd_rand random_;
  std::vector<Message*> messages_;
  std::vector<std::string> words_ = {
      "",        "softmax", "sequence_softmax", "seq", "non-seq", "max", "adam",
      "adagrad", "ftrl",    "sparse_momentum",  "csr", "csc"};
  std::vector<std::string> types_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static math::ThreadPool pool(1);
  static const auto cpu = math::openCpuDevice(pool);
  tests::doOrRefuse([&] {
    auto config =
        trainer::withTrivialFields(trainer::parseConfigText({data, data + size}, "input"));
    confineFiles(config);
    tests::ListedBatches train(slotsOf(config)), test(slotsOf(config));
    SmallDevice device(*cpu);
    const bool generates = std::ranges::any_of(config.model_config().sub_models(),
                                               &paddle::SubModelConfig::has_generator);
    gserver::GradientMachine machine(config, device, pool, generates ? nullptr : &train, &test, {});
    for (int i = 0; i < machine.model().parameters_size(); ++i) machine.randomize(i);
    if (!generates) {
      fill(train);
      machine.startTraining();
      machine.startTrainPass(0);
      while (machine.trainBatch()) {
      }
      machine.finishTrainPass();
    }
    fill(test);
    machine.test().run();
  });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  const google::protobuf::LogSilencer quiet;
  paddle::TrainerConfig config;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowPartialMessage(true);
  if (seed % 16 == 0 || !parser.ParseFromString({data, data + size}, &config)) {
    return LLVMFuzzerMutate(data, size, room);
  }
  Mutator(config, seed).mutate();
  const std::string text = config.ShortDebugString().substr(0, room);
  std::ranges::copy(text, data);
  return text.size();
}
