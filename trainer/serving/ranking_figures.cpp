#include "trainer/serving/ranking_figures.h"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "math/error.h"
#include "trainer/serving/ranker.h"

namespace trainer {
namespace {

// Ascending and distinct. Items that the model does not know are negative.
using Wanted = std::vector<int32_t>;

std::map<int32_t, Wanted> wantedByUser(std::span<const gserver::UserItem> pairs,
                                       const gserver::FeatureSet& features, Seen leftOut) {
  std::map<int32_t, Wanted> all;
  for (const auto& [user, item] : pairs) {
    if (user >= 0 && !std::ranges::binary_search(itemsLeftOut(features, user, leftOut), item)) {
      all[user].push_back(item);
    }
  }
  for (auto& [user, wanted] : all) {
    std::ranges::sort(wanted);
    wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());
  }
  return all;
}

struct Sums {
  int depth;
  double recall = 0;
  double ndcg = 0;

  void add(std::span<const math::Match> ranking, const Wanted& wanted) {
    const auto discount = [](int64_t place) { return 1 / std::log2(place + 2); };
    double hits = 0, gain = 0, idealGain = 0;
    for (int64_t place = 0; place < std::min<int64_t>(depth, std::ssize(ranking)); ++place) {
      if (!std::ranges::binary_search(wanted, ranking[place].candidate)) continue;
      ++hits;
      gain += discount(place);
    }
    for (int64_t place = 0; place < std::min<int64_t>(depth, std::ssize(wanted)); ++place) {
      idealGain += discount(place);
    }
    recall += hits / static_cast<double>(std::ssize(wanted));
    ndcg += gain / idealGain;
  }
};

}  // namespace

std::string rankingFigures(TrainedModel model, const gserver::TableData& data,
                           gserver::DataPart part) {
  const auto& depths = model.serving().ranking_depths();
  if (depths.empty()) return "";
  const auto [shallowest, deepest] = std::ranges::minmax(depths);
  if (shallowest < 1) throw math::Error("ranking_depths must be 1 or more, not {}", shallowest);
  const Ranker ranker([&](size_t pieces, const Ranker::Work& work) {
    for (size_t piece = 0; piece < pieces; ++piece) work(model, piece);
  });
  const Seen leftOut =
      part == gserver::DataPart::kTest ? Seen::kInTrainingOrHeldOut : Seen::kInTraining;
  const auto wanted = wantedByUser(data.pairs(part), model.features(), leftOut);
  LOG_IF(WARNING, wanted.empty())
      << "Recall and NDCG are 0: no known user has a new item in this data";
  std::vector<int32_t> users;
  for (const auto& [user, items] : wanted) users.push_back(user);
  std::vector<Sums> sums;
  for (const int depth : depths) sums.push_back({depth});
  const size_t step = ranker.usersAtOnce(deepest);
  for (size_t first = 0; first < users.size(); first += step) {
    const auto some = std::span(users).subspan(first, std::min(step, users.size() - first));
    const Ranker::Lists lists = ranker.rank(model, some, deepest, leftOut);
    for (size_t i = 0; i < some.size(); ++i) {
      for (Sums& sum : sums) sum.add(lists[i], wanted.at(some[i]));
    }
  }
  std::string text;
  const auto count = static_cast<double>(std::max<size_t>(users.size(), 1));
  for (const auto& [depth, recall, ndcg] : sums) {
    text += fmt::format("recall@{0}={1:g} ndcg@{0}={2:g} ", depth, recall / count, ndcg / count);
  }
  return text;
}

}  // namespace trainer
