#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "math/best_matches.h"
#include "trainer/serving/trained_model.h"

namespace trainer {

// Which of a user's items are left out of the ranking.
enum class Seen { kNone, kInTraining, kInTrainingOrHeldOut };

// Ranks all items for users, with the parameters as they are when it is made.
class Ranker {
 public:
  // A Match's candidate is an item's number.
  using Lists = std::vector<std::vector<math::Match>>;

  Ranker(const TrainedModel& model, int k, Seen leftOut);

  // Hands `sink` the best items of some users at a time, in order. The user -1 is an unknown one.
  // If the model has vectors, scores are their dot products.
  void rank(std::span<const int32_t> users,
            const std::function<void(std::span<const int32_t> users, Lists&)>& sink);
  // Makes the scores the model's predictions.
  void predictScores(std::span<const int32_t> users, Lists& lists) const;
  // Ascending.
  std::span<const int32_t> leftOut(int32_t user) const;

 private:
  Lists rankByVectors(std::span<const int32_t> users);
  Lists rankByPredictions(std::span<const int32_t> users) const;
  void scoreByNetwork(std::span<const int32_t> users, Lists& lists) const;

  const TrainedModel& model_;
  int k_;
  Seen leftOut_;
  std::vector<int32_t> items_;    // the candidates
  std::vector<int32_t> placeOf_;  // each item's place among them, or -1
  int64_t width_ = 0;
  std::unique_ptr<math::BestMatches> search_;  // null if the model has no vectors
};

}  // namespace trainer
