// Turns a TablesConfig into features that have yet to be fitted.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "gserver/config_errors.h"
#include "gserver/features/fitted_features.h"
#include "proto/TablesConfig.pb.h"

namespace gserver {
namespace {

using enum FeatureType;
using FileType = FileRules::Type;
using Names = std::vector<std::string>;

constexpr int64_t kMostIds = std::numeric_limits<int32_t>::max() - 1;
constexpr int32_t kMostBuckets = 1 << 16;
constexpr double kMostMegabytes = 1e9;

struct TypeName {
  std::string_view name;
  std::string_view settings;  // those that it takes, each between spaces
};
constexpr std::array<TypeName, 12> kTypes{{
    {"category", " columns table vocabulary min_count size unknown_rate "},
    {"categories",
     " columns table vocabulary min_count size unknown_rate separator lowercase form max_length "},
    {"numbers", " columns table log standardize missing "},
    {"buckets", " columns table boundaries buckets unknown_rate "},
    {"binary_label", " columns table dense "},
    {"real_label", " columns table "},
    {"class_label", " columns table size "},
    {"weight", " columns table "},
    {"history", " vocabulary form max_length "},
    {"item_log_share", ""},
    {"fields", " columns table vocabulary min_count size unknown_rate form buckets standardize "},
    {"measurements", " columns table "},
}};
constexpr std::array<std::string_view, 4> kForms{"sequence", "sum", "mean", "sqrt"};
constexpr std::array<std::pair<std::string_view, FileType>, 7> kFormats{{
    {"csv", FileType::kDelimited},
    {"tsv", FileType::kDelimited},
    {"criteo", FileType::kCriteo},
    {"libsvm", FileType::kLibsvm},
    {"libfm", FileType::kLibsvm},
    {"libffm", FileType::kLibffm},
    {"parquet", FileType::kParquet},
}};

template <class Choices, class NameOf = std::identity>
size_t choose(const Choices& choices, const std::string& given, const char* what,
              NameOf nameOf = {}) {
  const auto found = std::ranges::find(choices, given, nameOf);
  if (found != choices.end()) return found - choices.begin();
  std::string names;
  for (const auto& choice : choices) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", std::invoke(nameOf, choice));
  }
  throw math::Error("{} must be one of {}, not {}", what, names, shown(given));
}

template <class T>
T inRange(T value, double least, double most, const char* what) {
  if (static_cast<double>(value) >= least && static_cast<double>(value) <= most) return value;
  throw math::Error("{} must be from {} to {}, not {}", what, least, most, value);
}

Names listOf(const auto& repeated) { return {repeated.begin(), repeated.end()}; }

FileRules rulesOf(const paddle::FileFormat& format) {
  FileRules rules;
  const std::string type = lowercased(format.type());
  rules.type = kFormats[choose(kFormats, type, "format", [](auto& f) { return f.first; })].second;
  rules.separator = format.separator() == "\\t" ? "\t" : format.separator();
  rules.columns = listOf(format.columns());
  rules.quoting = format.quoting();
  rules.numbers.missing = listOf(format.missing_values());
  if (format.has_decimal_mark()) {
    constexpr std::array<std::string_view, 2> kMarks{".", ","};
    rules.numbers.decimalMark = kMarks[choose(kMarks, format.decimal_mark(), "decimal_mark")][0];
  }
  if (rules.separator.find_first_of(std::string_view("\"\r\n\0", 4)) != std::string::npos) {
    throw math::Error("{} cannot be a separator", shown(rules.separator));
  }
  if (rules.type != FileType::kDelimited && !rules.columns.empty()) {
    throw math::Error("the format {} names its own columns, so `columns` cannot be given", type);
  }
  const bool isDelimited = rules.type == FileType::kDelimited || rules.type == FileType::kCriteo;
  if (!isDelimited && (!rules.separator.empty() || !rules.quoting)) {
    throw math::Error("the format {} takes neither `separator` nor `quoting`", type);
  }
  if (rules.separator.empty() && type == "tsv") rules.separator = "\t";
  if (rules.type == FileType::kParquet) rules.separator = ",";
  return rules;
}

void refuseIdleSettings(const paddle::FeatureConfig& config, const TypeName& type) {
  std::vector<const google::protobuf::FieldDescriptor*> given;
  paddle::FeatureConfig::GetReflection()->ListFields(config, &given);
  for (const auto* field : given) {
    const std::string name(field->name());
    if (name == "name" || name == "type") continue;
    if (type.settings.find(" " + name + " ") == std::string_view::npos) {
      throw math::Error("the type {} does not take `{}`", type.name, name);
    }
  }
  if (config.size() > 0 && (config.min_count() > 1 || config.has_unknown_rate())) {
    throw math::Error("hashed ids have no unknown id, and so no min_count or unknown_rate");
  }
  if (config.buckets() > 0 && config.boundaries_size() > 0) {
    throw math::Error("give either `buckets` or `boundaries`");
  }
}

void readSettings(const paddle::FeatureConfig& config, Feature& feature) {
  const size_t type = choose(kTypes, config.type(), "its type", &TypeName::name);
  refuseIdleSettings(config, kTypes[type]);
  feature.type = static_cast<FeatureType>(type);
  feature.form = static_cast<Form>(choose(kForms, config.form(), "form"));
  feature.namedColumns = listOf(config.columns());
  feature.unknownRate = inRange(config.unknown_rate(), 0, 0.9, "unknown_rate");
  feature.separator = config.separator();
  feature.isLowercased = config.lowercase();
  feature.maxLength = inRange(config.max_length(), 0, kMostIds, "max_length");
  if (feature.maxLength == 0) feature.maxLength = kMostIds;
  feature.isLogged = config.log();
  feature.isStandardized = config.standardize();
  constexpr double kMostFloat = std::numeric_limits<float>::max();
  if (config.has_missing()) {
    feature.missing = inRange(config.missing(), -kMostFloat, kMostFloat, "missing");
  }
  feature.boundaries.assign(config.boundaries().begin(), config.boundaries().end());
  feature.buckets = inRange(config.buckets(), 0, kMostBuckets, "buckets");
  feature.isDense = config.dense();
  inRange(config.size(), 0, kMostIds, "size");
  if (feature.type == kClassLabel) feature.classes = static_cast<int32_t>(config.size());

  const auto isOutOfOrder = [](double a, double b) { return !(a < b); };
  if (std::ranges::adjacent_find(feature.boundaries, isOutOfOrder) != feature.boundaries.end()) {
    throw math::Error("its boundaries must ascend");
  }
  if (feature.type == kFields && feature.form != Form::kSum && feature.form != Form::kSequence) {
    throw math::Error("the form of fields is sum or sequence");
  }
  if (feature.isWildcard() || feature.isOfInteractions()) return;
  if (feature.namedColumns.empty()) feature.namedColumns = {feature.name};
  if (feature.namedColumns.size() > 1 && feature.type != kNumbers) {
    throw math::Error("it takes one column, not {}", feature.namedColumns.size());
  }
}

// Where a format does not name its label, any name that no other column has means it.
void nameTheLabel(const FileRules& rules, Feature& feature) {
  if (!feature.isLabel() || !(rules.hasEntries() || rules.type == FileType::kCriteo)) return;
  const std::string name = lowercased(feature.namedColumns[0]);
  const bool isNumbered = name.size() > 1 && (name[0] == 'i' || name[0] == 'c') &&
                          readPlainNumber(name.substr(1)).isFinite();
  if (rules.hasEntries() ? name != "qid" : !isNumbered) feature.namedColumns = {"label"};
}

int32_t joinVocabulary(const paddle::FeatureConfig& config, const Feature& feature,
                       std::vector<Vocabulary>& vocabularies) {
  const std::string& name = config.has_vocabulary() ? config.vocabulary() : config.name();
  auto found = std::ranges::find(vocabularies, name, &Vocabulary::name);
  if (found == vocabularies.end()) {
    if (feature.type == kHistory) {
      throw math::Error("its `vocabulary` must be that of a feature declared before it");
    }
    found = vocabularies.insert(found, {.name = name,
                                        .isHashed = config.size() > 0,
                                        .isOfClasses = feature.type == kClassLabel,
                                        .minCount = config.min_count(),
                                        .size = static_cast<int32_t>(config.size()),
                                        .parts = {}});
    inRange(config.min_count(), 1, kMostIds, "min_count");
  }
  if (found->isOfClasses != (feature.type == kClassLabel)) {
    throw math::Error("class labels cannot share the vocabulary \"{}\"", name);
  }
  if ((config.has_size() && config.size() != (found->isHashed ? found->size : 0)) ||
      (config.has_min_count() && config.min_count() != found->minCount)) {
    throw math::Error("the vocabulary \"{}\" has another min_count or hash size where first used",
                      name);
  }
  return static_cast<int32_t>(found - vocabularies.begin());
}

Feature declare(const paddle::FeatureConfig& config, FittedFeatures& fitted) {
  Feature feature;
  feature.name = config.name();
  if (feature.name.empty() || std::ranges::count(fitted.features, feature.name, &Feature::name)) {
    throw math::Error("it needs a name of its own");
  }
  readSettings(config, feature);
  if (config.has_table()) {
    if (fitted.sideTables.empty()) throw math::Error("there are no side tables");
    feature.table =
        static_cast<int32_t>(choose(fitted.sideTables, config.table(), "table", &SideTable::name));
  } else {
    nameTheLabel(fitted.rules, feature);
    feature.isOfEntries =
        feature.type == kFields && fitted.rules.hasEntries() && feature.namedColumns.empty();
  }
  const FeatureType type = feature.type;
  if (type == kFields && !feature.isOfEntries && config.has_standardize()) {
    throw math::Error("only the fields of LIBSVM and libffm have values to standardize");
  }
  if ((type == kHistory && fitted.userColumn.empty()) ||
      (feature.isOfInteractions() && fitted.itemColumn.empty())) {
    throw math::Error("it needs the data's user and item columns to be named");
  }
  if (type == kCategory || type == kCategories || type == kFields || type == kHistory ||
      (type == kClassLabel && feature.classes == 0)) {
    feature.vocabulary = joinVocabulary(config, feature, fitted.vocabularies);
  }
  const bool hasUnknown =
      feature.vocabulary < 0 ? type == kBuckets : !fitted.vocabularies[feature.vocabulary].isHashed;
  if (!hasUnknown || type == kHistory || type == kClassLabel) feature.unknownRate = 0;
  return feature;
}

SideTable declare(const paddle::SideTableConfig& config) {
  SideTable table;
  table.name = config.name();
  table.keyColumn = config.key_column();
  table.joinColumn = config.has_join_column() ? config.join_column() : config.key_column();
  table.rules = rulesOf(config.format());
  table.rules.landmark = table.keyColumn;
  table.file.numbers = table.rules.numbers;
  if (table.keyColumn.empty()) throw math::Error("it needs a key column");
  if (table.rules.hasEntries()) throw math::Error("its format must have named columns");
  return table;
}

FileRules mainRules(const paddle::TablesConfig& config) {
  FileRules rules = rulesOf(config.format());
  if (rules.type != FileType::kDelimited) return rules;
  rules.landmark = config.user_column();
  for (const paddle::FeatureConfig& feature : config.features()) {
    const bool isLabel = feature.type().ends_with("_label");
    if (feature.has_table() || (feature.columns().empty() && !isLabel)) continue;
    const std::string& column = feature.columns().empty() ? feature.name() : feature.columns(0);
    if (isLabel) rules.optionalColumn = column;
    if (rules.landmark.empty()) rules.landmark = column;
  }
  return rules;
}

}  // namespace

