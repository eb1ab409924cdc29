#include "trainer/serving/embeddings.h"

#include <fmt/format.h>

#include <charconv>
#include <optional>

#include "gserver/model_parts.h"
#include "math/error.h"

namespace trainer {
namespace {

using gserver::Entity;
using gserver::FeatureSet;

struct Table {
  std::string feature;
  int parameter;
  int64_t rows;
  int64_t width;
};

// The user or the item, if that is what is asked for and the model has vectors for it.
std::optional<Entity> chooseEntity(const FeatureSet& features, const paddle::ServingConfig& serving,
                                   const EmbeddingChoice& choice) {
  if (!serving.has_item_vector() || !choice.parameter.empty()) return std::nullopt;
  if (choice.feature.empty()) return Entity::kItem;
  for (const Entity entity : {Entity::kUser, Entity::kItem}) {
    if (choice.feature == features.column(entity) || choice.feature == features.featureOf(entity) ||
        choice.feature == (entity == Entity::kUser ? "user" : "item")) {
      return entity;
    }
  }
  return std::nullopt;
}

EmbeddingSource vectorsOf(Entity entity, const paddle::LayerConfig& layer,
                          const FeatureSet& features, const std::optional<Names>& keys) {
  std::vector<int32_t> described = keys ? std::vector<int32_t>() : features.described(entity);
  const size_t count = keys ? keys->size() : described.size();
  return {count, std::max<size_t>(layer.size(), 1),
          [&, entity, all = std::move(described)](TrainedModel& lane, RowRange rows) {
            Embeddings piece{features.column(entity), {}, {}};
            std::vector<int32_t> numbers;
            for (size_t i = rows.first; i < rows.first + rows.count; ++i) {
              numbers.push_back(keys ? features.numberOf(entity, (*keys)[i]) : all[i]);
              piece.keys.emplace_back(keys ? (*keys)[i] : features.keyOf(entity, all[i]));
            }
            piece.vectors = lane.rowsOf(layer.name(), entity, numbers);
            return piece;
          }};
}

// How many ids a layer's input has, if it is data that has any.
std::optional<int64_t> idsOf(const paddle::LayerInputConfig& input,
                             const paddle::ModelConfig& model, const FeatureSet* features) {
  const std::string& name = input.input_layer_name();
  if (std::ranges::count(model.input_layer_names(), name) == 0) return std::nullopt;
  if (features == nullptr) {
    if (input.proj_conf().type() != "table") return std::nullopt;
    return gserver::layerNamed(model, name).size();
  }
  const gserver::SlotType type = features->slotType(name);
  return type.kind != gserver::SlotKind::kDense ? std::optional(type.dim) : std::nullopt;
}

// Each weight that has a row for every id of the feature that its layer reads.
std::vector<Table> findTables(const paddle::ModelConfig& model, const FeatureSet* features) {
  std::vector<Table> tables;
  for (const auto& layer : model.layers()) {
    for (const auto& input : layer.inputs()) {
      const auto weight = std::ranges::find(model.parameters(), input.input_parameter_name(),
                                            &paddle::ParameterConfig::name);
      if (weight == model.parameters().end() || weight->is_sparse() || weight->dims_size() != 2) {
        continue;
      }
      const Table table{
          input.input_layer_name(), static_cast<int>(weight - model.parameters().begin()),
          static_cast<int64_t>(weight->dims(0)), static_cast<int64_t>(weight->dims(1))};
      if (table.rows == idsOf(input, model, features)) tables.push_back(table);
    }
  }
  return tables;
}

// Of those that fit the choice: the item's before any other, and then the widest.
Table chooseTable(const paddle::ModelConfig& model, const FeatureSet* features,
                  const EmbeddingChoice& choice) {
  std::vector<Table> fitting;
  Names choices;
  for (const Table& table : findTables(model, features)) {
    const std::string& name = model.parameters(table.parameter).name();
    choices.push_back(fmt::format("--feature={} --parameter={}", table.feature, name));
    if ((choice.feature.empty() || choice.feature == table.feature) &&
        (choice.parameter.empty() || choice.parameter == name)) {
      fitting.push_back(table);
    }
  }
  if (choices.empty()) throw math::Error("the model has no embeddings");
  if (fitting.empty()) {
    throw math::Error("the model has no such embeddings; it has\n  {}", fmt::join(choices, "\n  "));
  }
  const std::string item = features != nullptr ? features->featureOf(Entity::kItem) : "";
  return std::ranges::max(fitting, {}, [&](const Table& table) {
    return std::pair(table.feature == item, table.width);
  });
}

int64_t rowOf(const std::string& key, const Table& table, const FeatureSet* features) {
  int64_t row = -1;
  if (features != nullptr) {
    row = features->idOf(table.feature, key);
  } else if (const char* end = key.data() + key.size();
             std::from_chars(key.data(), end, row).ptr != end) {
    row = -1;
  }
  if (row >= 0 && row < table.rows) return row;
  throw math::Error("{} has no id {}", gserver::shown(table.feature), gserver::shown(key));
}

EmbeddingSource rowsOf(const Table& table, const FeatureSet* features,
                       const std::optional<Names>& keys) {
  Names all = keys || features == nullptr ? Names() : features->keys(table.feature);
  const std::string column = keys || !all.empty() ? table.feature : table.feature + "_row";
  return {keys ? keys->size() : static_cast<size_t>(table.rows), static_cast<size_t>(table.width),
          [=, &keys, all = std::move(all)](TrainedModel& lane, RowRange rows) {
            Embeddings piece{column, {}, {}};
            piece.vectors.rows = static_cast<int64_t>(rows.count);
            piece.vectors.width = table.width;
            piece.vectors.values.resize(rows.count * table.width);
            const std::span<float> values = piece.vectors.values;
            const gserver::StoredArray stored = lane.machine().shownValues(table.parameter);
            if (!keys) stored.read(static_cast<int64_t>(rows.first) * table.width, values);
            for (size_t i = rows.first; i < rows.first + rows.count; ++i) {
              piece.keys.push_back(keys ? (*keys)[i] : i < all.size() ? all[i] : std::to_string(i));
              if (!keys) continue;
              stored.read(rowOf((*keys)[i], table, features) * table.width,
                          values.subspan((i - rows.first) * table.width, table.width));
            }
            return piece;
          }};
}

}  // namespace

EmbeddingSource chooseEmbeddings(const paddle::ModelConfig& model, const FeatureSet* features,
                                 const paddle::ServingConfig& serving,
                                 const EmbeddingChoice& choice) {
  if (const auto entity = features ? chooseEntity(*features, serving, choice) : std::nullopt) {
    const std::string& layer =
        entity == Entity::kUser ? serving.user_vector() : serving.item_vector();
    return vectorsOf(*entity, gserver::layerNamed(model, layer), *features, choice.keys);
  }
  return rowsOf(chooseTable(model, features, choice), features, choice.keys);
}

}  // namespace trainer
