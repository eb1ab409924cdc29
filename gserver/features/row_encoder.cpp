#include "gserver/features/row_encoder.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace gserver {
namespace {

using enum FeatureType;
using Kind = Encoded::Kind;

// In standard deviations. Nobody chose these columns, so no outlier may upset training.
constexpr double kWildestMeasurement = 10;

Word asWord(double value) { return std::bit_cast<Word>(static_cast<float>(value)); }

Word encodeNumber(const Feature& feature, const FittedColumn& column, const LoadedBlock& block,
                  Cells cells, size_t code) {
  const Number number = column.read(block, cells, code);
  if (feature.type == kBuckets) {
    return number.isFinite() ? static_cast<Word>(column.bucketOf(number.value)) + 1 : 0;
  }
  double value = number.isFinite() ? column.logged(number.value)
                 : feature.missing ? column.logged(*feature.missing)
                                   : column.mean;
  if (feature.isStandardized) value = (value - column.mean) * column.scale;
  if (feature.type == kMeasurements) {
    value = std::clamp(value, -kWildestMeasurement, kWildestMeasurement);
  }
  if (!std::isfinite(static_cast<float>(value))) {
    throw block.fault(column.name, code, "does not fit float32 once it is standardised");
  }
  return asWord(value);
}

// A spreadsheet may save a date as its count of days, which would lie before every history.
void requireSameUnit(const LoadedBlock& block, const FittedFeatures& fitted,
                     std::span<const double> times) {
  constexpr double kLeastTimestamp = 1e7, kLeastUnitRatio = 100;
  if (fitted.earliestTime < kLeastTimestamp) return;
  for (size_t code = 0; code < times.size(); ++code) {
    if (times[code] <= 0 || times[code] * kLeastUnitRatio > fitted.earliestTime) continue;
    throw block.fault(fitted.timeColumn, code,
                      "is too small to be in the unit of the training data's times; if it is a "
                      "spreadsheet's count of days, save it as a date with the year first");
  }
}

}  // namespace

RowEncoder::RowEncoder(const FittedFeatures& fitted, std::vector<Encoded> outputs)
    : fitted_(fitted) {
  layout_.columnWidths = {0};
  for (const Encoded& encoded : outputs)
    place(outputs_.emplace_back(Output{encoded, false, {}, {}}));
}

// All that has a fixed width shares column 0, so that one fetch brings a shuffled sample.
void RowEncoder::place(Output& output) {
  const Feature* feature = output.feature;
  StoredSlot slot{.name = feature != nullptr ? feature->name : "", .type = {SlotKind::kIndex}};
  if (feature == nullptr) {
    slot.idCount = output.kind == Kind::kTime ? 2 : 1;
  } else if (feature->isOfEntries) {
    slot.type = fitted_.slotType(*feature);
    output.entries.emplace(*feature, fitted_.rules.type == FileRules::Type::kLibffm);
  } else if (feature->type == kCategories) {
    slot.type.level = SequenceLevel::kSequence;
  } else if (feature->type == kFields) {
    slot.idCount = std::ssize(feature->columns);
    for (size_t i = 0; i < layout_.slots.size() && !output.isRepeat; ++i) {
      output.isRepeat = outputs_[i].feature != nullptr && feature->hasIdsOf(*outputs_[i].feature);
      slot.offset = layout_.slots[i].offset;
    }
  } else {
    slot.type = fitted_.slotType(*feature);
  }
  if (feature != nullptr && feature->vocabulary >= 0) {
    for (const FittedColumn& column : feature->columns) output.keys.emplace_back(column);
  }
  if (!slot.hasFixedWidth()) {
    slot.column = static_cast<int>(layout_.columnWidths.size());
    layout_.columnWidths.push_back(SampleLayout::kVaries);
  } else if (!output.isRepeat) {
    slot.offset = layout_.columnWidths[0];
    layout_.columnWidths[0] += slot.unit();
  }
  layout_.slots.push_back(std::move(slot));
}

void RowEncoder::encode(const SelectedBlock& block, EncodedRows& rows) const {
  rows.sources.resize(layout_.columnWidths[0]);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    if (output.isRepeat || layout_.slots[i].column != 0) continue;
    WordSource* sources = &rows.sources[layout_.slots[i].offset];
    if (output.kind == Kind::kFeature) {
      readFeature(output, block, sources, rows.keys);
    } else if (output.kind == Kind::kTime) {
      readTime(block, sources, rows.times);
    } else {
      readKey(output, block, *sources);
    }
  }
  interleave(block, rows);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (layout_.slots[i].column == 0) continue;
    const Output& output = outputs_[i];
    output.entries ? appendEntries(output, block, rows)
                   : appendTokens(*output.feature, block, rows);
  }
}

