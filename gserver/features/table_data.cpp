#include "gserver/features/table_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "gserver/data/open_provider.h"
#include "gserver/features/fitting.h"
#include "gserver/features/table_provider.h"
#include "proto/TrainerConfig.pb.h"

namespace gserver {
namespace {

constexpr std::array kPartNames{"training", "validation", "test"};
constexpr size_t kMostNamesListed = 20;

std::string listed(std::vector<std::string> names) {
  if (names.size() > kMostNamesListed) {
    names[kMostNamesListed] = fmt::format("and {} more", names.size() - kMostNamesListed);
    names.resize(kMostNamesListed + 1);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string describe(const FittedFeatures& fitted, const Feature& feature) {
  using enum FeatureType;
  std::string text = fmt::format("Feature {}: size {}", feature.name, fitted.slotType(feature).dim);
  if (feature.vocabulary >= 0 && fitted.vocabularies[feature.vocabulary].isHashed)
    text += ", hashed";
  if (feature.type == kBinaryLabel || feature.type == kRealLabel || feature.type == kWeight) {
    text += fmt::format(", mean {:.4g}", feature.mean);
  }
  if (!feature.isWildcard()) return text;
  text += fmt::format(", {} fields", feature.fieldCount);
  std::vector<std::string> numeric;
  for (const FittedColumn& column : feature.columns) {
    if (column.isNumeric) numeric.push_back(column.name);
  }
  if (!numeric.empty()) text += "; numeric: " + listed(numeric);
  if (!feature.rowIds.empty()) text += "; left out as row ids: " + listed(feature.rowIds);
  return text;
}

// A folder or glob of training files easily takes in the file that is meant to judge the model.
void refuseOverlap(const RowSelection& training, const RowSelection& judging, const char* role) {
  if (!training.files || !judging.files) return;
  const auto pathsOf = [](const RowSelection& rows) {
    std::set<std::string> paths;
    std::error_code failure;
    for (const ParsedFile& file : rows.files->files()) {
      paths.insert(std::filesystem::weakly_canonical(file.path, failure));
    }
    return paths;
  };
  const std::set<std::string> trained = pathsOf(training);
  const std::set<std::string> judged = pathsOf(judging);
  if (trained == judged) return;  // that is no oversight
  for (const std::string& path : judged) {
    if (!trained.contains(path)) continue;
    throw math::Error("{} is both a training file and a {} file; leave it out of one", path, role);
  }
}

}  // namespace

struct TableData::Parts {
  Parts(const paddle::TrainerConfig& config, const TableOptions& options);

  RowSelection& of(DataPart part) { return selections[static_cast<int>(part)]; }
  std::shared_ptr<const ParsedFiles> read(const auto& patterns, const FileRules& rules,
                                          const std::string& what) const;

  ReadOptions readOptions;
  math::Communicator& ranks;
  BlockStore::Limits limits;
  bool shuffles;
  std::array<RowSelection, 3> selections;
  std::vector<std::string> sideTableLines;
  std::optional<FeatureSet> features;
};

std::shared_ptr<const ParsedFiles> TableData::Parts::read(const auto& patterns,
                                                          const FileRules& rules,
                                                          const std::string& what) const {
  if (patterns.empty()) throw math::Error("the config names no files for {}", what);
  const std::vector<std::string> names(patterns.begin(), patterns.end());
  auto files = ranks.rank() == 0 ? std::make_shared<ParsedFiles>(names, rules, readOptions, limits)
                                 : std::make_shared<ParsedFiles>();
  if (ranks.size() > 1) files->shareAmong(ranks, limits);
  if (files->rows() == 0) throw math::Error("{} is empty: {} has no rows", what, files->title());
  return files;
}

TableData::Parts::Parts(const paddle::TrainerConfig& config, const TableOptions& options)
    : readOptions(options.read), ranks(*options.ranks), shuffles(config.tables().shuffle()) {
  const paddle::TablesConfig& tables = config.tables();
  if (config.has_data_config() || config.has_test_data_config() ||
      config.has_validation_data_config()) {
    throw math::Error("a config takes its data from tables or from providers, not from both");
  }
  auto fitted = std::make_shared<FittedFeatures>(tables);
  limits.memoryBytes = fitted->poolBytes;
  limits.cacheBytes = tables.cache() ? std::llround(tables.cache_megabytes() * (1 << 20)) : 0;
  const auto readPart = [&](DataPart part, const auto& patterns) {
    const std::string what = fmt::format("the {} set", kPartNames[static_cast<int>(part)]);
    of(part) = RowSelection::allOf(read(patterns, fitted->rules, what));
    if (part == DataPart::kTrain) {
      const std::vector<ParsedFile>& files = of(part).files->files();
      fitted->rules.numbers.favoursComma |=
          std::ranges::count(files, ',', &ParsedFile::decimalMark) > 0;
    } else {
      refuseOverlap(of(DataPart::kTrain), of(part), kPartNames[static_cast<int>(part)]);
    }
  };

  if (options.earlier) {
    fitted->rules.numbers.favoursComma = options.earlier->fitted()->rules.numbers.favoursComma;
    fitted->holdsOutByRowNumber = options.earlier->fitted()->holdsOutByRowNumber;
  }
  const bool isFrozen = options.earlier && (options.testOnly || !options.grows);
  if (!isFrozen || !options.testOnly) {
    readPart(DataPart::kTrain, tables.train_files());
    if (!tables.validation_files().empty()) {
      readPart(DataPart::kValidation, tables.validation_files());
    } else if (const double fraction = heldOutFraction(config); fraction > 0) {
      auto [kept, heldOut] =
          holdOut(of(DataPart::kTrain).files, fraction, *fitted, options.seed, readOptions.pool);
      of(DataPart::kTrain) = std::move(kept);
      of(DataPart::kValidation) = std::move(heldOut);
    }
  }
  if (!tables.test_files().empty()) readPart(DataPart::kTest, tables.test_files());
  if (isFrozen) {
    features = options.earlier;
    return;
  }

  TrainingData data{of(DataPart::kTrain), of(DataPart::kValidation), {}};
  for (const SideTable& side : fitted->sideTables) {
    const auto& patterns = tables.side_tables(static_cast<int>(data.sideTables.size())).files();
    const auto& files =
        *data.sideTables.emplace_back(read(patterns, side.rules, "side table " + shown(side.name)));
    sideTableLines.push_back(
        fmt::format("Side table {}: {} rows of {}", side.name, files.rows(), files.title()));
  }
  // Others may share the earlier features, so it is a copy that grows.
  const auto earlier =
      options.earlier ? FittedFeatures::fromBytes(options.earlier->toBytes()) : nullptr;
  fit(*fitted, earlier.get(), data, readOptions.pool);
  features.emplace(std::move(fitted));
}

TableData::TableData(const paddle::TrainerConfig& config, const TableOptions& options)
    : parts_(std::make_unique<Parts>(config, options)) {}

TableData::~TableData() = default;

const FeatureSet& TableData::features() const { return *parts_->features; }

int64_t TableData::rows(DataPart part) const { return parts_->of(part).rows; }

std::unique_ptr<DataProvider> TableData::open(DataPart part,
                                              const std::vector<std::string>& slots) const {
  if (rows(part) == 0) return nullptr;
  const bool isTraining = part == DataPart::kTrain;
  return std::make_unique<TableProvider>(
      features().fitted(), parts_->of(part), slots, parts_->readOptions.pool,
      TableProvider::Options{isTraining, isTraining && parts_->shuffles,
                             static_cast<int64_t>(parts_->limits.memoryBytes)});
}

std::vector<UserItem> TableData::pairs(DataPart part) const {
  const FittedFeatures& fitted = *features().fitted();
  if (fitted.userColumn.empty() || fitted.itemColumn.empty()) {
    throw math::Error("ranking needs the data's user and item columns to be named");
  }
  std::vector<UserItem> pairs;
  if (rows(part) == 0) return pairs;
  const RowEncoder encoder(
      fitted, {{Encoded::Kind::kUser}, {.kind = Encoded::Kind::kItem, .isRequired = true}});
  EncodedRows encoded;
  KeyMap strangers;
  const BlockTask collect = [&](const SelectedBlock& block) {
    encoder.encode(block, encoded);
    const BlockColumn& items = block.column(fitted.itemColumn);
    for (size_t i = 0; i < block.chosen.size(); ++i) {
      int32_t item = encoded.words[2 * i + 1];
      if (item < 0) {
        const auto key = items.distinct.cells.subspan(items.codes[block.chosen[i]], 1);
        strangers.number({key, block.text}, {&item, 1});
        item = -1 - item;
      }
      pairs.push_back({encoded.words[2 * i], item});
    }
  };
  scan(parts_->of(part), {collect}, parts_->readOptions.pool);
  return pairs;
}

std::vector<std::string> TableData::summary() const {
  std::vector<std::string> lines;
  for (size_t part = 0; part < kPartNames.size(); ++part) {
    const auto& [files, filter, rows] = parts_->selections[part];
    if (rows == 0) continue;
    lines.push_back(fmt::format("Data for {}: {} {}rows of {}{}", kPartNames[part], rows,
                                filter && part > 0 ? "held-out " : "", files->title(),
                                files->remark()));
  }
  lines.insert(lines.end(), parts_->sideTableLines.begin(), parts_->sideTableLines.end());
  const FittedFeatures& fitted = *features().fitted();
  for (const Feature& feature : fitted.features) lines.push_back(describe(fitted, feature));
  return lines;
}

}  // namespace gserver