FittedFeatures::FittedFeatures(const paddle::TablesConfig& config)
    : rules(mainRules(config)),
      userColumn(config.user_column()),
      itemColumn(config.item_column()),
      timeColumn(config.time_column()),
      ignoredColumns(listOf(config.ignored_columns())),
      numericColumns(listOf(config.numeric_columns())),
      poolBytes(std::llround(
          inRange(config.pool_megabytes(), 0.001, kMostMegabytes, "pool_megabytes") * (1 << 20))) {
  inRange(config.cache_megabytes(), 0, kMostMegabytes, "cache_megabytes");
  if (!userColumn.empty() && equalIgnoringCase(userColumn, itemColumn)) {
    throw math::Error("the user and item columns are both {}", shown(userColumn));
  }
  for (const paddle::SideTableConfig& table : config.side_tables()) {
    within("side table " + shown(table.name()), [&] {
      if (std::ranges::count(sideTables, table.name(), &SideTable::name) > 0) {
        throw math::Error("it needs a name of its own");
      }
      sideTables.push_back(declare(table));
    });
  }
  for (const paddle::FeatureConfig& feature : config.features()) {
    within("feature " + shown(feature.name()),
           [&] { features.push_back(declare(feature, *this)); });
  }
  if (features.empty()) throw math::Error("the config names data files, but declares no features");

  paddle::TablesConfig portable = config;
  portable.clear_train_files();
  portable.clear_validation_files();
  portable.clear_test_files();
  portable.clear_cache();
  portable.clear_cache_megabytes();
  for (paddle::SideTableConfig& table : *portable.mutable_side_tables()) table.clear_files();
  declaration = portable.SerializeAsString();
}

}  // namespace gserver
