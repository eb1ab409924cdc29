#include "gserver/parameters/parameter_set.h"

#include <cmath>
#include <numeric>
#include <set>

#include "gserver/config_errors.h"
#include "math/cluster/communicator.h"
#include "proto/TrainerConfig.pb.h"

namespace gserver {
namespace {

void checkSupported(const paddle::ParameterConfig& config) {
  if (config.is_sparse() && config.format() != "csr" && config.format() != "csc") {
    throw math::Error(R"(with is_sparse, its format must be "csr" or "csc")");
  }
  if (config.need_compact() && !config.is_sparse()) {
    throw math::Error("need_compact requires is_sparse");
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

[[noreturn]] void refuseShape(const paddle::ParameterConfig& config, int64_t rows,
                              int64_t columns) {
  throw math::Error("{} is {} with {} values, but here it must be {} x {}", placeOf(config.name()),
                    fmt::join(config.dims(), " x "), config.size(), rows, columns);
}

}  // namespace

ParameterSet::ParameterSet(paddle::ModelConfig& model, bool trains, math::Communicator* ranks)
    : model_(model),
      trains_(trains),
      ranks_(ranks != nullptr && ranks->size() > 1 ? ranks : nullptr) {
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
    if (!matrices_.empty()) throw math::Error("the model has no {}", placeOf(name));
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
  Parameter& parameter = parameters_[index];
  ++parameter.wholeReaders;
  if (config.is_sparse()) {
    if (parameter.pattern != nullptr && rows == parameter.rows && columns == 1) return parameter;
    throw math::Error("{} is stored as a sparse matrix, which only an fc weight can be",
                      placeOf(name));
  }
  if (config.dims().empty()) {
    config.add_dims(isBias ? 1 : rows);
    config.add_dims(isBias ? rows * columns : columns);
  }
  if (!config.has_size()) config.set_size(rows * columns);
  if (!hasShape(config, rows, columns, isBias)) refuseShape(config, rows, columns);
  if (!config.has_initial_std()) {
    config.set_initial_std(isBias ? 0 : 1 / std::sqrt(static_cast<double>(rows)));
  }
  if (parameter.rows > 0 && parameter.rows != rows) return reshaped(parameter, rows, columns);
  giveShape(index, rows, columns);
  return parameter;
}

void ParameterSet::giveShape(int index, int64_t rows, int64_t columns) {
  Parameter& parameter = parameters_[index];
  parameter.rows = rows;
  parameter.columns = columns;
  parameter.isTrained = trains_ && !model_.parameters(index).is_static();
}

Parameter& ParameterSet::reshaped(Parameter& original, int64_t rows, int64_t columns) {
  for (Reshaped& known : reshaped_) {
    if (known.original == &original && known.parameter.rows == rows) return known.parameter;
  }
  if (!original.value.isContiguous()) refuseShape(configOf(original.name), rows, columns);
  original.isUsedWhole = true;  // which keeps its rows contiguous
  Reshaped& added = reshaped_.emplace_back(Reshaped{original, &original});
  added.parameter.rows = rows;
  added.parameter.columns = columns;
  added.shareViews();
  return added.parameter;
}

void ParameterSet::Reshaped::shareViews() {
  for (const auto member : {&Parameter::value, &Parameter::shown, &Parameter::gradient}) {
    const math::View& view = original->*member;
    if (!view) continue;
    parameter.*
        member = {view.buffer, view.offset, parameter.rows, parameter.columns, parameter.columns};
  }
}

const SparsePattern& ParameterSet::declarePattern(const std::string& name, int64_t rows,
                                                  int64_t columns) {
  const int index = numberOf(name);
  paddle::ParameterConfig& config = *model_.mutable_parameters(index);
  const std::array<int64_t, 2> dims = {rows, columns};
  if (config.dims().empty()) config.mutable_dims()->Add(dims.begin(), dims.end());
  if (!std::ranges::equal(config.dims(), dims, [](uint64_t a, uint64_t b) { return a == b; })) {
    refuseShape(config, rows, columns);
  }
  SparsePattern*& pattern = parameters_[index].pattern;
  if (pattern != nullptr) return *pattern;
  within(placeOf(name), [&] { pattern = &patterns_.emplace_back(config, rows, columns); });
  if (!config.has_initial_std()) config.set_initial_std(1 / std::sqrt(static_cast<double>(rows)));
  giveShape(index, pattern->capacity(), 1);
  return *pattern;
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
    const bool isMatrix = config.dims_size() == 2;
    const uint64_t rows = isMatrix ? config.dims(0) : 1;
    const uint64_t columns = isMatrix ? config.dims(1) : config.size();
    if (config.size() == 0 || std::max(rows, columns) > INT32_MAX) {
      throw math::Error("no layer uses {}", placeOf(config.name()));
    }
    const auto height = static_cast<int64_t>(rows), width = static_cast<int64_t>(columns);
    if (config.is_sparse()) {
      declarePattern(config.name(), height, width);
    } else if (isMatrix) {
      declareWeight(config.name(), height, width);
    } else {
      giveShape(i, height, width);
    }
  }
}

void ParameterSet::shardTables() {
  for (Parameter& table : parameters_) {
    if (table.shard != nullptr && table.wholeReaders > 0) {
      throw math::Error(
          "{} is sharded over the ranks, but a layer that only predicts reads all of it; use one "
          "rank for this model",
          placeOf(table.name));
    }
    const bool isReadByRows = table.rows > 0 && table.wholeReaders == 0 && table.pattern == nullptr;
    if (!isReadByRows || table.shard != nullptr || !matrices_.empty()) continue;
    table.shard = &shards_.emplace_back(table);
    table.shard->rows = (table.rows + ranks_->size() - 1) / ranks_->size();
    table.shard->sharding = {ranks_, table.rows};
  }
}

void ParameterSet::allocate(math::Device& device, const paddle::OptimizationConfig& settings) {
  adoptUnused();
  double elements = 0;
  for (int i = 0; i < model_.parameters_size(); ++i) {
    const Parameter& parameter = (*this)[i];
    size_t copies = 1;
    if (parameter.isTrained) {
      const UpdateRule rule = within(placeOf(parameter.name), [&] {
        return resolveUpdateRule(settings, model_, model_.parameters(i), parameter);
      });
      if (ranks_ != nullptr && rule.touchedRowsOnly && !parameter.sharding) {
        throw math::Error(
            "{} is trained row by row, but a layer reads all of it, which needs a job of one rank",
            placeOf(parameter.name));
      }
      trained_.push_back({&parameter, rule});
      copies += rule.states.size() + (rule.averages ? 1 : 0) + (rule.touchedRowsOnly ? 0 : 1);
      if (rule.touchedRowsOnly) {
        elements += static_cast<double>(parameter.rows) * rule.wordsForEachRow();
      }
    }
    elements +=
        static_cast<double>(copies) * static_cast<double>(parameter.rows * parameter.columns);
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
  for (Parameter& declared : parameters_) {
    Parameter& parameter = declared.shard != nullptr ? *declared.shard : declared;
    if (parameter.isTrained) placeTrained(device, parameter, *trained++);
    if (!parameter.value) placeValues(device, parameter, averages);
  }
  for (Reshaped& other : reshaped_) other.shareViews();
  for (SparsePattern& pattern : patterns_) pattern.allocate(device);
}

math::View ParameterSet::newMatrix(math::Device& device, int64_t rows, int64_t columns) {
  return matrices_.emplace_back(math::Matrix::create(device, rows, columns))->view();
}

// Parameters are listed much as their layers are, so a bucket's gradients are ready together.
math::View ParameterSet::newGradient(math::Device& device, const Parameter& parameter) {
  constexpr int64_t kBucketElements = 1 << 16;
  constexpr int64_t kAlignment = 64;
  const int64_t rows = parameter.rows, columns = parameter.columns;
  if (ranks_ == nullptr || parameter.sharding) return newMatrix(device, rows, columns);
  const int64_t room = (rows * columns + kAlignment - 1) / kAlignment * kAlignment;
  if (room >= kBucketElements) {  // in front, so that the last bucket is still the open one
    return *buckets_.insert(buckets_.begin(), newMatrix(device, rows, columns));
  }
  const auto isFull = [&](const math::View& bucket) {
    return bucket.rows * bucket.columns + room > kBucketElements;
  };
  if (buckets_.empty() || isFull(buckets_.back())) {
    buckets_.push_back(newMatrix(device, 1, kBucketElements).columnRange(0, 0));
  }
  math::View& bucket = buckets_.back();
  bucket.columns += room;
  return {bucket.buffer, bucket.offset + bucket.columns - room, rows, columns, columns};
}

void ParameterSet::placeValues(math::Device& device, Parameter& parameter, bool averages) {
  const auto another = [&] { return newMatrix(device, parameter.rows, parameter.columns); };
  parameter.value = another();
  parameter.shown = parameter.isTrained && averages ? another() : parameter.value;
  if (parameter.isTrained) parameter.gradient = newGradient(device, parameter);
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
