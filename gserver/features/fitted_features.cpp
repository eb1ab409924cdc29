#include "gserver/features/fitted_features.h"

#include <algorithm>
#include <cmath>

#include "gserver/features/row_encoder.h"

namespace gserver {
namespace {

using enum FeatureType;

// The side table's rows and then, unless the feature needs its cell, one of empty cells.
std::unique_ptr<SampleTable> encodeSideRows(const FittedFeatures& fitted, const Feature& feature) {
  const SideTable& side = fitted.sideTables[feature.table];
  const RowEncoder encoder(fitted, {Encoded::of(feature)});
  auto table = std::make_unique<SampleTable>(encoder.layout());
  const auto append = [&](const std::vector<Cells>& columns) {
    const ParsedFiles rows(side.file, columns);
    SelectedBlock block;
    EncodedRows encoded;
    for (size_t i = 0; i < rows.blocks().size(); ++i) {
      block.load(rows, i, {});
      encoder.encode(block, encoded);
      table->append(encoded.words, block.chosen.size());
    }
  };
  std::vector<Cells> columns;
  for (const CellList& cells : side.cells) columns.push_back(cells.view());
  append(columns);
  const Cell empty = 0;
  if (!feature.needsItsCell()) append(std::vector(columns.size(), Cells{{&empty, 1}}));
  return table;
}

}  // namespace

Number FittedColumn::read(const LoadedBlock& block, Cells cells, size_t code) const {
  const Number number = block.file->numbers.read(cells[code]);
  const bool isFine = number.isFinite() || number.kind == Number::Kind::kMissing ||
                      (isGuessed && number.kind == Number::Kind::kText);
  if (!isFine) throw block.fault(name, code, number.complaint());
  return number;
}

double FittedColumn::logged(double value) const {
  return isLogged ? std::copysign(std::log1p(std::abs(value)), value) : value;
}

size_t FittedColumn::bucketOf(double value) const {
  // A binary search with no branch to mispredict.
  size_t first = 0;
  for (size_t count = boundaries.size(); count > 1; count -= count / 2) {
    first += count / 2 & -size_t{boundaries[first + count / 2] <= value};
  }
  return first + size_t{!boundaries.empty() && boundaries[first] <= value};
}

bool Feature::hasIdsOf(const Feature& other) const {
  return type == other.type && vocabulary >= 0 && vocabulary == other.vocabulary &&
         table == other.table && namedColumns == other.namedColumns && buckets == other.buckets &&
         separator == other.separator && isLowercased == other.isLowercased &&
         maxLength == other.maxLength && columns.size() == other.columns.size();
}

const Feature& FittedFeatures::feature(const std::string& name) const {
  const auto found = std::ranges::find(features, name, &Feature::name);
  if (found != features.end()) return *found;
  std::string names;
  for (const Feature& other : features) names += (names.empty() ? "" : ", ") + shown(other.name);
  throw math::Error("no feature feeds the data layer {}; the features are {}", shown(name), names);
}

SlotType FittedFeatures::slotType(const Feature& feature) const {
  const int64_t ids =
      feature.vocabulary < 0 ? feature.classes : std::max(1, vocabularies[feature.vocabulary].size);
  const SequenceLevel level =
      feature.form == Form::kSequence ? SequenceLevel::kSequence : SequenceLevel::kPlain;
  switch (feature.type) {
    case kCategory:
    case kClassLabel:
      return {SlotKind::kIndex, ids};
    case kCategories:
    case kHistory:
    case kFields:
      if (feature.isOfEntries) return {SlotKind::kSparseFloat, ids, level};
      if (feature.form == Form::kSequence) return {SlotKind::kIndex, ids, level};
      return {feature.form == Form::kSum ? SlotKind::kSparseBinary : SlotKind::kSparseFloat, ids};
    case kBuckets:
      return {SlotKind::kIndex, std::ssize(feature.columns[0].boundaries) + 2};
    case kBinaryLabel:
      return feature.isDense ? SlotType{SlotKind::kDense, 1} : SlotType{SlotKind::kIndex, 2};
    default:
      return {SlotKind::kDense, std::max<int64_t>(1, std::ssize(feature.columns))};
  }
}

void FittedFeatures::prepare() {
  const std::vector<double>& times = interactions.history.times;
  earliestTime = times.empty() ? 0 : std::ranges::min(times);
  unknownIds.clear();
  for (const Vocabulary& vocabulary : vocabularies) {
    unknownIds.emplace_back();
    if (vocabulary.parts.size() > 1) unknownIds.back() = vocabulary.unknownIds();
  }
  for (Feature& feature : features) {
    if (feature.table != kMainTable) feature.sideRows = encodeSideRows(*this, feature);
    if (feature.type != kHistory) continue;
    const Cells items = interactions.of(Entity::kItem).keys.keys().view();
    feature.idOfItem.resize(items.size());
    vocabularies[feature.vocabulary].findIds(feature.columns[0].part, items, feature.idOfItem);
  }
}

}  // namespace gserver
