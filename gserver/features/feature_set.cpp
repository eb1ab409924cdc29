#include "gserver/features/feature_set.h"

#include <algorithm>

#include "gserver/data/hex.h"
#include "gserver/features/table_provider.h"

namespace gserver {
namespace {

// Stands for a user or item with no number. No file is expected to have it.
constexpr Cell kNobody = 0x01'01'01'01'01'01'01'01;

CellList single(std::string_view key) {
  CellList list;
  list.add(trimmed(key));
  return list;
}

void requireNumber(const FeatureSet& set, Entity entity, int32_t number) {
  if (number >= 0 && number < set.count(entity)) return;
  throw math::Error("there is no {} number {}", entity == Entity::kUser ? "user" : "item", number);
}

}  // namespace

std::string FeatureSet::toBytes() const { return fitted_->toBytes(); }

FeatureSet FeatureSet::fromBytes(std::string_view bytes, const std::string& origin) {
  try {
    std::shared_ptr<FittedFeatures> fitted = FittedFeatures::fromBytes(bytes);
    fitted->prepare();
    return FeatureSet(std::move(fitted));
  } catch (const math::Error& error) {
    throw math::Error("{}: {}", origin, error.what());
  }
}

// python/paddle/trainer_config_helpers/tables.py reads it.
std::string FeatureSet::configArgument() const {
  std::string text = fmt::format("table_facts=:{}", fitted_->trainingRows);
  for (const Feature& feature : fitted_->features) {
    const SlotType type = fitted_->slotType(feature);
    const double deviation = feature.columns.empty() ? 1 : 1 / feature.columns[0].scale;
    text += fmt::format(";{}:{}:{}:{:d}:{:.7g}:{:.7g}", hexOf(feature.name), type.dim,
                        feature.fieldCount, type.kind == SlotKind::kIndex, feature.mean, deviation);
  }
  return text;
}

std::vector<std::string> FeatureSet::names() const {
  std::vector<std::string> names;
  for (const Feature& feature : fitted_->features) names.push_back(feature.name);
  return names;
}

SlotType FeatureSet::slotType(const std::string& feature) const {
  return fitted_->slotType(fitted_->feature(feature));
}

FeatureSources FeatureSet::sources(const std::string& name) const {
  const Feature& feature = fitted_->feature(name);
  if (feature.isOfEntries) return {.other = true};
  FeatureSources sources;
  for (const std::string& column : SampleMaker(fitted_, {name}).neededColumns()) {
    const bool isUser = equalIgnoringCase(column, fitted_->userColumn);
    const bool isItem = equalIgnoringCase(column, fitted_->itemColumn);
    (isUser ? sources.user : isItem ? sources.item : sources.other) = true;
  }
  return sources;
}

std::vector<std::string> FeatureSet::keys(const std::string& feature) const {
  const int32_t vocabulary = fitted_->feature(feature).vocabulary;
  return vocabulary < 0 ? std::vector<std::string>() : fitted_->vocabularies[vocabulary].keys();
}

int32_t FeatureSet::idOf(const std::string& name, std::string_view key) const {
  const Feature& feature = fitted_->feature(name);
  if (feature.vocabulary < 0) throw math::Error("feature {} has no vocabulary", shown(name));
  auto column = feature.columns.begin();
  if (feature.type == FeatureType::kFields && !column->name.empty()) {
    column = std::ranges::find_if(
        feature.columns, [&](const FittedColumn& one) { return key.starts_with(one.name + "="); });
    if (column == feature.columns.end()) {
      throw math::Error("the keys of feature {} are column=text, unlike {}", shown(name),
                        shown(key));
    }
    key.remove_prefix(column->name.size() + 1);
  }
  int32_t id = 0;
  fitted_->vocabularies[feature.vocabulary].findIds(column->part, single(key).view(), {&id, 1});
  return id;
}

const std::string& FeatureSet::column(Entity entity) const { return fitted_->column(entity); }

std::string FeatureSet::featureOf(Entity entity) const {
  for (const Feature& feature : fitted_->features) {
    if (feature.type == FeatureType::kCategory && feature.table == kMainTable &&
        equalIgnoringCase(feature.columns[0].name, column(entity))) {
      return feature.name;
    }
  }
  return "";
}

int32_t FeatureSet::count(Entity entity) const {
  return fitted_->interactions.of(entity).keys.size();
}

std::string_view FeatureSet::keyOf(Entity entity, int32_t number) const {
  requireNumber(*this, entity, number);
  return fitted_->interactions.of(entity).keys.keys()[number];
}

int32_t FeatureSet::numberOf(Entity entity, std::string_view key) const {
  int32_t number = 0;
  fitted_->interactions.of(entity).keys.findNumbers(single(key).view(), -1, {&number, 1});
  return number;
}

bool FeatureSet::isDescribed(Entity entity, int32_t number) const {
  return number >= 0 && number < count(entity) &&
         fitted_->interactions.of(entity).isDescribed[number] != 0;
}

std::span<const int32_t> FeatureSet::seenItems(int32_t user, bool withHeldOut) const {
  return (withHeldOut ? fitted_->interactions.seen : fitted_->interactions.seenInTraining).of(user);
}

std::unique_ptr<DataProvider> FeatureSet::openFiles(const std::vector<std::string>& files,
                                                    const std::vector<std::string>& slots,
                                                    const ReadOptions& options) const {
  FileRules rules = fitted_->rules;
  rules.keepsEmptyRows = true;
  // Parquet and CSV have the same named columns, so either may stand for the other.
  const bool isParquet = !files.empty() && lowercased(files[0]).ends_with(".parquet");
  const bool isCsv = !files.empty() && lowercased(files[0]).ends_with(".csv");
  if (isParquet && rules.type == FileRules::Type::kDelimited) {
    rules = {FileRules::Type::kParquet, ",", {}, true, rules.numbers, "", "", true};
  } else if (isCsv && rules.type == FileRules::Type::kParquet) {
    rules.type = FileRules::Type::kDelimited;
    rules.separator.clear();
  }
  const std::vector<std::string> needed = SampleMaker(fitted_, slots).neededColumns();
  if (!needed.empty()) rules.landmark = needed.front();
  const BlockStore::Limits limits{.memoryBytes = static_cast<uint64_t>(fitted_->poolBytes)};
  return std::make_unique<TableProvider>(
      fitted_, RowSelection::allOf(std::make_shared<ParsedFiles>(files, rules, options, limits)),
      slots, options.pool, TableProvider::Options{.poolBytes = fitted_->poolBytes});
}

std::unique_ptr<DataProvider> FeatureSet::openPairs(std::span<const UserItem> pairs,
                                                    const std::vector<std::string>& slots,
                                                    const ReadOptions& options) const {
  for (const std::string& slot : slots) {
    if (!sources(slot).other) continue;
    throw math::Error("feature {} needs more of a row than its user and item", shown(slot));
  }
  ParsedFile file;
  file.path = "the list of users and items";
  file.columns = {fitted_->userColumn, fitted_->itemColumn};
  std::array<std::vector<Cell>, 2> cells;
  std::vector<Cells> columns;
  for (const Entity entity : {Entity::kUser, Entity::kItem}) {
    const CellList& keys = fitted_->interactions.of(entity).keys.keys();
    std::vector<Cell>& own = cells[columns.size()];
    for (const UserItem& pair : pairs) {
      const int32_t number = entity == Entity::kUser ? pair.user : pair.item;
      if (number >= 0) requireNumber(*this, entity, number);
      own.push_back(number < 0 ? kNobody : keys.cells[number]);
    }
    columns.push_back({own, keys.text.data()});
  }
  return std::make_unique<TableProvider>(
      fitted_, RowSelection::allOf(std::make_shared<ParsedFiles>(std::move(file), columns)), slots,
      options.pool, TableProvider::Options{.poolBytes = fitted_->poolBytes});
}

}  // namespace gserver
