#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gserver/metrics.h"
#include "proto/UseConfig.pb.h"
#include "trainer/checkpoint/manifest.h"

namespace trainer {

// Follows the validations of a run: which model is the best, and when to give up on a better one.
class Selection {
 public:
  using Score = Manifest::Score;

  // `period` is --validation_period. Throws if the config is unsound.
  Selection(const paddle::SelectionConfig& config, std::optional<int> period);

  const std::string& metric() const { return config_.metric(); }
  const std::optional<Score>& best() const { return best_; }
  bool isOver() const;

  // Whether to validate after this batch, before its pass has ended.
  bool isDue(int64_t batch, int64_t batchSize) const;
  void noteWholePass(int64_t batches) { state_.batchesInPass = batches; }
  // Throws if the summary lacks the metric.
  Score score(const gserver::Summary& validation, Moment moment) const;
  bool beatsBest(const Score& score) const;
  void noteBest(const Score& score);
  void noteMiss(Moment moment);

  const Manifest::Selection& state() const { return state_; }
  void restore(const Manifest::Selection& state) { state_ = state; }

 private:
  paddle::SelectionConfig config_;
  bool maximizes_;
  std::optional<int> period_;
  std::optional<Score> best_;
  Manifest::Selection state_;
};

// Whether the run had stopped early when it saved this checkpoint.
bool hasGivenUp(const Manifest& checkpoint, const paddle::SelectionConfig& config);

}  // namespace trainer
