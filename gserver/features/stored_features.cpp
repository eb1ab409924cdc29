// Features as bytes: a signature, a version, a checksum of the rest, the declaration, and then what
// was learnt.
#include <algorithm>
#include <cmath>

#include "gserver/bytes.h"
#include "gserver/features/fitted_features.h"
#include "proto/TablesConfig.pb.h"

namespace gserver {
namespace {

constexpr std::string_view kSignature = "PDLFEATS";
// The two have one layout. A program that knows only the first would hold out other rows.
constexpr int64_t kVersionByRowNumber = 1;
constexpr int64_t kVersion = 2;
constexpr size_t kHeadBytes = kSignature.size() + 2 * sizeof(uint64_t);

void require(bool isSound) {
  if (!isSound) throw math::Error("its parts do not fit together");
}

void transfer(ByteWriter& write, KeyMap& map) {
  write(map.keys().cells, map.keys().text, map.values());
}

void transfer(ByteReader& read, KeyMap& map) {
  CellList keys;
  std::vector<int32_t> values;
  read(keys.cells, keys.text, values);
  require(keys.isSound() && values.size() == keys.size());
  const auto isStoredLong = [&](size_t i) { return isLong(keys.cells[i]); };
  for (size_t i = 0; i < keys.size(); ++i)
    require(isStoredLong(i) == (keys[i].size() > sizeof(Cell)));
  // Keys that have no value are only numbered.
  if (std::ranges::count(values, 0) > 0) {
    std::vector<int32_t> numbers(keys.size());
    map.number(keys.view(), numbers);
  }
  if (std::ranges::any_of(values, std::identity())) map.add(keys.view(), values);
  require(map.size() == std::ssize(values));
}

template <class Archive>
void transfer(Archive& archive, FittedFeatures& fitted) {
  const auto names = [&](std::vector<std::string>& list) {
    archive.each(list, [&](std::string& name) { archive(name); });
  };
  archive(fitted.trainingRows, fitted.rules.numbers.favoursComma);
  for (Vocabulary& vocabulary : fitted.vocabularies) {
    archive(vocabulary.size);
    archive.each(vocabulary.parts, [&](Vocabulary::Part& part) {
      archive(part.name, part.unknown);
      transfer(archive, part.ids);
    });
  }
  for (Feature& feature : fitted.features) {
    archive(feature.isFitted, feature.fieldCount, feature.mean, feature.divisors);
    names(feature.rowIds);
    archive.each(feature.columns, [&](FittedColumn& column) {
      archive(column.name, column.part, column.isNumeric, column.isGuessed, column.boundaries,
              column.ownKeys, column.isLogged, column.mean, column.scale);
    });
  }
  for (SideTable& table : fitted.sideTables) {
    transfer(archive, table.keys);
    archive(table.file.separator, table.file.decimalMark);
    names(table.file.columns);
    archive.each(table.cells, [&](CellList& column) { archive(column.cells, column.text); });
  }
  Interactions& interactions = fitted.interactions;
  for (Interactions::Entities& entities : interactions.entities) {
    transfer(archive, entities.keys);
    archive(entities.isDescribed);
  }
  archive(interactions.itemRows);
  for (ItemLists* lists :
       {&interactions.seenInTraining, &interactions.seen, &interactions.history}) {
    archive(lists->starts, lists->items, lists->times);
  }
}

void check(const Vocabulary& vocabulary) {
  int64_t ids = 0;
  for (const Vocabulary::Part& part : vocabulary.parts) {
    const bool hasUnknown = !vocabulary.isHashed && !vocabulary.isOfClasses;
    require(hasUnknown ? part.unknown >= 0 && part.unknown < vocabulary.size : part.unknown == -1);
    for (const int32_t value : part.ids.values()) require(value > 0 && value <= vocabulary.size);
    ids += part.ids.size() + int{hasUnknown};
  }
  require(vocabulary.isHashed ? vocabulary.size > 0 : vocabulary.size == ids);
}

void check(const Feature& feature, const FittedFeatures& fitted) {
  const bool needsNoColumn =
      feature.type == FeatureType::kMeasurements || feature.type == FeatureType::kItemLogShare;
  const bool takesSeveral = feature.isWildcard() || feature.type == FeatureType::kNumbers;
  require(feature.isFitted && (needsNoColumn || !feature.columns.empty()) &&
          (takesSeveral || feature.columns.size() <= 1));
  require(std::ranges::all_of(feature.divisors, [](float divisor) { return divisor >= 1; }));
  if (feature.isOfEntries) {
    require(feature.fieldCount >= std::ssize(feature.columns) && feature.fieldCount <= 1 << 16);
  }
  for (const FittedColumn& column : feature.columns) {
    require(feature.vocabulary < 0 || static_cast<size_t>(column.part) <
                                          fitted.vocabularies[feature.vocabulary].parts.size());
  }
}

// A checksum shows only that the bytes are as they were written, not who wrote them.
void check(const FittedFeatures& fitted) {
  for (const Vocabulary& vocabulary : fitted.vocabularies) check(vocabulary);
  for (const Feature& feature : fitted.features) check(feature, fitted);
  for (const SideTable& table : fitted.sideTables) {
    require(!table.cells.empty() && table.cells.size() == table.file.columns.size());
    for (const CellList& column : table.cells) {
      require(column.isSound() && std::ssize(column.cells) == table.keys.size());
    }
  }
  const Interactions& interactions = fitted.interactions;
  const int32_t items = interactions.of(Entity::kItem).keys.size();
  for (const auto& [keys, isDescribed] : interactions.entities) {
    require(std::ssize(isDescribed) == keys.size());
  }
  require(fitted.trainingRows > 0 && std::ssize(interactions.itemRows) == items &&
          interactions.seenInTraining.isSound(items) && interactions.seen.isSound(items) &&
          interactions.history.isSound(items));
  const int32_t users = interactions.of(Entity::kUser).keys.size();
  require(std::max({interactions.seenInTraining.users(), interactions.seen.users(),
                    interactions.history.users()}) <= users);
}

}  // namespace

std::string FittedFeatures::toBytes() const {
  std::string bytes(kHeadBytes, '\0');
  ByteWriter write(bytes);
  write(declaration);
  transfer(write, const_cast<FittedFeatures&>(*this));  // NOLINT(*-const-cast): it only reads
  std::string head(kSignature);
  ByteWriter{head}(holdsOutByRowNumber ? kVersionByRowNumber : kVersion,
                   hashOfText(std::string_view(bytes).substr(kHeadBytes)));
  return std::move(bytes.replace(0, kHeadBytes, head));
}

std::shared_ptr<FittedFeatures> FittedFeatures::fromBytes(std::string_view bytes) {
  if (!bytes.starts_with(kSignature)) throw math::Error("it is not a file of features");
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) != 0) {
    const std::vector<char> aligned(bytes.begin(), bytes.end());
    return fromBytes({aligned.data(), aligned.size()});
  }
  ByteReader read(bytes.substr(kSignature.size()));
  int64_t version = 0;
  uint64_t checksum = 0;
  read(version, checksum);
  if (version != kVersion && version != kVersionByRowNumber) {
    throw math::Error("it has version {}, and this program reads only up to {}", version, kVersion);
  }
  if (checksum != hashOfText(bytes.substr(kHeadBytes))) throw math::Error("it is damaged");
  std::string declaration;
  read(declaration);
  paddle::TablesConfig config;
  require(config.ParseFromString(declaration));
  auto fitted = std::make_shared<FittedFeatures>(config);
  fitted->holdsOutByRowNumber = version == kVersionByRowNumber;
  transfer(read, *fitted);
  check(*fitted);
  for (SideTable& table : fitted->sideTables) table.file.path = "side table " + shown(table.name);
  return fitted;
}

}  // namespace gserver
