#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "math/catalogue.h"
#include "trainer/serving/trained_model.h"

namespace trainer {

// Which of a user's items are left out of the ranking.
enum class Seen { kNone, kInTraining, kInTrainingOrHeldOut };

// Ascending. The user -1 is an unknown one.
std::span<const int32_t> itemsLeftOut(const gserver::FeatureSet& features, int32_t user, Seen seen);

// Ranks all items for users, with the parameters as they are when it is made. Any lane of the same
// machine may use it.
class Ranker {
 public:
  // A Match's candidate is an item's number.
  using Lists = math::Catalogue::Lists;

  using Work = std::function<void(TrainedModel& lane, size_t piece)>;
  // `inLanes` does the work for each piece, in any order and on any threads.
  explicit Ranker(const std::function<void(size_t pieces, const Work&)>& inLanes);

  // How many users one call of `rank` should take.
  size_t usersAtOnce(int k) const;
  // Each user's best items. If the model has vectors, scores are their dot products.
  Lists rank(TrainedModel& model, std::span<const int32_t> users, int k, Seen leftOut) const;
  // Makes the scores the model's predictions.
  void predictScores(TrainedModel& model, std::span<const int32_t> users, Lists& lists) const;

 private:
  void chooseItems(const TrainedModel& model);
  void addVectors(TrainedModel& model, size_t piece);
  Lists rankByVectors(TrainedModel& model, std::span<const int32_t> users, int k,
                      Seen leftOut) const;
  Lists rankByPredictions(TrainedModel& model, std::span<const int32_t> users, int k,
                          Seen leftOut) const;
  void scoreByNetwork(TrainedModel& model, std::span<const int32_t> users, Lists& lists) const;

  std::string prediction_;
  size_t threads_ = 1;
  std::vector<int32_t> items_;    // the candidates
  std::vector<int32_t> placeOf_;  // each item's place among them, or -1
  int64_t width_ = 0;
  std::unique_ptr<math::Catalogue> search_;  // null if the model has no vectors
};

}  // namespace trainer
