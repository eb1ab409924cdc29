#include "trainer/checkpoint/model_loader.h"

#include <fmt/format.h>
#include <glog/logging.h>

#include <algorithm>

#include "math/error.h"
#include "trainer/checkpoint/array_file.h"
#include "trainer/checkpoint/describe.h"
#include "trainer/checkpoint/layout.h"

namespace trainer {
namespace {

std::string shapeText(const Shape& shape) { return fmt::format("{}", fmt::join(shape, "x")); }

void draw(gserver::GradientMachine& machine, int index) {
  machine.randomize(index);
  const paddle::ParameterConfig& parameter = machine.model().parameters(index);
  LOG_IF(WARNING, parameter.is_static() && (parameter.initial_smart() || parameter.initial_std()))
      << "Parameter \"" << parameter.name()
      << "\" is static and was not loaded, so it keeps its random initial values; "
         "load it with --init_model_path";
}

// `wanted` describes the parameter, and the file's shape too if the manifest gives it.
void readValues(ArrayFile& in, const gserver::StoredArray& values, const std::string& wanted) {
  const std::string path = in.file().path().string();
  ParameterHeader header;
  if (!in.read(header)) throw math::Error("{} is cut short within its header; {}", path, wanted);
  if (header.layout == 1 && header.valueBytes == sizeof(float)) {
    throw math::Error("{} has MKL-DNN's transposed layout, which is not supported", path);
  }
  if (header.layout == 0 && header.valueBytes == sizeof(double)) {
    throw math::Error("{} holds float64 values; convert it to float32", path);
  }
  if (header.layout != 0 || header.valueBytes != sizeof(float)) {
    throw math::Error("{} is damaged, or is not a parameter file: its header is wrong; {}", path,
                      wanted);
  }
  if (header.values != static_cast<uint64_t>(values.size())) {
    throw math::Error("{} holds {} values; {}", path, header.values, wanted);
  }
  if (!in.read(values)) {
    throw math::Error("{} is cut short after {} values; {}", path,
                      (file_size(in.file().path()) - sizeof header) / sizeof(float), wanted);
  }
  if (!in.allFinite()) throw math::Error("{} holds a value that is not finite", path);
}

}  // namespace

void drawParameters(gserver::GradientMachine& machine) {
  for (int index = 0; index < machine.model().parameters_size(); ++index) draw(machine, index);
}

ModelLoader::ModelLoader(gserver::GradientMachine& machine, Path folder, LoadOptions options)
    : machine_(machine), folder_(std::move(folder)), options_(options) {
  requireModelFolder(folder_);
  manifest_ = readManifest(folder_);
}

void ModelLoader::loadParameters() {
  LOG(INFO) << "Loading parameters from " << folder_.string();
  const auto& parameters = machine_.model().parameters();
  const auto hasFile = [&](const auto& parameter) { return exists(folder_ / parameter.name()); };
  if (!parameters.empty() && std::none_of(parameters.begin(), parameters.end(), hasFile)) {
    throw math::Error("{} holds none of this model's parameters, such as \"{}\"{}",
                      folder_.string(), parameters[0].name(), adviceForSaveDir(folder_));
  }
  for (int index = 0; index < parameters.size(); ++index) {
    if (hasFile(parameters[index])) {
      loadParameter(index);
    } else {
      fillMissing(index);
    }
  }
}

void ModelLoader::loadParameter(int index) {
  const paddle::ParameterConfig& parameter = machine_.model().parameters(index);
  const Path path = folder_ / parameter.name();
  const Shape shape = shapeOf(parameter);
  const Manifest::Parameter* saved = nullptr;
  if (manifest_ && manifest_->parameters.contains(parameter.name())) {
    saved = &manifest_->parameters.at(parameter.name());
  }
  std::string wanted =
      fmt::format("the config needs {} ({} values)", shapeText(shape), parameter.size());
  if (saved) wanted = fmt::format("it was saved as {} and {}", shapeText(saved->shape), wanted);

  ArrayFile in(File::open(path));
  readValues(in, machine_.values(index), wanted);
  if (!saved) {
    valuesAreAsSaved_ = false;
  } else if (saved->shape != shape) {
    noteEdit(fmt::format("{} has another shape: {}", path.string(), wanted));
  } else if (saved->checksum != in.checksum()) {
    noteEdit(fmt::format("{} ({}) was damaged or edited: its checksum is not the one in {}",
                         path.string(), shapeText(shape), kManifestFile));
  }
}

void ModelLoader::noteEdit(const std::string& finding) {
  if (!options_.acceptEdits) {
    throw math::Error("{}; if the change is intended, pass --accept_edited_model", finding);
  }
  LOG(WARNING) << finding;
  valuesAreAsSaved_ = false;
}

void ModelLoader::fillMissing(int index) {
  const std::string& name = machine_.model().parameters(index).name();
  if (options_.missing == MissingParameters::kFail) {
    throw math::Error(
        "{} has no file for parameter \"{}\"; to start that one afresh, pass "
        "--load_missing_parameter_strategy=rand or zero",
        folder_.string(), name);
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
  if (!manifest_ || !manifest_->state) return "it holds no training state";
  if (!valuesAreAsSaved_) return "its parameters have changed since they were saved";
  const Manifest::TrainingState& state = *manifest_->state;
  if (state.learningMethod != learningMethod || state.arrays != describe(machine_.stateArrays())) {
    return "it was trained with other optimiser settings";
  }
  return nullptr;
}

void ModelLoader::restoreTrainingState(const std::string& learningMethod) {
  if (const char* obstacle = obstacleToResuming(learningMethod)) {
    LOG(WARNING) << "Only values are taken from " << folder_.string() << ", since " << obstacle
                 << "; the optimiser, the averages and the schedule start afresh";
    return;
  }
  const Path path = folder_ / kStateFile;
  const auto readsWhole = [&] {
    ArrayFile in(File::open(path));
    for (const gserver::StateArray& state : machine_.stateArrays()) {
      if (!in.read(state.array)) return false;
    }
    return in.checksum() == manifest_->state->checksum;
  };
  if (!exists(path) || !readsWhole()) {
    throw math::Error(
        "{} is missing or damaged; to go on from the parameter values alone, add "
        "--init_model_path={}",
        path.string(), folder_.string());
  }
  machine_.restoreCounters(manifest_->state->counters);
  LOG(INFO) << "Restored the training state";
}

}  // namespace trainer
