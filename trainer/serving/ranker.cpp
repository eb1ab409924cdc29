#include "trainer/serving/ranker.h"

#include <algorithm>
#include <cmath>

#include "math/error.h"

namespace trainer {
namespace {

using gserver::Entity;

constexpr size_t kMostPairsAtOnce = size_t{1} << 20;

void requireFinite(const TrainedModel::Rows& rows, const std::string& layer) {
  if (!std::ranges::all_of(rows.values, [](float value) { return std::isfinite(value); })) {
    throw math::Error("layer \"{}\" gives values that are not finite, so nothing can be ranked",
                      layer);
  }
}

}  // namespace

Ranker::Ranker(const TrainedModel& model, int k, Seen leftOut) : model_(model), leftOut_(leftOut) {
  if (model.features.column(Entity::kUser).empty() ||
      model.features.column(Entity::kItem).empty()) {
    throw math::Error(
        "ranking needs a model that knows its users and items; train it with user= and item=");
  }
  items_ = model.described(Entity::kItem);
  if (items_.empty()) throw math::Error("the model knows no items");
  k_ = static_cast<int>(std::min<size_t>(k, items_.size()));
  placeOf_.assign(model.features.count(Entity::kItem), -1);
  for (int32_t place = 0; place < std::ssize(items_); ++place) placeOf_[items_[place]] = place;
  if (!model.serving.has_item_vector()) return;
  const auto vectors = model.rowsOf(model.serving.item_vector(), Entity::kItem, items_);
  requireFinite(vectors, model.serving.item_vector());
  width_ = vectors.width;
  search_ = std::make_unique<math::BestMatches>(model.device, model.read.pool.shares(),
                                                vectors.values, width_, k_);
}

std::span<const int32_t> Ranker::leftOut(int32_t user) const {
  if (user < 0 || leftOut_ == Seen::kNone) return {};
  return model_.features.seenItems(user, leftOut_ == Seen::kInTrainingOrHeldOut);
}

void Ranker::rank(std::span<const int32_t> users,
                  const std::function<void(std::span<const int32_t>, Lists&)>& sink) {
  constexpr size_t kLeastCostOfUser = 32;  // its vector takes room too
  const size_t block = search_ ? search_->blockRows() : 1;
  const size_t pairsOfUser = search_ ? std::max<size_t>(k_, kLeastCostOfUser) : items_.size();
  const size_t step = std::max<size_t>(kMostPairsAtOnce / pairsOfUser / block, 1) * block;
  for (size_t first = 0; first < users.size(); first += step) {
    const auto some = users.subspan(first, std::min(step, users.size() - first));
    Lists lists = search_ ? rankByVectors(some) : rankByPredictions(some);
    sink(some, lists);
  }
}

Ranker::Lists Ranker::rankByVectors(std::span<const int32_t> users) {
  const auto vectors = model_.rowsOf(model_.serving.user_vector(), Entity::kUser, users);
  requireFinite(vectors, model_.serving.user_vector());
  if (vectors.width != width_) {
    throw math::Error("a user's vector has {} values, but an item's has {}", vectors.width, width_);
  }
  Lists lists(users.size());
  std::vector<int32_t> barred;
  search_->search(
      vectors.values,
      [&](int64_t user) {
        barred.clear();
        for (const int32_t item : leftOut(users[user])) {
          if (placeOf_[item] >= 0) barred.push_back(placeOf_[item]);
        }
        return std::span<const int32_t>(barred);
      },
      [&](int64_t user, std::span<const math::Match> best) {
        lists[user].reserve(best.size());
        for (const auto& [place, score] : best) lists[user].push_back({items_[place], score});
      });
  return lists;
}

Ranker::Lists Ranker::rankByPredictions(std::span<const int32_t> users) const {
  Lists lists(users.size());
  for (size_t i = 0; i < users.size(); ++i) {
    const auto seen = leftOut(users[i]);
    for (const int32_t item : items_) {
      if (!std::ranges::binary_search(seen, item)) lists[i].push_back({item, 0});
    }
  }
  scoreByNetwork(users, lists);
  for (auto& list : lists) {
    const auto end = list.begin() + std::min<int64_t>(k_, std::ssize(list));
    std::ranges::partial_sort(list, end, math::isBetter);
    list.erase(end, list.end());
  }
  return lists;
}

void Ranker::predictScores(std::span<const int32_t> users, Lists& lists) const {
  if (!search_) return;
  scoreByNetwork(users, lists);
  // Rounding may have swapped neighbours.
  for (auto& list : lists) std::ranges::stable_sort(list, std::greater(), &math::Match::score);
}

// Of several columns the last counts, which for two classes is the positive one.
void Ranker::scoreByNetwork(std::span<const int32_t> users, Lists& lists) const {
  std::vector<gserver::UserItem> pairs;
  for (size_t i = 0; i < users.size(); ++i) {
    for (const math::Match& match : lists[i]) pairs.push_back({users[i], match.candidate});
  }
  if (pairs.empty()) return;
  const std::string layer = model_.predictionLayers().front();
  const auto rows = model_.rowsOf(layer, pairs);
  requireFinite(rows, layer);
  int64_t end = 0;
  for (auto& list : lists) {
    for (math::Match& match : list) match.score = rows.values[(end += rows.width) - 1];
  }
}

}  // namespace trainer
