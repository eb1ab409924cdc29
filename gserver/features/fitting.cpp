#include "gserver/features/fitting.h"

#include <algorithm>
#include <cmath>

#include "gserver/features/keys.h"

namespace gserver {
namespace {

constexpr std::array kEntities{Entity::kUser, Entity::kItem};

void adopt(FittedFeatures& earlier, FittedFeatures& fitted) {
  for (Vocabulary& vocabulary : fitted.vocabularies) {
    const auto old = std::ranges::find(earlier.vocabularies, vocabulary.name, &Vocabulary::name);
    if (old == earlier.vocabularies.end()) continue;
    if (old->isHashed != vocabulary.isHashed || old->isOfClasses != vocabulary.isOfClasses ||
        (old->isHashed && old->size != vocabulary.size)) {
      throw math::Error("the ids of {} are made in another way than in the model that is loaded",
                        shown(vocabulary.name));
    }
    vocabulary.size = old->size;
    vocabulary.parts = std::move(old->parts);
  }
  const auto vocabularyName = [](const FittedFeatures& set, const Feature& feature) {
    return feature.vocabulary < 0 ? "" : set.vocabularies[feature.vocabulary].name;
  };
  for (Feature& feature : fitted.features) {
    const auto old = std::ranges::find(earlier.features, feature.name, &Feature::name);
    if (old == earlier.features.end() || old->type != feature.type ||
        old->namedColumns != feature.namedColumns || old->isOfEntries != feature.isOfEntries ||
        (feature.isOfEntries && earlier.rules.type != fitted.rules.type) ||
        old->isLogged != feature.isLogged || old->boundaries != feature.boundaries ||
        vocabularyName(earlier, *old) != vocabularyName(fitted, feature)) {
      continue;
    }
    feature.isFitted = true;
    feature.columns = std::move(old->columns);
    feature.rowIds = std::move(old->rowIds);
    feature.fieldCount = old->fieldCount;
    feature.mean = old->mean;
    feature.divisors = std::move(old->divisors);
  }
  if (equalIgnoringCase(earlier.userColumn, fitted.userColumn) &&
      equalIgnoringCase(earlier.itemColumn, fitted.itemColumn)) {
    fitted.interactions = std::move(earlier.interactions);
  }
}

void requireNamedColumns(const FittedFeatures& fitted, const TrainingData& data) {
  const ParsedFiles& main = *data.training.files;
  for (const std::string* name : {&fitted.userColumn, &fitted.itemColumn, &fitted.timeColumn}) {
    if (!name->empty()) main.require(*name);
  }
  for (const auto* names : {&fitted.ignoredColumns, &fitted.numericColumns}) {
    for (const std::string& name : *names) {
      const auto hasIt = [&](const auto& side) { return hasName(side->files()[0].columns, name); };
      if (std::ranges::none_of(data.sideTables, hasIt)) main.require(name);
    }
  }
}

// Only the rows that training refers to: ids learnt from others would never be trained.
RowSelection referredRows(const SideTable& side, std::shared_ptr<const ParsedFiles> files,
                          const KeyMap& referred, math::ThreadPool& pool) {
  RowSelection rows{std::move(files),
                    [&](const LoadedBlock& block, std::vector<RowNumber>& chosen) {
                      const auto& [cells, codes] = block.column(side.keyColumn);
                      std::vector<int32_t> counts(cells.size());
                      referred.findValues(cells, 0, counts);
                      for (size_t row = 0; row < codes.size(); ++row) {
                        if (counts[codes[row]] > 0) chosen.push_back(static_cast<RowNumber>(row));
                      }
                    }};
  scan(rows, {[&](const SelectedBlock& block) { rows.rows += std::ssize(block.chosen); }}, pool);
  if (rows.rows > 0) return rows;
  throw math::Error("no {} of the training rows, such as {}, is in the column {} of {}",
                    shown(side.joinColumn), shown(referred.keys()[0]), shown(side.keyColumn),
                    rows.files->title());
}

// Copies the columns that features read, since a model must predict without the files.
void keepSideTable(FittedFeatures& fitted, int32_t table,
                   const std::shared_ptr<const ParsedFiles>& files, math::ThreadPool& pool) {
  SideTable& side = fitted.sideTables[table];
  std::vector<std::string>& names = side.file.columns = {side.keyColumn};
  for (const Feature& feature : fitted.features) {
    for (const FittedColumn& column : feature.columns) {
      if (feature.table == table && std::ranges::count(names, column.name) == 0) {
        names.push_back(column.name);
      }
    }
  }
  side.file.path = files->title();
  side.file.separator = files->files()[0].separator;
  side.file.decimalMark = files->files()[0].decimalMark;
  side.cells.resize(names.size());
  const BlockTask keep = [&](const SelectedBlock& block) {
    const auto& [keys, codes] = block.column(side.keyColumn);
    std::vector<int32_t> numbers(keys.size());
    side.keys.number(keys, numbers);
    for (size_t row = 0; row < codes.size(); ++row) {
      if (numbers[codes[row]] == block.place->firstRow + static_cast<int64_t>(row)) continue;
      throw block.fault(side.keyColumn, codes[row], "is the key of more than one row");
    }
    for (size_t i = 0; i < names.size(); ++i) {
      const BlockColumn& column = block.column(names[i]);
      for (const uint16_t code : column.codes) side.cells[i].add(column.distinct[code]);
    }
  };
  scan(RowSelection::allOf(files), {keep}, pool);
}

// An index whose values pass 1 is divided by the largest. Ids below `firstNew` keep their scale.
void findDivisors(const FittedFeatures& fitted, Feature& feature, int32_t firstNew,
                  const RowSelection& rows, math::ThreadPool& pool) {
  const Vocabulary& vocabulary = fitted.vocabularies[feature.vocabulary];
  const EntryKeys keys(feature, fitted.rules.type == FileRules::Type::kLibffm);
  EntryKeys::Groups groups;
  const BlockTask widen = [&](const SelectedBlock& block) {
    const std::span<const float> values = block.entries.values;
    if (std::ranges::all_of(values, [](float value) { return std::abs(value) <= 1; })) return;
    keys.findIds(vocabulary, block, groups);
    for (size_t entry = 0; entry < values.size(); ++entry) {
      const int32_t id = groups.ids[entry];
      if (id < firstNew || std::abs(values[entry]) <= 1) continue;
      if (id >= std::ssize(feature.divisors)) feature.divisors.resize(id + 1, 1);
      feature.divisors[id] = std::max(feature.divisors[id], std::abs(values[entry]));
    }
  };
  scan(rows, {widen}, pool);
}

std::vector<Interaction> readInteractions(FittedFeatures& fitted, const RowSelection& rows,
                                          bool needsTimes, math::ThreadPool& pool) {
  std::vector<Interaction> events(rows.rows, {-1, -1, 0});
  std::vector<BlockTask> tasks;
  for (const Entity entity : kEntities) {
    if (fitted.column(entity).empty()) continue;
    tasks.emplace_back([&, entity, next = events.begin()](const SelectedBlock& block) mutable {
      const auto& [keys, codes] = block.column(fitted.column(entity));
      std::vector<int32_t> numbers(keys.size());
      fitted.interactions.of(entity).keys.number(keys, numbers);
      const auto member = entity == Entity::kUser ? &Interaction::user : &Interaction::item;
      for (const RowNumber row : block.chosen) (*next++).*member = numbers[codes[row]];
    });
  }
  if (needsTimes) {
    tasks.emplace_back([&, next = events.begin()](const SelectedBlock& block) mutable {
      std::vector<double> times;
      readTimes(block, fitted.timeColumn, false, times);
      const auto codes = block.column(fitted.timeColumn).codes;
      for (const RowNumber row : block.chosen) (next++)->time = times[codes[row]];
    });
  }
  scan(rows, tasks, pool);
  return events;
}

void describeEntities(FittedFeatures& fitted, Entity entity,
                      const std::vector<Interaction>& events) {
  auto& [keys, isDescribed] = fitted.interactions.of(entity);
  std::vector<int32_t> numbers;
  for (const SideTable& side : fitted.sideTables) {
    if (!equalIgnoringCase(side.joinColumn, fitted.column(entity))) continue;
    numbers.resize(numbers.size() + side.keys.size());
    keys.number(side.keys.keys().view(), std::span(numbers).last(side.keys.size()));
  }
  isDescribed.resize(keys.size());
  for (const int32_t number : numbers) isDescribed[number] = 1;
  for (const Interaction& event : events) {
    isDescribed[entity == Entity::kUser ? event.user : event.item] = 1;
  }
}

void fitInteractions(FittedFeatures& fitted, const TrainingData& data, math::ThreadPool& pool) {
  if (fitted.userColumn.empty() && fitted.itemColumn.empty()) return;
  const bool keepsHistory =
      std::ranges::count(fitted.features, FeatureType::kHistory, &Feature::type) > 0;
  const bool hasTimes = keepsHistory && !fitted.timeColumn.empty();
  const std::vector<Interaction> training = readInteractions(fitted, data.training, hasTimes, pool);
  std::vector<Interaction> heldOut;
  if (data.heldOut.files) heldOut = readInteractions(fitted, data.heldOut, false, pool);
  for (const Entity entity : kEntities) {
    if (!fitted.column(entity).empty()) describeEntities(fitted, entity, training);
  }
  Interactions& interactions = fitted.interactions;
  if (fitted.itemColumn.empty()) return;
  interactions.itemRows.assign(interactions.of(Entity::kItem).keys.size(), 0);
  for (const Interaction& event : training) ++interactions.itemRows[event.item];
  if (!fitted.userColumn.empty()) interactions.add(training, heldOut, keepsHistory, hasTimes);
}

}  // namespace

void fit(FittedFeatures& fitted, FittedFeatures* earlier, const TrainingData& data,
         math::ThreadPool& pool) {
  if (earlier != nullptr) adopt(*earlier, fitted);
  requireNamedColumns(fitted, data);
  // Configs share out their L2 by it, and a small update must not wear down what was learnt.
  fitted.trainingRows = std::max(data.training.rows, earlier ? earlier->trainingRows : 0);

  std::vector<KeyMap> referred(fitted.sideTables.size());
  std::vector<BlockTask> findReferred;
  for (size_t table = 0; table < referred.size(); ++table) {
    findReferred.push_back(countTexts(fitted.sideTables[table].joinColumn, referred[table]));
  }
  KeyCounts counts;
  chooseColumns(fitted, kMainTable, data.training, pool);
  countAndMeasure(fitted, kMainTable, data.training, counts, findReferred, pool);
  for (int32_t table = 0; table < std::ssize(referred); ++table) {
    const auto& files = data.sideTables[table];
    const RowSelection rows = referredRows(fitted.sideTables[table], files, referred[table], pool);
    chooseColumns(fitted, table, rows, pool);
    countAndMeasure(fitted, table, rows, counts, {}, pool);
    keepSideTable(fitted, table, files, pool);
  }
  std::vector<int32_t> sizesBefore;
  for (size_t i = 0; i < counts.size(); ++i) {
    sizesBefore.push_back(fitted.vocabularies[i].size);
    fitted.vocabularies[i].admit(counts[i], pool);
  }
  for (Feature& feature : fitted.features) {
    if (feature.isOfEntries && feature.isStandardized) {
      const int32_t firstNew = feature.isFitted ? sizesBefore[feature.vocabulary] : 0;
      findDivisors(fitted, feature, firstNew, data.training, pool);
    }
    feature.isFitted = true;
  }
  fitInteractions(fitted, data, pool);
  fitted.prepare();
}

}  // namespace gserver
