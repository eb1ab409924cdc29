#include "gserver/features/feature_set.h"

#include <algorithm>

#include "gserver/data/hex.h"
#include "gserver/features/sample_maker.h"

namespace gserver {
namespace {

// Stands for a user or item with no number. No file is expected to have it.
constexpr Cell kNobody = 0x01'01'01'01'01'01'01'01;

CellList single(std::string_view key) {
  CellList list;
  list.add(usualSpelling(key));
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
  const Vocabulary& vocabulary = fitted_->vocabularies[feature.vocabulary];
  const auto& parts = vocabulary.parts;
  auto part = std::ranges::find_if(parts, [&](const Vocabulary::Part& one) {
    return !one.name.empty() && key.starts_with(one.name + "=");
  });
  if (part == parts.end()) part = std::ranges::find(parts, "", &Vocabulary::Part::name);
  if (part == parts.end()) {
    throw math::Error("the keys of feature {} are column=text, unlike {}", shown(name), shown(key));
  }
  if (!part->name.empty()) key.remove_prefix(part->name.size() + 1);
  const CellList cell = single(feature.isLowercased ? lowercased(key) : std::string(key));
  int32_t id = 0;
  vocabulary.findIds(static_cast<int32_t>(part - parts.begin()), cell.view(), {&id, 1});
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

std::vector<int32_t> FeatureSet::described(Entity entity) const {
  std::vector<int32_t> numbers;
  for (int32_t number = 0; number < count(entity); ++number) {
    if (isDescribed(entity, number)) numbers.push_back(number);
  }
  return numbers;
}

std::span<const int32_t> FeatureSet::seenItems(int32_t user, bool withHeldOut) const {
  return (withHeldOut ? fitted_->interactions.seen : fitted_->interactions.seenInTraining).of(user);
}

std::shared_ptr<const ParsedFiles> FeatureSet::parse(const std::vector<std::string>& files,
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
  auto parsed = std::make_shared<ParsedFiles>(files, rules, options, limits);
  for (const std::string& column : needed) parsed->require(column);
  return parsed;
}

std::array<GivenColumn, 2> FeatureSet::columnsOf(std::span<const UserItem> pairs,
                                                 std::vector<Cell>& room) const {
  room.resize(2 * pairs.size());
  const auto columnOf = [&](Entity entity, int32_t UserItem::*member, std::span<Cell> cells) {
    const CellList& keys = fitted_->interactions.of(entity).keys.keys();
    std::ranges::transform(pairs, cells.begin(), [&](const UserItem& pair) {
      if (pair.*member < 0) return kNobody;
      requireNumber(*this, entity, pair.*member);
      return keys.cells[pair.*member];
    });
    return GivenColumn{column(entity), Cells{cells, keys.text.data()}};
  };
  return {columnOf(Entity::kUser, &UserItem::user, std::span(room).first(pairs.size())),
          columnOf(Entity::kItem, &UserItem::item, std::span(room).last(pairs.size()))};
}

}  // namespace gserver
