#include <algorithm>
#include <cmath>
#include <map>

#include "gserver/features/column_profile.h"
#include "gserver/features/fitting.h"
#include "math/thread_pool.h"

namespace gserver {
namespace {

using enum FeatureType;
using Names = std::vector<std::string>;

constexpr size_t kSampledBlocks = 16;
constexpr int64_t kLeastBuckets = 4;
constexpr int64_t kMostUsualBuckets = 100;
constexpr uint32_t kMostPositions = 128;  // longer LIBSVM lines are one field

class Chooser {
 public:
  Chooser(FittedFeatures& fitted, int32_t table, const RowSelection& rows, math::ThreadPool& pool)
      : fitted_(fitted),
        table_(table),
        rows_(rows),
        file_(rows.files->files()[rows.files->blocks().at(0).file]),
        pool_(pool) {
    for (Feature& feature : fitted.features) {
      if (feature.table != table) continue;
      feature.isFitted ? requireSameRoles(feature) : features_.push_back(&feature);
    }
  }

  void run() {
    for (Feature* feature : features_) {
      for (const std::string& name : candidates(*feature)) {
        rows_.files->require(name);
        const bool needsProfile =
            feature->isWildcard() || (feature->type == kBuckets && feature->boundaries.empty());
        if (needsProfile) profiles_[name];
      }
    }
    profile();
    for (Feature* feature : features_) {
      if (feature->isOfEntries) {
        chooseEntryFields(*feature);
      } else {
        for (const std::string& name : candidates(*feature)) choose(name, *feature);
        feature->fieldCount =
            feature->isWildcard() ? static_cast<int32_t>(feature->columns.size()) : 1;
      }
      if (feature->type == kFields && !feature->isOfEntries) feature->mean = feature->fieldCount;
      if (feature->type == kHistory) feature->columns.emplace_back();
      if (feature->type == kFields && feature->columns.empty()) {
        throw math::Error("{} has no columns left for the feature {}{}", file_.path,
                          shown(feature->name),
                          feature->rowIds.empty() ? "" : ", except some that look like row ids");
      }
      if (feature->vocabulary >= 0) nameParts(*feature);
    }
  }

 private:
  Names candidates(const Feature& feature) const {
    if (!feature.isWildcard() || !feature.namedColumns.empty()) return feature.namedColumns;
    if (table_ == kMainTable && fitted_.rules.hasEntries()) return {};
    Names taken = fitted_.ignoredColumns;
    taken.push_back(table_ == kMainTable ? fitted_.timeColumn
                                         : fitted_.sideTables[table_].keyColumn);
    taken.emplace_back();  // such as the index that pandas writes
    for (const Feature& other : fitted_.features) {
      if (other.table != table_ || other.isWildcard()) continue;
      taken.insert(taken.end(), other.namedColumns.begin(), other.namedColumns.end());
    }
    Names names = file_.columns;
    std::erase_if(names, [&](const std::string& name) { return hasName(taken, name); });
    return names;
  }

  // A loaded model keeps its columns, and one that is now the label must not stay an input.
  void requireSameRoles(const Feature& feature) const {
    if (!feature.isWildcard() || feature.isOfEntries) return;
    const Names names = candidates(feature);
    for (const FittedColumn& column : feature.columns) {
      rows_.files->require(column.name);
      const bool isNumeric = column.isNumeric || hasName(fitted_.numericColumns, column.name);
      if (hasName(names, column.name) && isNumeric == column.isNumeric) continue;
      throw math::Error(
          "the loaded model has the column {} among its {}, but this config gives it another role "
          "or ignores it; train a new model",
          shown(column.name), shown(feature.name));
    }
  }

  void profile() {
    std::vector<KeyMap> counts(profiles_.size());
    std::vector<BlockTask> tasks;
    std::vector<decltype(profiles_)::value_type*> entries;
    for (auto& entry : profiles_) {
      tasks.push_back(countTexts(entry.first, counts[entries.size()]));
      entries.push_back(&entry);
    }
    scan(rows_, tasks, pool_, kSampledBlocks);
    pool_.forEachInTurn(static_cast<int>(entries.size()), [&](int64_t i) {
      entries[i]->second.emplace(entries[i]->first, counts[i], file_.numbers, rows_.files->rows());
    });
  }

