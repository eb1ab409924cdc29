#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "gserver/features/fitting.h"
#include "gserver/features/keys.h"

namespace gserver {
namespace {

using enum FeatureType;

// Each thread's room for counting.
struct Room {
  std::vector<int32_t> counts;
  std::vector<int32_t> amounts;
  CellList keys;
  Tokens tokens;
  EntryKeys::Groups groups;
};
thread_local Room room;

// Welford's mean and variance, with weights.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;

  void add(double value, double weight) {
    const double change = value - mean;
    count += weight;
    mean += change * weight / count;
    squares += weight * change * (value - mean);
  }
};

BlockTask countKeys(const Feature& feature, const FittedColumn& column, KeyMap& counts) {
  return [&, keys = ColumnKeys(column)](const SelectedBlock& block) {
    const BlockColumn& cells = block.column(column.name);
    block.countCodes(cells, room.counts);
    if (feature.type == kClassLabel) {
      // A class that only held-out rows have is still one that the model must be able to name.
      std::ranges::fill(room.counts, 1);
      const size_t empty =
          std::ranges::find(cells.distinct.cells, 0) - cells.distinct.cells.begin();
      if (empty < room.counts.size()) throw block.fault(column.name, empty, "is not a class label");
    }
    if (feature.type != kCategories) return counts.add(keys.of(block, room.keys), room.counts);
    room.tokens.split(cells.distinct, feature);
    room.amounts.clear();
    for (size_t code = 0; code < room.counts.size(); ++code) {
      room.amounts.resize(room.tokens.starts[code + 1], room.counts[code]);
    }
    counts.add(room.tokens.keys.view(), room.amounts);
  };
}

BlockTask countEntries(const Feature& feature, bool hasFields, std::vector<KeyMap>& counts) {
  return [&, keys = EntryKeys(feature, hasFields)](const SelectedBlock& block) {
    constexpr size_t kAtOnce = 4096;  // a map makes room for all the keys that it is given
    keys.group(block, room.groups);
    room.amounts.assign(kAtOnce, 1);
    for (size_t column = 0; column < feature.columns.size(); ++column) {
      for (std::span<const Cell> left = room.groups.keys[column]; !left.empty();) {
        const auto some = left.first(std::min(kAtOnce, left.size()));
        counts[feature.columns[column].part].add({some, block.text}, room.amounts);
        left = left.subspan(some.size());
      }
    }
  };
}

BlockTask measure(const Feature& feature, const FittedColumn& column, Moments& moments) {
  return [&](const SelectedBlock& block) {
    const BlockColumn& cells = block.column(column.name);
    block.countCodes(cells, room.counts);
    for (size_t code = 0; code < room.counts.size(); ++code) {
      const Number number =
          feature.needsItsCell()
              ? Number{Number::Kind::kFinite, readLabel(feature, block, cells.distinct, code)}
              : column.read(block, cells.distinct, code);
      if (number.isFinite() && room.counts[code] > 0) {
        moments.add(column.logged(number.value), room.counts[code]);
      }
    }
  };
}

}  // namespace

BlockTask countTexts(std::string column, KeyMap& counts) {
  return [column = std::move(column), &counts](const SelectedBlock& block) {
    block.countCodes(block.column(column), room.counts);
    counts.add(block.column(column).distinct, room.counts);
  };
}

void countAndMeasure(FittedFeatures& fitted, int32_t table, const RowSelection& rows,
                     KeyCounts& counts, std::vector<BlockTask> tasks, math::ThreadPool& pool) {
  counts.resize(fitted.vocabularies.size());
  for (size_t i = 0; i < counts.size(); ++i) counts[i].resize(fitted.vocabularies[i].parts.size());
  // All that writes to one map is one task. Entries may write to every part of their vocabulary.
  std::map<std::pair<int32_t, int32_t>, std::vector<BlockTask>> counters;
  struct Measured {
    Feature& feature;
    FittedColumn& column;
    Moments moments;
  };
  std::deque<Measured> measured;

  for (auto feature = fitted.features.begin(); feature != fitted.features.end(); ++feature) {
    if (feature->table != table || feature->isOfInteractions()) continue;
    const int32_t vocabulary = feature->vocabulary;
    if (vocabulary < 0) {
      for (FittedColumn& column : feature->columns) {
        measured.push_back({*feature, column, {}});
        tasks.push_back(measure(*feature, column, measured.back().moments));
      }
      continue;
    }
    const auto hasSameIds = [&](const Feature& other) { return feature->hasIdsOf(other); };
    if (fitted.vocabularies[vocabulary].isHashed ||
        std::any_of(fitted.features.begin(), feature, hasSameIds)) {
      continue;
    }
    if (feature->isOfEntries) {
      const bool hasFields = fitted.rules.type == FileRules::Type::kLibffm;
      counters[{vocabulary, 0}].push_back(countEntries(*feature, hasFields, counts[vocabulary]));
      continue;
    }
    for (const FittedColumn& column : feature->columns) {
      counters[{vocabulary, fitted.rules.hasEntries() ? 0 : column.part}].push_back(
          countKeys(*feature, column, counts[vocabulary][column.part]));
    }
  }
  for (const auto& entry : counters) {
    tasks.emplace_back([&](const SelectedBlock& block) {
      for (const BlockTask& task : entry.second) task(block);
    });
  }
  scan(rows, tasks, pool);

  for (auto& [feature, column, moments] : measured) {
    if (feature.isFitted) continue;
    feature.mean = column.mean = moments.mean;
    const double deviation = std::sqrt(moments.squares / moments.count);
    column.scale = std::isnormal(static_cast<float>(deviation)) ? 1 / deviation : 1;
  }
}

}  // namespace gserver
