#pragma once

#include <gmock/gmock.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gserver/gradient_machine.h"
#include "tests/math/test_devices.h"

namespace tests {

using gserver::Batch;
using gserver::SequenceLevel;
using gserver::SlotKind;
using gserver::SlotType;
using Values = std::map<std::string, std::vector<float>>;

// Replays the batches that it is given.
class ListedBatches final : public gserver::DataProvider {
 public:
  explicit ListedBatches(std::vector<SlotType> types) : types_(std::move(types)) {}

  const std::vector<SlotType>& slotTypes() const override { return types_; }
  void limitIds(std::vector<gserver::IdLimit> given) override { limits = std::move(given); }
  void startPass(int64_t /*batchSize*/, uint64_t /*shuffleSeed*/) override { first_ = drawn_ = 0; }
  int draw(int most) override {
    first_ += drawn_;
    return drawn_ = std::min(most, static_cast<int>(batches.size()) - first_);
  }
  void assemble(int drawn, Batch& batch) const override { batch = batches[first_ + drawn]; }
  std::optional<int64_t> passWeight() const override { return std::nullopt; }

  std::vector<Batch> batches;
  std::vector<gserver::IdLimit> limits;

 private:
  std::vector<SlotType> types_;
  int first_ = 0;
  int drawn_ = 0;
};

// Slots of one level share their lengths, of which some are 0. Dense values lie in (0.2, 1).
Batch randomBatch(const std::vector<SlotType>& types, int samples, int seed, int longest = 4);

// A machine for a model in protobuf text, whose slots feed its data layers in order.
class Harness {
 public:
  struct Setup {
    std::string model;
    std::vector<SlotType> slots;
    std::string settings = "learning_rate: 1";
    bool predicts = false;
    math::Communicator* ranks = nullptr;
    gserver::MachineOptions options = {};
  };

  Harness(math::Device& device, math::ThreadPool& pool, const Setup& setup);

  Values values();
  void setValues(const Values& values);
  // Takes the values and the whole training state, as a resumed run does.
  void continueFrom(Harness& other);
  gserver::Summary train(std::vector<Batch> batches);
  gserver::Summary test(std::vector<Batch> batches);

  ListedBatches trainData;
  ListedBatches testData;
  std::vector<float> predictions;  // of the first output
  std::unique_ptr<gserver::GradientMachine> machine;

 private:
  int passes_ = 0;
};

void expectNear(const Values& got, const Values& wanted, float tolerance);

// One test for each device.
class MachineTest : public DeviceTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override { useDevice(GetParam()); }
  Harness make(const Harness::Setup& setup) { return {*device_, *pool_, setup}; }
};

}  // namespace tests
