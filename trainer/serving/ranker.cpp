#include "trainer/serving/ranker.h"

#include <algorithm>
#include <cmath>

#include "math/error.h"

namespace trainer {
namespace {

using gserver::Entity;

constexpr size_t kMostPairsAtOnce = size_t{1} << 17;
constexpr size_t kItemsOfThread = 2048;  // their vectors stay in the cache

void requireFinite(const Output& rows, const std::string& layer) {
  if (!std::ranges::all_of(rows.values, [](float value) { return std::isfinite(value); })) {
    throw math::Error("layer \"{}\" gives values that are not finite, so nothing can be ranked",
                      layer);
  }
}

}  // namespace

std::span<const int32_t> itemsLeftOut(const gserver::FeatureSet& features, int32_t user,
                                      Seen seen) {
  if (seen == Seen::kNone) return {};
  return features.seenItems(user, seen == Seen::kInTrainingOrHeldOut);
}

Ranker::Ranker(const std::function<void(size_t pieces, const Work&)>& inLanes) {
  // The first vectors tell how wide all are.
  inLanes(1, [&](TrainedModel& lane, size_t piece) {
    prediction_ = predictionLayers(lane.machine().model(), lane.serving()).front();
    threads_ = lane.pool().shares();
    chooseItems(lane);
    if (lane.serving().has_item_vector()) addVectors(lane, piece);
  });
  if (!search_) return;
  inLanes((items_.size() - 1) / (kItemsOfThread * threads_),
          [&](TrainedModel& lane, size_t piece) { addVectors(lane, piece + 1); });
}

void Ranker::chooseItems(const TrainedModel& model) {
  const gserver::FeatureSet& features = model.features();
  if (features.column(Entity::kUser).empty() || features.column(Entity::kItem).empty()) {
    throw math::Error(
        "ranking needs a model that knows its users and items; train it with user= and item=");
  }
  items_ = features.described(Entity::kItem);
  if (items_.empty()) throw math::Error("the model knows no items");
  placeOf_.assign(features.count(Entity::kItem), -1);
  for (int32_t place = 0; place < std::ssize(items_); ++place) placeOf_[items_[place]] = place;
}

void Ranker::addVectors(TrainedModel& model, size_t piece) {
  const size_t each = kItemsOfThread * threads_, first = piece * each;
  const auto items = std::span(items_).subspan(first, std::min(each, items_.size() - first));
  const Output vectors = model.rowsOf(model.serving().item_vector(), Entity::kItem, items);
  requireFinite(vectors, model.serving().item_vector());
  if (piece == 0) {
    width_ = vectors.width;
    search_ = math::Catalogue::on(model.device(), items_.size(), width_);
  }
  if (vectors.width != width_) {
    throw math::Error("the items' vectors have {} values and then {}", width_, vectors.width);
  }
  search_->set(first, vectors.values);
}

size_t Ranker::usersAtOnce(int k) const {
  const size_t pairsOfUser = search_ ? std::min<size_t>(k, items_.size()) : items_.size();
  return std::clamp<size_t>(kMostPairsAtOnce * threads_ / pairsOfUser, 1,
                            search_ ? search_->blockRows(threads_) : SIZE_MAX);
}

Ranker::Lists Ranker::rank(TrainedModel& model, std::span<const int32_t> users, int k,
                           Seen leftOut) const {
  return search_ ? rankByVectors(model, users, k, leftOut)
                 : rankByPredictions(model, users, k, leftOut);
}

Ranker::Lists Ranker::rankByVectors(TrainedModel& model, std::span<const int32_t> users, int k,
                                    Seen leftOut) const {
  const Output vectors = model.rowsOf(model.serving().user_vector(), Entity::kUser, users);
  requireFinite(vectors, model.serving().user_vector());
  if (vectors.width != width_) {
    throw math::Error("a user's vector has {} values, but an item's has {}", vectors.width, width_);
  }
  std::vector<std::vector<int32_t>> barred(users.size());
  for (size_t i = 0; i < users.size(); ++i) {
    const auto seen = itemsLeftOut(model.features(), users[i], leftOut);
    barred[i].reserve(seen.size());
    for (const int32_t item : seen) {
      if (placeOf_[item] >= 0) barred[i].push_back(placeOf_[item]);
    }
  }
  Lists lists = search_->search(vectors.values, barred, k, model.pool());
  for (auto& list : lists) {
    for (math::Match& match : list) match.candidate = items_[match.candidate];
  }
  return lists;
}

Ranker::Lists Ranker::rankByPredictions(TrainedModel& model, std::span<const int32_t> users, int k,
                                        Seen leftOut) const {
  Lists lists(users.size());
  for (size_t i = 0; i < users.size(); ++i) {
    const auto seen = itemsLeftOut(model.features(), users[i], leftOut);
    for (const int32_t item : items_) {
      if (!std::ranges::binary_search(seen, item)) lists[i].push_back({item, 0});
    }
  }
  scoreByNetwork(model, users, lists);
  for (auto& list : lists) {
    const auto end = list.begin() + std::min<int64_t>(k, std::ssize(list));
    std::ranges::partial_sort(list, end, math::isBetter);
    list = std::vector(list.begin(), end);
  }
  return lists;
}

void Ranker::predictScores(TrainedModel& model, std::span<const int32_t> users,
                           Lists& lists) const {
  if (!search_) return;
  scoreByNetwork(model, users, lists);
  // Rounding may have swapped neighbours.
  for (auto& list : lists) {
    if (std::ranges::is_sorted(list, std::greater(), &math::Match::score)) continue;
    std::ranges::stable_sort(list, std::greater(), &math::Match::score);
  }
}

// Of several columns the last counts, which for two classes is the positive one.
void Ranker::scoreByNetwork(TrainedModel& model, std::span<const int32_t> users,
                            Lists& lists) const {
  std::vector<gserver::UserItem> pairs;
  for (size_t i = 0; i < users.size(); ++i) {
    for (const math::Match& match : lists[i]) pairs.push_back({users[i], match.candidate});
  }
  const Output rows = model.rowsOf(prediction_, pairs);
  requireFinite(rows, prediction_);
  int64_t end = 0;
  for (auto& list : lists) {
    for (math::Match& match : list) match.score = rows.values[(end += rows.width) - 1];
  }
}

}  // namespace trainer
