#include "gserver/gradient_machine.h"

#include <optional>

#include "gserver/model_ends.h"
#include "gserver/model_parts.h"
#include "gserver/parameters/initial_values.h"
#include "gserver/random.h"
#include "gserver/routines.h"
#include "gserver/watched_training.h"
#include "math/error.h"

namespace gserver {
namespace {

paddle::TrainerConfig checked(paddle::TrainerConfig config, bool trains) {
  if (config.opt_config().batch_size() < 1) {
    throw math::Error("batch_size is {}, but it must be 1 or more",
                      config.opt_config().batch_size());
  }
  if (trains) checkOptimization(config.opt_config());
  inferInputsAndOutputs(*config.mutable_model_config());
  return config;
}

std::string capacityName(size_t extent) { return fmt::format("capacity_{}", extent); }

}  // namespace

struct GradientMachine::Parts {
  Parts(const paddle::TrainerConfig& given, math::Device& device, math::ThreadPool& pool,
        bool trains, const MachineOptions& options)
      : config(checked(given, trains)),
        device(device),
        pool(pool),
        seed(options.seed),
        prefersSparseLibrary(options.prefersSparseLibrary),
        carriesStates(options.carriesStates),
        rowMerging(options.rowMerging),
        batchSize(config.opt_config().batch_size()),
        parameters(*config.mutable_model_config(), trains, options.ranks) {
    if (config.has_serving()) trainedPart = partForTraining(config.model_config());
  }

  // Without the layers that only serve.
  paddle::ModelConfig& trainedModel() {
    return trainedPart ? *trainedPart : *config.mutable_model_config();
  }

  std::unique_ptr<Evaluation> evaluation(paddle::ModelConfig& model, DataProvider& data,
                                         int64_t samples, PredictionSink sink, math::Device& runsOn,
                                         math::ThreadPool& threads) {
    return std::make_unique<Evaluation>(
        Evaluation::Setup{model, parameters, runsOn, threads, data, samples, seed, std::move(sink),
                          prefersSparseLibrary, carriesStates, rowMerging, [this] { settle(); }});
  }

  std::unique_ptr<Evaluation> evaluation(DataProvider& data, PredictionSink sink) {
    return evaluation(trainedModel(), data, batchSize, std::move(sink), device, pool);
  }

  void settle() {
    if (!optimizer) return;
    trainRunner->drain();
    optimizer->settle();
  }

  void transferPass(StateArchive& archive) {
    archive(*trainRunner, *training, samplesEnqueued);
    for (auto& [layer, tally] : parameters.tallies()) archive(std::span(tally));
  }

  paddle::TrainerConfig config;
  math::Device& device;
  math::ThreadPool& pool;
  uint64_t seed;
  bool prefersSparseLibrary;
  bool carriesStates;
  RowMerging rowMerging;
  int64_t batchSize;
  ParameterSet parameters;
  std::optional<paddle::ModelConfig> trainedPart;

  std::optional<Network> trainNetwork;
  std::optional<Optimizer> optimizer;
  std::unique_ptr<Inspector> inspector;
  std::optional<Training> training;
  std::optional<WatchedTraining> watched;
  std::optional<int64_t> pausedWeight;
  std::optional<BatchRunner> trainRunner;
  int64_t samplesEnqueued = 0;

