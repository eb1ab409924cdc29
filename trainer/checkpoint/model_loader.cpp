#include "trainer/checkpoint/model_loader.h"

#include <fmt/format.h>
#include <glog/logging.h>

#include <algorithm>

#include "gserver/config_errors.h"
#include "math/error.h"
#include "trainer/checkpoint/describe.h"
#include "trainer/checkpoint/layout.h"

namespace trainer {
namespace {

void draw(gserver::GradientMachine& machine, int index) {
  machine.randomize(index);
  const paddle::ParameterConfig& parameter = machine.model().parameters(index);
  LOG_IF(WARNING, parameter.is_static() && (parameter.initial_smart() || parameter.initial_std()))
      << "Parameter \"" << parameter.name()
      << "\" is static and was not loaded, so it keeps its random initial values; "
         "load it with --init_model_path";
}

}  // namespace

void drawParameters(gserver::GradientMachine& machine) {
  for (int index = 0; index < machine.model().parameters_size(); ++index) draw(machine, index);
}

void ModelLoader::allowGrowth() {
  if (!model_.hasConfig()) return;
  const paddle::TrainerConfig earlier = model_.config();
  const auto& layers = machine_.model().layers();
  for (const paddle::LayerConfig& then : earlier.model_config().layers()) {
    const auto now = std::ranges::find(layers, then.name(), &paddle::LayerConfig::name);
    if (then.type() == "data" && now != layers.end() && now->size() > then.size()) {
      growths_.emplace(then.size(), now->size());
    }
  }
}

void ModelLoader::loadParameters() {
  const std::string path = model_.path().string();
  LOG(INFO) << "Loading parameters from " << path;
  const auto& parameters = machine_.model().parameters();
  const auto isThere = [&](const auto& parameter) { return model_.hasParameter(parameter.name()); };
  if (!parameters.empty() && std::ranges::none_of(parameters, isThere)) {
    throw math::Error("{} holds none of this model's parameters, such as \"{}\"{}", path,
                      parameters[0].name(), adviceForSaveDir(model_.path()));
  }
  for (int index = 0; index < parameters.size(); ++index) {
    if (isThere(parameters[index])) {
      loadParameter(index);
    } else {
      fillMissing(index);
    }
  }
}

void ModelLoader::loadForTests() {
  machine_.settle();
  loadsShownValues_ = true;
  loadParameters();
}

void ModelLoader::loadParameter(int index) {
  const paddle::ParameterConfig& parameter = machine_.model().parameters(index);
  const ParameterArrays arrays{
      loadsShownValues_ ? machine_.shownValues(index) : machine_.values(index),
      machine_.pattern(index)};
  ParameterReader reader(model_, parameter, options_);
  const Shape* saved = reader.savedShape();
  if (saved != nullptr && arrays.pattern == nullptr && hasGrown(*saved, shapeOf(parameter))) {
    LOG(INFO) << fmt::format("Parameter \"{}\" grows from {} to {}", parameter.name(),
                             fmt::join(*saved, "x"), fmt::join(parameter.dims(), "x"));
    machine_.randomize(index);
    reader.readIntoCorner(arrays.values);
  } else {
    reader.readInto(arrays);
  }
  valuesAreAsSaved_ = valuesAreAsSaved_ && reader.isAsSaved();
}

bool ModelLoader::hasGrown(const Shape& before, const Shape& after) const {
  const auto follows = [&](int64_t then, int64_t now) {
    return then == now || growths_.contains({then, now});
  };
  return after.size() == 2 && before != after && std::ranges::equal(before, after, follows);
}

void ModelLoader::fillMissing(int index) {
  const std::string& name = machine_.model().parameters(index).name();
  if (options_.missing == MissingParameters::kFail) {
    throw math::Error(
        "{} has no file for parameter \"{}\"; to start that one afresh, pass "
        "--load_missing_parameter_strategy=rand or zero",
        model_.path().string(), name);
  }
  valuesAreAsSaved_ = false;
  const bool zero = options_.missing == MissingParameters::kZero;
  LOG(INFO) << "Parameter \"" << name << "\" has no file, and starts from "
            << (zero ? "zeros" : "its initial values");
  if (zero) {
    fillWithZeros(machine_.values(index));
  } else {
    draw(machine_, index);
  }
}

const char* ModelLoader::obstacleToResuming(const std::string& learningMethod) const {
  if (!model_.manifest() || !model_.manifest()->state) return "it holds no training state";
  if (!valuesAreAsSaved_) return "its parameters have changed since they were saved";
  const Manifest::TrainingState& state = *model_.manifest()->state;
  if (state.learningMethod != learningMethod || state.arrays != describe(machine_.stateArrays())) {
    return "it was trained with other optimiser settings";
  }
  return nullptr;
}

void ModelLoader::restoreTrainingState(const std::string& learningMethod) {
  if (const char* obstacle = obstacleToResuming(learningMethod)) {
    LOG(WARNING) << "Only values are taken from " << model_.path().string() << ", since "
                 << obstacle << "; the optimiser, the averages and the schedule start afresh";
    return;
  }
  requireTrainingState(learningMethod);
}

void ModelLoader::requireTrainingState(const std::string& learningMethod) {
  if (const char* obstacle = obstacleToResuming(learningMethod)) {
    throw math::Error("--resume cannot carry on from {}, since {}", model_.path().string(),
                      obstacle);
  }
  const Path path = model_.path() / kStateFile;
  const auto readsWhole = [&] {
    ArrayFile in(File::open(path));
    for (const gserver::StateArray& state : machine_.stateArrays()) {
      if (!in.read(state.array)) return false;
    }
    return in.checksum() == model_.manifest()->state->checksum;
  };
  if (!exists(path) || !readsWhole()) {
    throw math::Error(
        "{} is missing or damaged; to go on from the parameter values alone, add "
        "--init_model_path={}",
        path.string(), model_.path().string());
  }
  machine_.restoreCounters(model_.manifest()->state->counters);
  LOG(INFO) << "Restored the training state";
}

void ModelLoader::resumePass() {
  const Path path = model_.path() / kPassStateFile;
  std::string state = File::open(path).readRest();
  gserver::within(fmt::format("resuming from {}", path.string()),
                  [&] { machine_.resumeTrainPass(model_.manifest()->pass, std::move(state)); });
}

}  // namespace trainer
