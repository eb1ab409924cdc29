#include <glog/logging.h>

#include <numeric>

#include "math/error.h"
#include "trainer/serving/commands.h"
#include "trainer/serving/ranker.h"

namespace trainer {
namespace {

using gserver::Entity;

std::vector<int32_t> chooseUsers(const gserver::FeatureSet& features, const ServingFlags& flags) {
  std::vector<int32_t> users;
  if (!flags.users) {
    users.resize(features.count(Entity::kUser));
    std::iota(users.begin(), users.end(), 0);
    return users;
  }
  for (const std::string& key : *flags.users)
    users.push_back(features.numberOf(Entity::kUser, key));
  if (const auto first = std::ranges::find(users, -1); first != users.end()) {
    LOG(WARNING) << fmt::format(
        "The model does not know {} of the {} users, such as \"{}\"; they get a new user's items",
        std::ranges::count(users, -1), users.size(), (*flags.users)[first - users.begin()]);
  }
  return users;
}

}  // namespace

void writeRecommendations(const TrainedModel& model, const ServingFlags& flags, CsvWriter& csv) {
  const gserver::FeatureSet& features = model.features;
  Ranker ranker(model, flags.topK, flags.includeSeen ? Seen::kNone : Seen::kInTrainingOrHeldOut);
  const std::vector<int32_t> users = chooseUsers(features, flags);
  csv.text(features.column(Entity::kUser));
  csv.text(features.column(Entity::kItem));
  csv.text("rank");
  csv.text("score");
  csv.endRow();
  size_t next = 0;
  ranker.rank(users, [&](std::span<const int32_t> some, Ranker::Lists& lists) {
    ranker.predictScores(some, lists);
    for (const auto& list : lists) {
      const std::string_view user = flags.users ? std::string_view((*flags.users)[next])
                                                : features.keyOf(Entity::kUser, users[next]);
      ++next;
      int64_t rank = 0;
      for (const auto& [item, score] : list) {
        csv.text(user);
        csv.text(features.keyOf(Entity::kItem, item));
        csv.number(++rank);
        csv.number(score);
        csv.endRow();
      }
    }
  });
}

}  // namespace trainer