void RowEncoder::readFeature(const Output& output, const LoadedBlock& block, WordSource* sources,
                             CellList& room) const {
  const Feature& feature = *output.feature;
  if (feature.columns.empty()) *sources = {nullptr, {0}};
  for (size_t i = 0; i < feature.columns.size(); ++i) {
    const FittedColumn& column = feature.columns[i];
    const auto& [cells, codes] = block.column(column.name);
    std::vector<Word>& words = sources[i].words;
    sources[i].codes = codes.data();
    words.resize(cells.size());
    if (feature.vocabulary >= 0) {
      fitted_.vocabularies[feature.vocabulary].findIds(column.part, output.keys[i].of(block, room),
                                                       words);
      if (feature.type != kClassLabel) continue;
      const size_t strange = std::ranges::find(words, -1) - words.begin();
      if (strange == words.size()) continue;
      throw block.fault(column.name, strange, "is not among the classes of the training data");
    }
    const bool isId = fitted_.slotType(feature).kind == SlotKind::kIndex;
    for (size_t code = 0; code < cells.size(); ++code) {
      if (feature.needsItsCell()) {
        const double label = readLabel(feature, block, cells, code);
        words[code] = isId ? static_cast<Word>(label) : asWord(label);
      } else {
        words[code] = encodeNumber(feature, column, block, cells, code);
      }
    }
  }
}

void RowEncoder::readKey(const Output& output, const LoadedBlock& block, WordSource& source) const {
  const SideTable* side =
      output.kind == Kind::kSideRow ? &fitted_.sideTables[output.table] : nullptr;
  const Entity entity = output.kind == Kind::kUser ? Entity::kUser : Entity::kItem;
  const std::string& name = side != nullptr ? side->joinColumn : fitted_.column(entity);
  if (output.kind == Kind::kItem && !output.isRequired && !block.file->find(name)) {
    source = {nullptr, {-1}};
    return;
  }
  const auto& [cells, codes] = block.column(name);
  source.codes = codes.data();
  source.words.resize(cells.size());
  if (side == nullptr)
    return fitted_.interactions.of(entity).keys.findNumbers(cells, -1, source.words);
  side->keys.findNumbers(cells, side->keys.size(), source.words);
  const size_t absent = std::ranges::find(source.words, side->keys.size()) - source.words.begin();
  if (output.isRequired && absent < cells.size()) {
    throw block.fault(name, absent,
                      fmt::format("has no row in side table {}, which holds a label or weight",
                                  shown(side->name)));
  }
}

void RowEncoder::readTime(const LoadedBlock& block, WordSource* sources,
                          std::vector<double>& times) const {
  const std::string& name = fitted_.timeColumn;
  const bool hasTimes = !name.empty() && block.file->find(name);
  hasTimes ? readTimes(block, name, true, times) : times.assign(1, INFINITY);
  requireSameUnit(block, fitted_, times);
  for (size_t half = 0; half < 2; ++half) {
    sources[half].codes = hasTimes ? block.column(name).codes.data() : nullptr;
    sources[half].words.clear();
    for (const double time : times) {
      sources[half].words.push_back(std::bit_cast<std::array<Word, 2>>(time)[half]);
    }
  }
}

// A tile of rows at a time, which stays in the nearest cache while its columns are filled.
void RowEncoder::interleave(const SelectedBlock& block, EncodedRows& rows) {
  constexpr size_t kTileWords = 4096;
  const size_t width = rows.sources.size();
  const size_t tile = std::max<size_t>(kTileWords / (width + 1), 32);
  rows.words.resize(block.chosen.size() * width);
  for (size_t first = 0; first < block.chosen.size(); first += tile) {
    const Rows16 chosen =
        Rows16(block.chosen).subspan(first, std::min(tile, block.chosen.size() - first));
    for (size_t offset = 0; offset < width; ++offset) {
      const uint16_t* codes = rows.sources[offset].codes;
      const Word* words = rows.sources[offset].words.data();
      Word* out = &rows.words[first * width + offset];
      if (codes == nullptr) {
        for (size_t i = 0; i < chosen.size(); ++i) out[i * width] = words[0];
        continue;
      }
#pragma GCC unroll 4
      for (size_t i = 0; i < chosen.size(); ++i) out[i * width] = words[codes[chosen[i]]];
    }
  }
}

