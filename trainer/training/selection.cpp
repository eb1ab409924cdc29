#include "trainer/training/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "math/error.h"
#include "trainer/options.h"

namespace trainer {
namespace {

// A validation of a tenth of the data costs about 3% of a pass.
constexpr int64_t kMostValidationsInPass = 4;
// With fewer between them, the figures would differ mostly by chance.
constexpr int64_t kLeastSamplesBetweenValidations = 500'000;

bool moreIsBetter(const paddle::SelectionConfig& config) {
  if (config.has_maximize()) return config.maximize();
  const auto mentions = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(
        words, [&](const char* word) { return strcasestr(config.metric().c_str(), word); });
  };
  const bool more = mentions({"auc", "recall", "ndcg", "precision", "accuracy", "f1"});
  if (more != mentions({"cost", "loss", "error", "mse", "mae"})) return more;
  throw math::Error("keep_best cannot tell whether more \"{}\" is better; give it `maximize`",
                    config.metric());
}

bool exhausts(const Manifest::Selection& state, const paddle::SelectionConfig& config) {
  return config.patience() > 0 && state.validationsSinceBest >= config.patience();
}

}  // namespace

Selection::Selection(const paddle::SelectionConfig& config, std::optional<int> period)
    : config_(config), maximizes_(moreIsBetter(config)), period_(period) {
  if (config.patience() < 0) {
    throw math::Error("keep_best's patience is {}, but must be 0 or more", config.patience());
  }
  if (!(config.validation_fraction() >= 0 && config.validation_fraction() < 1)) {
    throw math::Error("keep_best's validation_fraction is {}, but must be at least 0 and below 1",
                      config.validation_fraction());
  }
}

bool Selection::isOver() const { return exhausts(state_, config_); }

// The first pass is left whole: no sample has been seen twice, so nothing overfits yet.
bool Selection::isDue(int64_t batch, int64_t batchSize) const {
  if (period_) return trainer::isDue(batch, *period_);
  const int64_t leastBatches = std::max<int64_t>(1, kLeastSamplesBetweenValidations / batchSize);
  const int64_t parts = std::min(state_.batchesInPass / leastBatches, kMostValidationsInPass);
  return parts > 1 && batch % (state_.batchesInPass / parts + 1) == 0;
}

Selection::Score Selection::score(const gserver::Summary& validation, Moment moment) const {
  std::vector<std::string> names;
  for (const auto& [name, value] : validation.figures()) {
    if (name == metric()) return {moment, value, validation.averageCost()};
    names.push_back(name);
  }
  throw math::Error("keep_best's metric is \"{}\", but validation gives only {}", metric(),
                    fmt::join(names, ", "));
}

bool Selection::beatsBest(const Score& score) const {
  if (!best_) return true;
  if (score.figure > best_->figure) return maximizes_;
  if (score.figure < best_->figure) return !maximizes_;
  return score.cost < best_->cost;
}

void Selection::noteBest(const Score& score) {
  best_ = score;
  state_.validationsSinceBest = 0;
}

// A run that resumes from before its best model must be allowed to get there again.
void Selection::noteMiss(Moment moment) {
  state_.validationsSinceBest = moment > best_->moment ? state_.validationsSinceBest + 1 : 0;
}

bool hasGivenUp(const Manifest& checkpoint, const paddle::SelectionConfig& config) {
  if (!checkpoint.selection) return false;
  return checkpoint.run ? checkpoint.selection->givesUp : exhausts(*checkpoint.selection, config);
}

}  // namespace trainer
