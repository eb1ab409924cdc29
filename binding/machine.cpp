#include "binding/machine.h"

#include <algorithm>
#include <utility>

#include "gserver/gradient_machine.h"
#include "gserver/model_parts.h"
#include "gserver/watched_training.h"
#include "math/error.h"
#include "trainer/checkpoint/model_loader.h"
#include "trainer/machine_options.h"

namespace binding {
namespace {

// The engine fills in what is left out.
template <class Message>
Message parsed(const std::string& bytes) {
  Message message;
  if (!message.ParsePartialFromString(bytes)) throw math::Error("the network's config is damaged");
  return message;
}

template <class T>
std::vector<T> copyOf(std::span<const T> elements) {
  return {elements.begin(), elements.end()};
}

void copy(const gserver::StoredArray& from, const gserver::StoredArray& to) {
  from.forEachPiece([&](int64_t first, std::span<float> piece) { to.write(first, piece); });
}

}  // namespace

LayerRows::LayerRows(const gserver::OutputRows& given)
    : rows(given.rows),
      width(given.width),
      holdsIds(given.starts.empty() && !given.ids.empty()),
      sequenceStarts(copyOf(given.sequenceStarts)),
      subSequenceStarts(copyOf(given.subSequenceStarts)),
      scores(copyOf(given.scores)) {
  if (given.starts.empty()) {
    values = copyOf(given.values);
    ids = copyOf(given.ids);
    return;
  }
  values.resize(rows * width);
  for (int64_t row = 0; row < rows; ++row) {
    for (int32_t entry = given.starts[row]; entry < given.starts[row + 1]; ++entry) {
      values[row * width + given.ids[entry]] += given.values.empty() ? 1 : given.values[entry];
    }
  }
}

std::vector<std::string> layersFor(const std::string& model,
                                   const std::vector<std::string>& outputs) {
  const paddle::ModelConfig part = gserver::partFor(parsed<paddle::ModelConfig>(model), outputs);
  std::vector<std::string> names;
  for (const paddle::LayerConfig& layer : part.layers()) names.push_back(layer.name());
  return names;
}

Machine::Machine(std::shared_ptr<Runtime> runtime, const std::string& config,
                 const gserver::SampleLayout& layout, Purpose purpose)
    : runtime_(std::move(runtime)),
      trainData_(layout),
      testData_(layout),
      trains_(purpose == Purpose::kTrain) {
  auto job = parsed<paddle::TrainerConfig>(config);
  trainer::applyBeamSize(*job.mutable_model_config(), runtime_->options().beamSize);
  gserver::MachineOptions options = trainer::machineOptionsFor(runtime_->options());
  options.isWatched = true;
  if (purpose == Purpose::kPredict) {
    options.predictions = [this](std::span<const gserver::OutputRows> layers) {
      predictions_ = std::vector<LayerRows>(layers.begin(), layers.end());
    };
  }
  machine_ = std::make_unique<gserver::GradientMachine>(job, runtime_->device(), runtime_->pool(),
                                                        trains_ ? &trainData_ : nullptr, &testData_,
                                                        std::move(options));
}

Machine::~Machine() = default;

int Machine::indexOf(const std::string& parameter, size_t size) const {
  const auto& all = machine_->model().parameters();
  const auto found = std::ranges::find(all, parameter, &paddle::ParameterConfig::name);
  if (found == all.end()) throw math::Error("the network has no parameter \"{}\"", parameter);
  const auto index = static_cast<int>(found - all.begin());
  if (machine_->pattern(index) != nullptr) {
    throw math::Error(
        "parameter \"{}\" is stored as a sparse matrix, which only a model's folder "
        "can give",
        parameter);
  }
  if (std::cmp_not_equal(machine_->values(index).size(), size)) {
    throw math::Error("parameter \"{}\" has {} values in the network, not {}", parameter,
                      machine_->values(index).size(), size);
  }
  return index;
}

void Machine::read(const std::string& parameter, std::span<float> values, bool asSaved) {
  const int index = indexOf(parameter, values.size());
  asSaved = asSaved && hasTrained_;
  if (asSaved) machine_->settle();
  (asSaved ? machine_->shownValues(index) : machine_->values(index)).read(0, values);
}

void Machine::write(const std::string& parameter, std::span<const float> values) {
  const int index = indexOf(parameter, values.size());
  const paddle::ParameterConfig& config = machine_->model().parameters(index);
  // The new values must not pay the decay that the old ones owe.
  if (hasTrained_ && (config.sparse_update() || config.num_batches_regularization() > 1)) {
    machine_->settle();
  }
  machine_->values(index).write(0, values);
}

void Machine::randomize() { trainer::drawParameters(*machine_); }

void Machine::load(const std::string& path, const std::string& pythonBin) {
  trainer::StoredModel(path, pythonBin, trainer::StoredModel::InSaveDir::kBest)
      .loadInto(*machine_, runtime_->options().load);
}

void Machine::startTraining() { machine_->startTraining(); }

void Machine::takeOver(Machine& other) {
  gserver::GradientMachine& before = *other.machine_;
  std::string pass = trains_ ? before.passState() : "";
  for (int i = 0; i < before.model().parameters_size(); ++i) {
    indexOf(before.model().parameters(i).name(), before.values(i).size());
    copy(before.values(i), machine_->values(i));
  }
  if (!trains_) return machine_->test().continueFrom(before.test());
  const auto from = before.stateArrays(), to = machine_->stateArrays();
  for (size_t i = 0; i < from.size(); ++i) copy(from[i].array, to.at(i).array);
  machine_->restoreCounters(before.stateCounters());
  hasTrained_ = other.hasTrained_;
  passId_ = other.passId_;
  trainData_.offerToSkip(batchesInPass_ = other.batchesInPass_);
  machine_->resumeTrainPass(passId_, std::move(pass));
}

void Machine::startPass(int passId) {
  batchesInPass_ = 0;
  machine_->startTrainPass(passId_ = passId);
}

void Machine::pause() { machine_->pauseInBatch(); }

void Machine::train() {
  if (!machine_->trainBatch()) return;
  ++batchesInPass_;
  hasTrained_ = true;
}

gserver::Summary Machine::finishPass() { return machine_->finishTrainPass(); }

double Machine::cost() { return machine_->watched().cost(); }

gserver::Summary Machine::batchSummary() { return machine_->watched().summary(); }

LayerRows Machine::output(const std::string& layer) {
  gserver::PredictedOutput::Storage storage;
  return LayerRows(machine_->watched().output(layer, storage));
}

void Machine::readGradient(const std::string& parameter, std::span<float> gradient) {
  indexOf(parameter, gradient.size());
  machine_->watched().readGradient(parameter, gradient);
}

void Machine::startTest() { machine_->test().start(); }

void Machine::test() { machine_->test().runBatch(); }

gserver::Summary Machine::finishTest() { return machine_->test().progress(); }

std::vector<LayerRows> Machine::predict() {
  machine_->test().run();
  return std::exchange(predictions_, {});
}

}  // namespace binding