  std::unique_ptr<Evaluation> test;
};

GradientMachine::GradientMachine(const paddle::TrainerConfig& config, math::Device& device,
                                 math::ThreadPool& pool, DataProvider* trainData,
                                 DataProvider* testData, MachineOptions options)
    : parts_(std::make_unique<Parts>(config, device, pool, trainData != nullptr, options)) {
  Parts& p = *parts_;

  if (trainData != nullptr) {
    p.trainNetwork.emplace(p.trainedModel(), p.parameters, *trainData, p.batchSize,
                           Network::Purpose::kTraining, device.traits(),
                           options.prefersSparseLibrary, options.carriesStates, options.rowMerging);
  }
  if (testData != nullptr) {
    p.test = p.evaluation(*testData, std::move(options.predictions));
  }
  p.parameters.allocate(device, p.config.opt_config());
  if (trainData != nullptr) {
    p.optimizer.emplace(p.config.opt_config(), device, p.trainNetwork->schema(), p.parameters,
                        p.trainNetwork->rowGradients(), p.seed);
    if (options.inspection.asksForAny()) {
      p.inspector = std::make_unique<Inspector>(options.inspection, p.trainedModel(),
                                                *p.trainNetwork, p.parameters, device);
    }
    p.training.emplace(*p.trainNetwork, *p.optimizer, p.inspector.get());
    Routine* routine = &*p.training;
    if (options.isWatched) {
      routine = &p.watched.emplace(*p.training, *p.trainNetwork, *p.optimizer, device);
    }
    p.trainRunner.emplace(device, pool, *trainData, *routine);
  }
}

GradientMachine::~GradientMachine() = default;

const paddle::ModelConfig& GradientMachine::model() const { return parts_->config.model_config(); }

void GradientMachine::randomize(int parameter) {
  drawInitialValues(values(parameter), model().parameters(parameter), parts_->seed, parts_->pool);
  if (SparsePattern* places = pattern(parameter)) {
    places->draw(~initialStream(model().parameters(parameter), parts_->seed));
  }
}

SparsePattern* GradientMachine::pattern(int parameter) {
  return parts_->parameters[parameter].pattern;
}

StoredArray GradientMachine::values(int parameter) {
  const Parameter& held = parts_->parameters[parameter];
  return {parts_->device, held.value, held.sharding};
}

StoredArray GradientMachine::shownValues(int parameter) {
  const Parameter& held = parts_->parameters[parameter];
  return {parts_->device, held.shown, held.sharding};
}

void GradientMachine::startTraining() { parts_->optimizer->prune(); }

std::vector<StateArray> GradientMachine::stateArrays() { return parts_->optimizer->stateArrays(); }

std::map<std::string, int64_t> GradientMachine::stateCounters() const {
  auto counters = parts_->optimizer->counters();
  const std::vector<int64_t>& capacities = parts_->trainRunner->capacities();
  for (size_t i = 0; i < capacities.size(); ++i) counters[capacityName(i)] = capacities[i];
  return counters;
}

void GradientMachine::restoreCounters(const std::map<std::string, int64_t>& counters) {
  parts_->optimizer->restoreCounters(counters);
  std::vector<int64_t> capacities;
  while (counters.contains(capacityName(capacities.size()))) {
    capacities.push_back(counters.at(capacityName(capacities.size())));
  }
  parts_->trainRunner->reserve(capacities);
}

void GradientMachine::startTrainPass(int passId) {
  Parts& p = *parts_;
  p.trainRunner->startPass(p.batchSize, randomBits(streamOf(p.seed, RandomUse::kShuffle), passId));
  p.optimizer->startPass(passId);
  p.training->startPass(passId);
  p.samplesEnqueued = 0;
}

std::string GradientMachine::passState() {
  StateArchive archive;
  parts_->transferPass(archive);
  return archive.takeBytes();
}

void GradientMachine::resumeTrainPass(int passId, std::string state) {
  startTrainPass(passId);
  StateArchive archive(std::move(state));
  parts_->transferPass(archive);
  parts_->optimizer->startPass(passId, parts_->training->batches());
}

void GradientMachine::pauseInBatch() {
  if (parts_->pausedWeight) return;
  parts_->watched->pauseNext();
  parts_->pausedWeight = parts_->trainRunner->runBatch();
}

const WatchedTraining& GradientMachine::watched() {
  parts_->trainRunner->drain();
  return *parts_->watched;
}

bool GradientMachine::trainBatch() {
  std::optional<int64_t> weight = std::exchange(parts_->pausedWeight, std::nullopt);
  if (weight) {
    parts_->watched->resume();
  } else {
    weight = parts_->trainRunner->runBatch();
  }
  if (!weight) return false;
  parts_->samplesEnqueued += *weight;
  parts_->optimizer->countBatch(*weight);
  if (parts_->optimizer->averagingWindowIsFull()) {
    parts_->trainRunner->flush();
    parts_->optimizer->closeAveragingWindow();
  }
  return true;
}

Summary GradientMachine::finishTrainPass() {
  parts_->trainRunner->drain();
  parts_->optimizer->finishPass();
  parts_->trainNetwork->finishTrainingPass();
  return parts_->training->pass();
}

std::pair<Summary, Summary> GradientMachine::trainProgress() {
  parts_->trainRunner->drain();
  return {parts_->training->pass(), parts_->training->takePeriod()};
}

Inspection GradientMachine::inspect(bool withValues) {
  parts_->trainRunner->drain();
  return parts_->inspector->report(withValues);
}

int64_t GradientMachine::samplesEnqueued() const { return parts_->samplesEnqueued; }

void GradientMachine::settle() { parts_->settle(); }

Evaluation& GradientMachine::test() { return *parts_->test; }

std::unique_ptr<Evaluation> GradientMachine::evaluate(DataProvider& data) {
  return parts_->evaluation(data, {});
}

std::unique_ptr<Evaluation> GradientMachine::predict(paddle::ModelConfig& part, DataProvider& data,
                                                     int64_t batchSize, PredictionSink sink,
                                                     math::Device& device, math::ThreadPool& pool) {
  return parts_->evaluation(part, data, batchSize, std::move(sink), device, pool);
}

}  // namespace gserver