  bool isKey(const std::string& name) const {
    Names keys{fitted_.userColumn, fitted_.itemColumn};
    for (const SideTable& side : fitted_.sideTables) keys.push_back(side.joinColumn);
    return table_ == kMainTable && hasName(keys, name);
  }

  int64_t bucketsOf(const Feature& feature) const {
    if (feature.buckets > 0) return feature.buckets;
    return std::clamp<int64_t>(std::llround(std::cbrt(rows_.rows) / 2), kLeastBuckets,
                               kMostUsualBuckets);
  }

  void choose(const std::string& name, Feature& feature) const {
    FittedColumn column;
    column.name = name;
    column.isLogged = feature.isLogged;
    column.boundaries = feature.boundaries;
    if (feature.isWildcard()) {
      const ColumnProfile& profile = *profiles_.at(name);
      const bool isCriteo = table_ == kMainTable && fitted_.rules.type == FileRules::Type::kCriteo;
      const bool guesses = fitted_.numericColumns.empty();
      column.isGuessed = guesses && !isCriteo && !isKey(name) && profile.isMeasurement();
      column.isNumeric = column.isGuessed || hasName(fitted_.numericColumns, name) ||
                         (guesses && isCriteo && name[0] == 'I');
      const bool isWanted =
          !feature.namedColumns.empty() || isKey(name) || (column.isNumeric && !column.isGuessed);
      if (profile.isRowId() && !isWanted) return feature.rowIds.push_back(name);
      if (feature.type == kMeasurements) {
        if (!column.isNumeric) return;
        column.isLogged = profile.isLongTailed();
      } else if (column.isNumeric) {
        column.boundaries = profile.boundaries(bucketsOf(feature));
        if (column.isGuessed) column.ownKeys = profile.frequentWholeNumbers();
      }
    } else if (feature.type == kBuckets && feature.boundaries.empty()) {
      column.boundaries = profiles_.at(name)->boundaries(bucketsOf(feature));
    }
    feature.columns.push_back(std::move(column));
  }

  void chooseEntryFields(Feature& feature) const {
    std::vector<bool> isField(UINT16_MAX + 1);
    uint32_t shortest = UINT32_MAX;
    uint32_t longest = 0;
    double entries = 0;
    const BlockTask look = [&](const SelectedBlock& block) {
      const auto& [starts, indices, values, fields] = block.entries;
      for (const RowNumber row : block.chosen) {
        entries += starts[row + 1] - starts[row];
        shortest = std::min(shortest, starts[row + 1] - starts[row]);
        longest = std::max(longest, starts[row + 1] - starts[row]);
        for (uint32_t i = starts[row]; i < starts[row + 1] && !fields.empty(); ++i) {
          isField[fields[i]] = true;
        }
      }
    };
    scan(rows_, {look}, pool_);
    feature.mean = entries / static_cast<double>(rows_.rows);
    if (longest == 0) throw math::Error("{} has labels, but no entries", rows_.files->title());
    if (fitted_.rules.type == FileRules::Type::kLibsvm) {
      feature.columns.emplace_back();
      feature.fieldCount =
          static_cast<int32_t>(shortest == longest && longest <= kMostPositions ? longest : 1);
      return;
    }
    for (size_t field = 0; field < isField.size(); ++field) {
      if (isField[field]) feature.columns.emplace_back().name = std::to_string(field);
    }
    feature.fieldCount = static_cast<int32_t>(feature.columns.size());
  }

  void nameParts(Feature& feature) const {
    const std::string prefix = table_ == kMainTable ? "" : fitted_.sideTables[table_].name + ".";
    for (FittedColumn& column : feature.columns) {
      column.part = fitted_.vocabularies[feature.vocabulary].partNamed(
          feature.type == kFields ? prefix + column.name : "");
    }
  }

  FittedFeatures& fitted_;
  const int32_t table_;
  const RowSelection& rows_;
  const ParsedFile& file_;
  math::ThreadPool& pool_;
  std::vector<Feature*> features_;
  std::map<std::string, std::optional<ColumnProfile>> profiles_;
};

}  // namespace

void chooseColumns(FittedFeatures& fitted, int32_t table, const RowSelection& rows,
                   math::ThreadPool& pool) {
  Chooser(fitted, table, rows, pool).run();
}

}  // namespace gserver
