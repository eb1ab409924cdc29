#include <fmt/format.h>

#include <optional>

#include "math/error.h"
#include "trainer/serving/commands.h"

namespace trainer {
namespace {

using gserver::Entity;

constexpr int64_t kRowsAtOnce = 1 << 16;

struct Table {
  std::string feature;
  int parameter;
  int64_t width;
};

void writeHeader(const std::string& key, int64_t width, CsvWriter& csv) {
  csv.text(key);
  for (int64_t column = 0; column < width; ++column) csv.text(fmt::format("e{}", column));
  csv.endRow();
}

void writeRow(std::string_view key, std::span<const float> values, CsvWriter& csv) {
  csv.text(key);
  for (const float value : values) csv.number(value);
  csv.endRow();
}

// The user or the item, if that is what is asked for and the model has vectors for it.
std::optional<Entity> chooseEntity(const TrainedModel& model, const ServingFlags& flags) {
  if (!model.serving.has_item_vector() || !flags.parameter.empty()) return std::nullopt;
  if (flags.feature.empty()) return Entity::kItem;
  for (const Entity entity : {Entity::kUser, Entity::kItem}) {
    if (flags.feature == model.features.column(entity) ||
        flags.feature == model.features.featureOf(entity) ||
        flags.feature == (entity == Entity::kUser ? "user" : "item")) {
      return entity;
    }
  }
  return std::nullopt;
}

void writeVectors(const TrainedModel& model, Entity entity, CsvWriter& csv) {
  const std::string& layer =
      entity == Entity::kUser ? model.serving.user_vector() : model.serving.item_vector();
  const std::vector<int32_t> numbers = model.described(entity);
  for (int64_t first = 0; first < std::ssize(numbers); first += kRowsAtOnce) {
    const auto some =
        std::span(numbers).subspan(first, std::min(kRowsAtOnce, std::ssize(numbers) - first));
    const auto [width, values] = model.rowsOf(layer, entity, some);
    if (first == 0) writeHeader(model.features.column(entity), width, csv);
    for (size_t i = 0; i < some.size(); ++i) {
      writeRow(model.features.keyOf(entity, some[i]), std::span(values).subspan(i * width, width),
               csv);
    }
  }
}

// Each weight that has a row for every id of the feature that its layer reads.
std::vector<Table> findTables(const TrainedModel& model) {
  const paddle::ModelConfig& config = model.machine.model();
  const std::vector<std::string> features = model.features.names();
  std::vector<Table> tables;
  for (const auto& layer : config.layers()) {
    for (const auto& input : layer.inputs()) {
      const std::string& feature = input.input_layer_name();
      const auto weight = std::ranges::find(config.parameters(), input.input_parameter_name(),
                                            &paddle::ParameterConfig::name);
      if (weight == config.parameters().end() || std::ranges::count(features, feature) == 0)
        continue;
      const gserver::SlotType type = model.features.slotType(feature);
      if (type.kind == gserver::SlotKind::kDense || weight->is_sparse() ||
          static_cast<int64_t>(weight->dims(0)) != type.dim) {
        continue;
      }
      tables.push_back({feature, static_cast<int>(weight - config.parameters().begin()),
                        static_cast<int64_t>(weight->dims(1))});
    }
  }
  return tables;
}

// Of those that fit the flags: the item's before any other, and then the widest.
Table chooseTable(const TrainedModel& model, const ServingFlags& flags) {
  std::vector<Table> fitting;
  std::vector<std::string> choices;
  for (const Table& table : findTables(model)) {
    const std::string& name = model.machine.model().parameters(table.parameter).name();
    choices.push_back(fmt::format("--feature={} --parameter={}", table.feature, name));
    if ((flags.feature.empty() || flags.feature == table.feature) &&
        (flags.parameter.empty() || flags.parameter == name)) {
      fitting.push_back(table);
    }
  }
  if (choices.empty()) throw math::Error("the model has no embeddings");
  if (fitting.empty()) {
    throw math::Error("the model has no such embeddings; it has\n  {}", fmt::join(choices, "\n  "));
  }
  const std::string item = model.features.featureOf(Entity::kItem);
  return std::ranges::max(fitting, {}, [&](const Table& table) {
    return std::pair(table.feature == item, table.width);
  });
}

void writeTable(const TrainedModel& model, const Table& table, CsvWriter& csv) {
  const std::vector<std::string> keys = model.features.keys(table.feature);
  const gserver::StoredArray stored = model.machine.shownValues(table.parameter);
  const int64_t rows = stored.size() / table.width;
  writeHeader(keys.empty() ? table.feature + "_row" : table.feature, table.width, csv);
  std::vector<float> values;
  for (int64_t row = 0; row < rows; ++row) {
    if (row % kRowsAtOnce == 0) {
      values.resize(std::min(kRowsAtOnce, rows - row) * table.width);
      stored.read(row * table.width, values);
    }
    writeRow(row < std::ssize(keys) ? keys[row] : std::to_string(row),
             std::span(values).subspan(row % kRowsAtOnce * table.width, table.width), csv);
  }
}

}  // namespace

void writeEmbeddings(const TrainedModel& model, const ServingFlags& flags, CsvWriter& csv) {
  if (const auto entity = chooseEntity(model, flags)) return writeVectors(model, *entity, csv);
  writeTable(model, chooseTable(model, flags), csv);
}

}  // namespace trainer
