#include "gserver/features/sample_maker.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gserver/random.h"

namespace gserver {
namespace {

using enum FeatureType;
using Kind = Encoded::Kind;

void clear(BatchSlot& slot) {
  slot.values.clear();
  for (auto* part : {&slot.ids, &slot.entryStarts, &slot.starts}) part->clear();
}

}  // namespace

void gatherAfresh(const SampleTable& table, std::span<const SampleNumber> samples, Batch& batch) {
  const size_t slots = table.layout().slots.size();
  batch.weight = batch.samples = static_cast<int32_t>(samples.size());
  if (batch.slots.size() < slots) batch.slots.resize(slots);
  for (size_t i = 0; i < slots; ++i) clear(batch.slots[i]);
  table.gather(samples, batch);
}

SampleMaker::SampleMaker(std::shared_ptr<const FittedFeatures> fitted,
                         const std::vector<std::string>& slots)
    : fitted_(std::move(fitted)) {
  for (const std::string& name : slots) {
    const Feature& feature = fitted_->feature(name);
    features_.push_back(&feature);
    types_.push_back(fitted_->slotType(feature));
    if (feature.isOfInteractions()) {
      item_ = store({.kind = Kind::kItem, .isRequired = feature.type == kItemLogShare});
      sources_.push_back(item_);
    } else if (feature.table == kMainTable) {
      sources_.push_back(store(Encoded::of(feature)));
    } else {
      sources_.push_back(store({Kind::kSideRow, nullptr, feature.table, feature.needsItsCell()}));
    }
    if (feature.type == kItemLogShare) {
      const std::vector<int64_t>& rows = fitted_->interactions.itemRows;
      rowsWithItems_ =
          static_cast<float>(std::max(1.0, std::reduce(rows.begin(), rows.end(), 0.0)));
    }
    if (feature.type != kHistory) continue;
    user_ = store({Kind::kUser});
    if (!fitted_->timeColumn.empty()) time_ = store({Kind::kTime});
  }
  encoder_.emplace(*fitted_, stored_);
}

int SampleMaker::store(Encoded encoded) {
  auto found = std::ranges::find_if(stored_, [&](const Encoded& other) {
    return other.kind != Kind::kFeature && other.kind == encoded.kind &&
           other.table == encoded.table;
  });
  if (found == stored_.end()) found = stored_.insert(found, encoded);
  found->isRequired |= encoded.isRequired;
  return static_cast<int>(found - stored_.begin());
}

std::vector<std::string> SampleMaker::neededColumns() const {
  std::vector<std::string> names;
  for (const auto& [kind, feature, table, isRequired] : stored_) {
    if (kind == Kind::kSideRow) names.push_back(fitted_->sideTables[table].joinColumn);
    if (kind == Kind::kUser) names.push_back(fitted_->userColumn);
    if (kind == Kind::kItem && isRequired) names.push_back(fitted_->itemColumn);
    if (feature == nullptr || feature->isOfEntries) continue;
    for (const FittedColumn& column : feature->columns) names.push_back(column.name);
  }
  return names;
}

std::vector<std::string> SampleMaker::optionalColumns() const {
  std::vector<std::string> names;
  if (item_ >= 0) names.push_back(fitted_->itemColumn);
  if (time_ >= 0) names.push_back(fitted_->timeColumn);
  return names;
}

bool SampleMaker::readsEntries() const {
  return std::ranges::any_of(features_, &Feature::isOfEntries);
}

void SampleMaker::requireWithin(const std::vector<IdLimit>& limits) const {
  for (size_t slot = 0; slot < limits.size(); ++slot) {
    const SlotType& type = types_.at(slot);
    if (type.kind != SlotKind::kIndex || type.dim <= limits[slot].end) continue;
    throw math::Error("feature {} has ids from 0 to {}, but the network takes only 0 to {} from it",
                      shown(features_[slot]->name), type.dim - 1, limits[slot].end - 1);
  }
}

void SampleMaker::fill(const SampleTable& table, std::span<const SampleNumber> samples,
                       std::optional<uint64_t> trainingKey, Batch& batch) const {
  thread_local Batch stored;
  thread_local Batch joined;
  thread_local std::vector<SampleNumber> sideRows;
  gatherAfresh(table, samples, stored);
  stored.firstSample = batch.firstSample;
  batch.samples = stored.samples;
  batch.weight = batch.wholeSamples();
  batch.slots.resize(features_.size());
  for (size_t i = 0; i < features_.size(); ++i) {
    const Feature& feature = *features_[i];
    BatchSlot& slot = batch.slots[i];
    BatchSlot& source = stored.slots[sources_[i]];
    if (feature.isOfInteractions()) {
      clear(slot);
      feature.type == kHistory ? fillHistory(feature, stored, trainingKey, slot)
                               : fillItemShare(stored, slot);
    } else if (feature.table == kMainTable) {
      std::swap(slot, source);
    } else {
      sideRows.assign(source.ids.begin(), source.ids.end());
      gatherAfresh(*feature.sideRows, sideRows, joined);
      std::swap(slot, joined.slots[0]);
    }
    const bool isList =
        feature.type == kFields || feature.type == kCategories || feature.type == kHistory;
    if (isList && !feature.isOfEntries) shapeIds(feature, batch.samples, slot);
    if (trainingKey && feature.unknownRate > 0) hideSomeIds(feature, *trainingKey, batch, slot);
  }
}

// Which ids are hidden depends on how many come before them in the whole batch.
bool SampleMaker::fillsShares() const {
  return std::ranges::none_of(features_, [](const Feature* feature) {
    return feature->unknownRate > 0 && (feature->type == kCategories || feature->isOfEntries);
  });
}

void SampleMaker::fillHistory(const Feature& feature, const Batch& stored,
                              std::optional<uint64_t> trainingKey, BatchSlot& slot) const {
  slot.starts.push_back(0);
  for (int32_t sample = 0; sample < stored.samples; ++sample) {
    Interaction row{stored.slots[user_].ids[sample], stored.slots[item_].ids[sample], INFINITY};
    if (time_ >= 0) std::memcpy(&row.time, &stored.slots[time_].ids[2L * sample], sizeof(row.time));
    const uint64_t turn = trainingKey ? randomBits(*trainingKey, stored.firstSample + sample) : 0;
    fitted_->interactions.appendHistory(row, feature.maxLength, turn, slot.ids);
    slot.starts.push_back(static_cast<int32_t>(slot.ids.size()));
  }
  for (int32_t& id : slot.ids) id = feature.idOfItem[id];
}

void SampleMaker::fillItemShare(const Batch& stored, BatchSlot& slot) const {
  slot.rows = stored.samples;
  for (const int32_t item : stored.slots[item_].ids) {
    const int64_t rows = item < 0 ? 0 : fitted_->interactions.itemRows[item];
    slot.values.push_back(
        std::log(static_cast<float>(std::max<int64_t>(rows, 1)) / rowsWithItems_));
  }
}

// It skips from one hidden id to the next. Forms of the same ids hide the same ones.
void SampleMaker::hideSomeIds(const Feature& feature, uint64_t key, const Batch& batch,
                              BatchSlot& slot) const {
  const auto first = std::ranges::find_if(fitted_->features, [&](const Feature& other) {
    return &other == &feature || other.hasIdsOf(feature);
  });
  uint64_t state = randomBits(~key, first - fitted_->features.begin());
  const std::vector<int32_t> none;
  const auto& unknowns = feature.vocabulary < 0 ? none : fitted_->unknownIds[feature.vocabulary];
  const auto scale = static_cast<float>(1 / std::log1p(-feature.unknownRate));
  const size_t before = slot.ids.size() / std::max(batch.samples, 1) * batch.firstSample;
  const size_t end = before + slot.ids.size();
  for (size_t place = 0;; ++place) {
    const float uniform = static_cast<float>((nextRandomBits(state) >> 40) + 1) * 0x1p-24F;
    const float skipped = std::log(uniform) * scale;
    if (!(skipped < static_cast<float>(end))) return;
    place += static_cast<size_t>(skipped);
    if (place >= end) return;
    if (place < before) continue;
    int32_t& id = slot.ids[place - before];
    id = unknowns.empty() ? 0 : unknowns[id];
  }
}

}  // namespace gserver
