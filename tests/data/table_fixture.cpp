#include "tests/data/table_fixture.h"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>

#include "gserver/features/table_provider.h"
#include "proto/TrainerConfig.pb.h"

namespace gserver {
namespace {

std::string showRow(const BatchSlot& slot, const SlotType& type, const Texts& keys, int32_t row) {
  const auto idAt = [&](int32_t i) {
    EXPECT_LT(slot.ids.at(i), type.dim);
    return keys.empty() ? std::to_string(slot.ids[i]) : keys.at(slot.ids[i]);
  };
  if (type.kind == SlotKind::kIndex) return idAt(row);
  Texts parts;
  if (type.kind == SlotKind::kDense) {
    for (int64_t i = 0; i < type.dim; ++i) {
      parts.push_back(fmt::format("{:.4g}", slot.values.at(row * type.dim + i)));
    }
  } else {
    for (int32_t i = slot.entryStarts.at(row); i < slot.entryStarts.at(row + 1); ++i) {
      parts.push_back(idAt(i));
      if (type.kind == SlotKind::kSparseFloat)
        parts.back() += fmt::format(":{:.3g}", slot.values[i]);
    }
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string showSample(const BatchSlot& slot, const SlotType& type, const Texts& keys, int32_t i) {
  if (type.level == SequenceLevel::kPlain) return showRow(slot, type, keys, i);
  EXPECT_EQ(slot.starts.back(), slot.rows);
  Texts steps;
  for (int32_t row = slot.starts.at(i); row < slot.starts.at(i + 1); ++row) {
    steps.push_back(showRow(slot, type, keys, row));
  }
  return fmt::format("{}", fmt::join(steps, " / "));
}

}  // namespace

Tables::Tables() { setenv("XDG_CACHE_HOME", std::filesystem::absolute("cache").c_str(), 1); }

std::unique_ptr<TableData> Tables::load(const std::string& tables, const std::string& rest,
                                        math::ThreadPool* pool) {
  paddle::TrainerConfig config;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowPartialMessage(true);
  EXPECT_TRUE(parser.ParseFromString("tables {" + tables + "}" + rest, &config));
  return std::make_unique<TableData>(config, pool == nullptr ? options_ : TableOptions{{*pool}});
}

Texts Tables::show(DataProvider& provider, const FeatureSet& features, const Texts& slots,
                   int64_t batchSize, uint64_t seed) {
  std::vector<Texts> keys;
  for (const std::string& slot : slots) keys.push_back(features.keys(slot));
  Texts samples;
  for (const Batch& batch : drawPass(provider, batchSize, seed)) {
    for (int32_t sample = 0; sample < batch.samples; ++sample) {
      Texts parts;
      for (size_t i = 0; i < slots.size(); ++i) {
        parts.push_back(showSample(batch.slots[i], provider.slotTypes()[i], keys[i], sample));
      }
      samples.push_back(fmt::format("{}", fmt::join(parts, " ; ")));
    }
  }
  return samples;
}

Texts Tables::show(const TableData& data, DataPart part, const Texts& slots) {
  return show(*data.open(part, slots), data.features(), slots);
}

Texts Tables::showInput(const std::string& file, const FeatureSet& features, const Texts& slots) {
  TableProvider rows(features.fitted(),
                     RowSelection::allOf(features.parse({file}, slots, options_.read)), slots,
                     pool_, {.poolBytes = 1 << 20});
  return show(rows, features, slots);
}

}  // namespace gserver