void RowEncoder::appendTokens(const Feature& feature, const SelectedBlock& block,
                              EncodedRows& rows) const {
  const BlockColumn& column = block.column(feature.columns[0].name);
  rows.tokens.split(column.distinct, feature);
  rows.ids.resize(rows.tokens.keys.size());
  fitted_.vocabularies[feature.vocabulary].findIds(feature.columns[0].part, rows.tokens.keys.view(),
                                                   rows.ids);
  const auto idsOf = [&](RowNumber row) {
    const uint32_t* start = &rows.tokens.starts[column.codes[row]];
    return std::span(rows.ids).subspan(start[0], start[1] - start[0]);
  };
  for (const RowNumber row : block.chosen) {
    rows.words.push_back(static_cast<Word>(idsOf(row).size_bytes()));
  }
  for (const RowNumber row : block.chosen) {
    rows.words.insert(rows.words.end(), idsOf(row).begin(), idsOf(row).end());
  }
}

void RowEncoder::appendEntries(const Output& output, const SelectedBlock& block,
                               EncodedRows& rows) const {
  const Feature& feature = *output.feature;
  const auto& entries = block.entries;
  const Vocabulary& vocabulary = fitted_.vocabularies[feature.vocabulary];
  output.entries->findIds(vocabulary, block, rows.groups);
  const auto valueOf = [&](uint32_t entry, int32_t id) {
    const float value = entries.values[entry];
    if (!feature.isStandardized) return value;
    const int32_t part = feature.columns[output.entries->columnOf(block, entry)].part;
    if (id == vocabulary.parts[part].unknown) return std::clamp(value, -1.0F, 1.0F);
    return id < std::ssize(feature.divisors) ? value / feature.divisors[id] : value;
  };

  std::vector<Word>& words = rows.words;
  size_t lengthPlace = words.size();
  words.resize(words.size() + block.chosen.size());
  for (const RowNumber row : block.chosen) {
    auto& own = rows.rowEntries;  // each with its field
    own.clear();
    for (uint32_t entry = entries.starts[row]; entry < entries.starts[row + 1]; ++entry) {
      const int32_t field = entries.fields.empty()
                                ? std::min(static_cast<int32_t>(own.size()), feature.fieldCount - 1)
                                : output.entries->columnOf(block, entry);
      if (field >= 0) own.emplace_back(field, entry);
    }
    if (!std::ranges::is_sorted(own)) std::ranges::sort(own);
    const size_t first = words.size();
    auto next = own.begin();
    const bool isByField = feature.form == Form::kSequence;
    for (int32_t field = isByField ? 0 : feature.fieldCount - 1; field < feature.fieldCount;
         ++field) {
      const auto end = std::find_if(next, own.end(), [&](auto& one) { return one.first > field; });
      if (isByField) words.push_back(static_cast<Word>(end - next));
      for (; next != end; ++next) {
        words.push_back(rows.groups.ids[next->second]);
        words.push_back(std::bit_cast<Word>(valueOf(next->second, words.back())));
      }
    }
    words[lengthPlace++] = static_cast<Word>((words.size() - first) * sizeof(Word));
  }
}

void shapeIds(const Feature& feature, int32_t samples, BatchSlot& slot) {
  if (slot.ids.size() > INT32_MAX) {
    throw math::Error("a batch has {} ids of {}; lower batch_size", slot.ids.size(),
                      shown(feature.name));
  }
  if (feature.type == kFields) {
    slot.starts.resize(samples + 1);
    const auto fields = static_cast<int32_t>(feature.columns.size());
    for (int32_t sample = 0; sample <= samples; ++sample) slot.starts[sample] = sample * fields;
  }
  slot.rows = feature.form == Form::kSequence ? slot.starts.back() : samples;
  if (feature.form == Form::kSequence) return;
  slot.entryStarts.swap(slot.starts);
  slot.starts.clear();
  for (int32_t sample = 0; sample < samples && feature.form != Form::kSum; ++sample) {
    const int32_t count = slot.entryStarts[sample + 1] - slot.entryStarts[sample];
    const auto size = static_cast<float>(count);
    slot.values.insert(slot.values.end(), count,
                       1 / (feature.form == Form::kMean ? size : std::sqrt(size)));
  }
}

}  // namespace gserver
