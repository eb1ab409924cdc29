#include "gserver/layer_setup.h"

namespace gserver {
namespace {

constexpr uint64_t kLargestSize = 2'000'000'000;

void checkSize(uint64_t size) {
  if (size == 0 || size > kLargestSize) {
    throw math::Error("its size is {}, but it must be from 1 to {}", size, kLargestSize);
  }
}

const Signal& findExtra(NetworkParts& parts, const std::string& layer, const std::string& name) {
  const auto found = parts.extraOutputs.find({parts.find(layer).name, name});
  if (found == parts.extraOutputs.end()) {
    throw math::Error(R"(layer "{}" has no output called "{}")", layer, name);
  }
  return *found->second;
}

}  // namespace

const Signal& LayerSetup::unmatchedInput(int index) {
  if (index >= inputCount()) {
    throw math::Error("it needs at least {} input(s), but has {}", index + 1, inputCount());
  }
  const paddle::LayerInputConfig& entry = config_.inputs(index);
  const Signal& signal =
      entry.has_input_layer_argument()
          ? findExtra(parts_, entry.input_layer_name(), entry.input_layer_argument())
          : parts_.find(entry.input_layer_name());
  usedInputs_.insert(index);
  needsGradient_ |= signal.needsGradient;
  return signal;
}

const Signal& LayerSetup::input(int index) {
  const Signal& signal = unmatchedInput(index);
  if (index > 0) {
    parts_.requireSameRows(input(0), signal, fmt::format("layer \"{}\"", config_.name()));
  }
  return signal;
}

const Signal& LayerSetup::values(int index, int64_t width) {
  const Signal& signal = input(index).preferringValues();
  requireValues(signal, width);
  return signal;
}

const Signal* LayerSetup::optionalValues(int index, int64_t width) {
  return index < inputCount() ? &values(index, width) : nullptr;
}

const Signal& LayerSetup::ids(int index, int64_t end, bool allowsNone) {
  const Signal& signal = input(index);
  parts_.requireIds(signal, end, allowsNone);
  return signal;
}

int64_t LayerSetup::statedSize() const {
  if (!config_.has_size()) throw math::Error("it needs a size");
  checkSize(config_.size());
  return static_cast<int64_t>(config_.size());
}

const Signal& LayerSetup::output(int64_t width, const Rows& rows, Signal::Kind kind) {
  checkSize(width);
  if (!config_.has_size()) config_.set_size(width);
  if (config_.size() != static_cast<uint64_t>(width)) {
    throw math::Error("its size is {}, but its inputs make it {}", config_.size(), width);
  }
  output_ = &parts_.signals.emplace_back(Signal{config_.name(), kind, width, rows});
  output_->imageHeight = config_.height();
  output_->imageWidth = config_.width();
  return *output_;
}

Signal& LayerSetup::extraOutput(const std::string& name, int64_t width, const Rows& rows) {
  Signal& signal =
      parts_.signals.emplace_back(Signal{config_.name(), Signal::Kind::kDense, width, rows});
  return *(parts_.extraOutputs[{config_.name(), name}] = &signal);
}

const Signal& LayerSetup::internalSignal(int64_t width, const Rows& rows, bool needsGradient) {
  Signal& signal =
      parts_.signals.emplace_back(Signal{config_.name(), Signal::Kind::kDense, width, rows});
  signal.needsGradient = needsGradient;
  return signal;
}

std::string LayerSetup::defaultName(int input) const {
  return fmt::format("_{}.w{}", config_.name(), input);
}

const std::string& LayerSetup::weightName(int input) {
  paddle::LayerInputConfig& entry = *config_.mutable_inputs(input);
  if (entry.input_parameter_name().empty()) entry.set_input_parameter_name(defaultName(input));
  return entry.input_parameter_name();
}

Parameter& LayerSetup::table(int input, int64_t rows, int64_t columns) {
  weightedInputs_.insert(input);
  return parts_.parameters.declareWeight(weightName(input), rows, columns);
}

Parameter& LayerSetup::weight(int input, int64_t rows, int64_t columns) {
  Parameter& parameter = table(input, rows, columns);
  noteUse(parameter, &Parameter::isUsedWhole);
  return parameter;
}

RowUse* LayerSetup::useRows(Parameter& table, const HostEntries& entries) {
  if (!parts_.isTraining || !table.isTrained) return nullptr;
  if (entries.ids == Table::kNone) {
    throw math::Error(
        "in this release a table that is trained must take its ids from a data layer");
  }
  noteUse(table, &Parameter::isUsedByRows);
  return &parts_.useRows(table, entries);
}

const Parameter* LayerSetup::bias(int64_t size) {
  if (config_.bias_parameter_name().empty()) return nullptr;
  biasIsTaken_ = true;
  Parameter& parameter = parts_.parameters.declareBias(config_.bias_parameter_name(), size);
  noteUse(parameter, &Parameter::isUsedWhole);
  return &parameter;
}

Parameter* LayerSetup::biasTable(int64_t size) {
  if (config_.bias_parameter_name().empty()) return nullptr;
  biasIsTaken_ = true;
  return &parts_.parameters.declareBiasColumn(config_.bias_parameter_name(), size);
}

const std::string& LayerSetup::takeActivation() {
  activationIsTaken_ = true;
  return config_.active_type();
}

void LayerSetup::noteUse(Parameter& parameter, bool Parameter::*use) {
  if (!parts_.isTraining || !parameter.isTrained) return;
  parameter.*use = true;
  needsGradient_ = true;
}

bool LayerSetup::isMovable(const Signal& signal) {
  return signal.kind == Signal::Kind::kDense && signal.slot < 0 && signal.readers == 1;
}

void LayerSetup::moveInto(const Signal& part, const Signal& container, int64_t firstColumn) {
  Signal& moved = parts_.find(part.name);
  moved.container = &container;
  moved.firstColumn = firstColumn;
}

void LayerSetup::checkEverythingIsUsed() const {
  if (std::ssize(usedInputs_) < inputCount()) {
    throw math::Error("it takes {} input(s), but has {}", usedInputs_.size(), inputCount());
  }
  for (int i = 0; i < inputCount(); ++i) {
    if (!config_.inputs(i).input_parameter_name().empty() && !weightedInputs_.contains(i)) {
      throw math::Error("input {} names a parameter, but has no use for one", i);
    }
  }
}

}  // namespace gserver
