#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gserver/data/sample_table.h"
#include "gserver/features/files/parsed_files.h"
#include "gserver/features/interactions.h"
#include "gserver/features/vocabulary.h"

namespace paddle {
class TablesConfig;
}  // namespace paddle

// What a FeatureSet holds.
namespace gserver {

inline constexpr int32_t kMainTable = -1;

// In the order of their names in declaration.cpp.
enum class FeatureType {
  kCategory,
  kCategories,
  kNumbers,
  kBuckets,
  kBinaryLabel,
  kRealLabel,
  kClassLabel,
  kWeight,
  kHistory,
  kItemLogShare,
  kFields,
  kMeasurements
};
enum class Form { kSequence, kSum, kMean, kSqrt };

// One column of a feature, or one field of libffm.
struct FittedColumn {
  std::string name;
  int32_t part = 0;  // of the feature's vocabulary
  bool isNumeric = false;
  bool isGuessed = false;  // nobody said that it is numeric, so other text is no error
  std::vector<double> boundaries;
  std::vector<double> ownKeys;  // numbers that may be codes, and so stay out of the buckets
  bool isLogged = false;
  double mean = 0;
  double scale = 1;

  // Throws an Error for text that is not a number, unless it `isGuessed`.
  Number read(const LoadedBlock& block, Cells cells, size_t code) const;
  double logged(double value) const;
  size_t bucketOf(double value) const;
};

struct Feature {
  // From the config.
  std::string name;
  FeatureType type = FeatureType::kCategory;
  Form form = Form::kSum;
  int32_t table = kMainTable;
  int32_t vocabulary = -1;
  std::vector<std::string> namedColumns;
  bool isOfEntries = false;  // fields of LIBSVM or libffm
  double unknownRate = 0;
  std::string separator;
  bool isLowercased = false;
  size_t maxLength = 0;
  bool isLogged = false;
  bool isStandardized = false;
  std::optional<double> missing;
  std::vector<double> boundaries;
  int32_t buckets = 0;
  int32_t classes = 0;  // if the labels are their own ids
  bool isDense = false;

  // From the data.
  bool isFitted = false;
  std::vector<FittedColumn> columns;
  std::vector<std::string> rowIds;  // columns left out
  int32_t fieldCount = 1;
  double mean = 0;
  std::vector<float> divisors;  // of the entries' values, by id; 1 for ids past its end

  // Made by `prepare`.
  std::vector<int32_t> idOfItem;          // of a history
  std::unique_ptr<SampleTable> sideRows;  // of a side table's feature, by its row

  bool isWildcard() const {
    return type == FeatureType::kFields || type == FeatureType::kMeasurements;
  }
  bool isLabel() const {
    return type == FeatureType::kBinaryLabel || type == FeatureType::kRealLabel ||
           type == FeatureType::kClassLabel;
  }
  // No stand-in is right for these.
  bool needsItsCell() const { return isLabel() || type == FeatureType::kWeight; }
  bool isOfInteractions() const {
    return type == FeatureType::kHistory || type == FeatureType::kItemLogShare;
  }
  // Whether the two give a row the same ids, in whatever form.
  bool hasIdsOf(const Feature& other) const;
};

struct SideTable {
  std::string name;
  std::string keyColumn;
  std::string joinColumn;
  FileRules rules;

  KeyMap keys;                  // a key's number is its row
  ParsedFile file;              // has only the columns that features read
  std::vector<CellList> cells;  // by column
};

struct FittedFeatures {
  std::string declaration;  // the TablesConfig, without its files
  FileRules rules;
  std::string userColumn;
  std::string itemColumn;
  std::string timeColumn;
  std::vector<std::string> ignoredColumns;
  std::vector<std::string> numericColumns;
  int64_t poolBytes = 0;

  int64_t trainingRows = 0;
  // As release 1.1 did. A model keeps its way, or it would be validated on rows that it has learnt.
  bool holdsOutByRowNumber = false;
  std::vector<Feature> features;
  std::vector<Vocabulary> vocabularies;
  std::vector<SideTable> sideTables;
  Interactions interactions;

  // Made by `prepare`, for each vocabulary that has several parts.
  std::vector<std::vector<int32_t>> unknownIds;
  // Made by `prepare`: the time of the first item in any history, or 0 if they have no times.
  double earliestTime = 0;

  // Checks the config. Nothing is fitted yet.
  explicit FittedFeatures(const paddle::TablesConfig& config);

  // Encodes the side tables and makes other look-up tables, once all else is known.
  void prepare();

  std::string toBytes() const;
  // Not yet prepared. Throws an Error that says what is wrong with the bytes.
  static std::shared_ptr<FittedFeatures> fromBytes(std::string_view bytes);

  const Feature& feature(const std::string& name) const;
  const std::string& column(Entity entity) const {
    return entity == Entity::kUser ? userColumn : itemColumn;
  }
  SlotType slotType(const Feature& feature) const;
};

}  // namespace gserver
