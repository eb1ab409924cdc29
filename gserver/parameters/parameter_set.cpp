#include "gserver/parameters/parameter_set.h"

#include <cmath>
#include <numeric>
#include <set>

#include "gserver/config_errors.h"
#include "proto/TrainerConfig.pb.h"

namespace gserver {
namespace {

void checkSupported(const paddle::ParameterConfig& config) {
  if (config.is_sparse() || config.need_compact()) {
    throw math::Error("weights stored as sparse matrices are not available in this release");
  }
  if (config.is_static() && config.sparse_update()) {
    throw math::Error("it cannot be both static and have sparse_update");
  }
  if (config.initial_strategy() != 0 && config.initial_strategy() != 1) {
    throw math::Error("initial_strategy must be 0 (normal) or 1 (uniform)");
  }
  if (!(config.initial_std() >= 0) ||
      !std::isfinite(config.initial_std() + config.initial_mean())) {
    throw math::Error("initial_mean and initial_std must be finite, and initial_std 0 or more");
  }
}

bool hasShape(const paddle::ParameterConfig& config, uint64_t rows, uint64_t columns, bool isBias) {
  const auto& dims = config.dims();
  if (config.size() != rows * columns) return false;
  if (dims.size() == 2 && !isBias) return dims[0] == rows && dims[1] == columns;
  return std::accumulate(dims.begin(), dims.end(), uint64_t{1}, std::multiplies()) == config.size();
}

std::string placeOf(const std::string& name) { return fmt::format("parameter \"{}\"", name); }

}  // namespace

ParameterSet::ParameterSet(paddle::ModelConfig& model, bool trains)
    : model_(model), trains_(trains) {
  std::set<std::string> names;
  for (const auto& config : model.parameters()) {
    within(placeOf(config.name()), [&] {
      if (!names.insert(config.name()).second) throw math::Error("it is listed twice");
      checkSupported(config);
    });
    parameters_.emplace_back().name = config.name();
  }
}

Parameter& ParameterSet::declareWeight(const std::string& name, int64_t rows, int64_t columns) {
  return declare(name, rows, columns, false);
}

Parameter& ParameterSet::declareBias(const std::string& name, int64_t size) {
  return declare(name, 1, size, true);
}

Parameter& ParameterSet::declareBiasColumn(const std::string& name, int64_t size) {
  return declare(name, size, 1, true);
}

int ParameterSet::numberOf(const std::string& name) {
  const auto index = std::ranges::find(parameters_, name, &Parameter::name) - parameters_.begin();
  if (index == std::ssize(parameters_)) {
    parameters_.emplace_back().name = name;
    model_.add_parameters()->set_name(name);
  }
  return static_cast<int>(index);
}

paddle::ParameterConfig& ParameterSet::configOf(const std::string& name) {
  return *model_.mutable_parameters(numberOf(name));
}

Parameter& ParameterSet::declare(const std::string& name, int64_t rows, int64_t columns,
                                 bool isBias) {
  const int index = numberOf(name);
  paddle::ParameterConfig& config = *model_.mutable_parameters(index);
  if (config.dims().empty()) {
    config.add_dims(isBias ? 1 : rows);
    config.add_dims(isBias ? rows * columns : columns);
  }
  if (!config.has_size()) config.set_size(rows * columns);
  if (!hasShape(config, rows, columns, isBias)) {
    throw math::Error("{} is {} with {} values, but here it must be {} x {}", placeOf(name),
                      fmt::join(config.dims(), " x "), config.size(), rows, columns);
  }
  Parameter& parameter = parameters_[index];
  if (parameter.rows > 0 && parameter.rows != rows) {
    throw math::Error("{} is used as {} x {}, but here it must be {} x {}", placeOf(name),
                      parameter.rows, parameter.columns, rows, columns);
  }
  if (!config.has_initial_std()) {
    config.set_initial_std(isBias ? 0 : 1 / std::sqrt(static_cast<double>(rows)));
  }
  parameter.rows = rows;
  parameter.columns = columns;
  parameter.isTrained = trains_ && !config.is_static();
  return parameter;
}

const Parameter* ParameterSet::stack(const std::vector<Parameter*>& parts) {
  for (const Stack& known : stacks_) {
    if (known.parts == parts) return &known.whole;
    if (std::ranges::find_first_of(known.parts, parts) != known.parts.end()) return nullptr;
  }
  if (!matrices_.empty()) return nullptr;  // they have their places already
  Parameter whole = *parts.front();
  whole.rows = 0;
  for (const Parameter* part : parts) {
    const paddle::ParameterConfig& config = configOf(part->name);
    if (config.is_static() || config.sparse_update() || std::ranges::count(parts, part) > 1) {
      return nullptr;
    }
    whole.rows += part->rows;
  }
  return &stacks_.emplace_back(Stack{whole, parts}).whole;
}

// A complete entry that no layer uses is still loaded and saved. An incomplete one is a slip.
void ParameterSet::adoptUnused() {
  for (int i = 0; i < model_.parameters_size(); ++i) {
    if (parameters_[i].rows > 0) continue;
    const auto& config = model_.parameters(i);
    if (config.dims_size() != 2 || std::max(config.dims(0), config.dims(1)) > INT32_MAX ||
        config.size() == 0) {
      throw math::Error("no layer uses {}", placeOf(config.name()));
    }
    declareWeight(config.name(), static_cast<int64_t>(config.dims(0)),
                  static_cast<int64_t>(config.dims(1)));
  }
}

void ParameterSet::allocate(math::Device& device, const paddle::OptimizationConfig& settings) {
  adoptUnused();
  double elements = 0;
  for (int i = 0; i < model_.parameters_size(); ++i) {
    const Parameter& parameter = parameters_[i];
    size_t copies = 1;
    if (parameter.isTrained) {
      const UpdateRule rule = within(placeOf(parameter.name), [&] {
        return resolveUpdateRule(settings, model_, model_.parameters(i), parameter);
      });
      trained_.push_back({&parameter, rule});
      copies += rule.states.size() + (rule.averages ? 1 : 0) + (rule.touchedRowsOnly ? 0 : 1);
    }
    elements += static_cast<double>(copies) * static_cast<double>(model_.parameters(i).size());
  }
  math::requireMemory(device, elements * math::kElementBytes,
                      trains_ ? "the parameters and their training state" : "the parameters");

  const bool averages = settings.average_window() > 0;
  for (auto& [whole, parts] : stacks_) {
    placeValues(device, whole, averages);
    int64_t row = 0;
    for (Parameter* part : parts) {
      part->value = whole.value.rowRange(row, part->rows);
      part->shown = whole.shown.rowRange(row, part->rows);
      if (whole.gradient) part->gradient = whole.gradient.rowRange(row, part->rows);
      row += part->rows;
    }
  }
  auto trained = trained_.begin();
  for (Parameter& parameter : parameters_) {
    if (parameter.isTrained) placeTrained(device, parameter, *trained++);
    if (!parameter.value) placeValues(device, parameter, averages);
  }
}

math::View ParameterSet::newMatrix(math::Device& device, int64_t rows, int64_t columns) {
  return matrices_.emplace_back(math::Matrix::create(device, rows, columns))->view();
}

void ParameterSet::placeValues(math::Device& device, Parameter& parameter, bool averages) {
  const auto another = [&] { return newMatrix(device, parameter.rows, parameter.columns); };
  parameter.value = another();
  parameter.shown = parameter.isTrained && averages ? another() : parameter.value;
  if (parameter.isTrained) parameter.gradient = another();
}

void ParameterSet::placeTrained(math::Device& device, Parameter& parameter,
                                TrainedParameter& trained) {
  const UpdateRule& rule = trained.rule;
  const int64_t width = parameter.columns;
  math::View table;
  if (rule.touchedRowsOnly) {
    table = newMatrix(device, parameter.rows, width * (1 + std::ssize(rule.states)));
    parameter.value = table.columnRange(0, width);
    parameter.shown = rule.averages ? newMatrix(device, parameter.rows, width) : parameter.value;
  }
  int64_t column = 0;
  for (const State state : rule.states) {
    column += width;
    trained.states[static_cast<size_t>(state)] =
        table ? table.columnRange(column, width) : newMatrix(device, parameter.rows, width);
  }
}

}  // namespace gserver
