#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gserver/parameters/parameter.h"
#include "math/kernels/kernels.h"

namespace paddle {
class OptimizationConfig;
class ParameterConfig;
class ModelConfig;
}  // namespace paddle

namespace gserver {

// Arrays of the parameter's own shape.
enum class State : uint8_t {
  kVelocity,
  kFirst,   // the method's first running statistic
  kSecond,  // and its second
  kScale,   // the latest adaptive scale, which separate decay uses
  kMask,    // of pruning
  kAverageSum,
  kAverageExcess,
  kEarlierAverageSum,
};
inline constexpr int kStateCount = 8;
const char* stateName(State state);

// How one parameter is updated: the global settings and its own, resolved.
struct UpdateRule {
  math::KernelId kernel = math::kernels::momentumStep.id;
  bool touchedRowsOnly = false;
  bool catchesUp = false;    // the step needs to know how long a row has been absent
  bool scalesByRow = false;  // its statistic is one number for each row, and not among `states`
  float rateFactor = 1;
  float laterFactor = 1;
  float momentum = 0;
  float stepL2 = 0;
  float clip = 0;
  float rho = 0;
  float rho2 = 0;
  float epsilon = 0;

  // Decay that is applied apart from the step, every `decayPeriod` batches.
  float shrinkL1 = 0;
  float shrinkL2 = 0;
  int decayPeriod = 1;
  bool shrinks() const { return shrinkL1 > 0 || shrinkL2 > 0; }

  std::optional<float> prunedShare;
  bool averages = false;
  std::vector<State> states;

  // These make each row record when it last shrank, and when it last counted towards an average.
  bool shrinksLate() const { return shrinks() && (decayPeriod > 1 || touchedRowsOnly); }
  bool averagesLate() const { return averages && touchedRowsOnly; }
  // What the updater keeps for each row of a table, beside `states`.
  int wordsForEachRow() const;

  bool correctsBias() const;
};

// Each throws an Error that names a bad setting.
void checkOptimization(const paddle::OptimizationConfig& settings);
UpdateRule resolveUpdateRule(const paddle::OptimizationConfig& settings,
                             const paddle::ModelConfig& model,
                             const paddle::ParameterConfig& config, const Parameter& parameter);

// The factor on the learning rate by which a rule that `correctsBias` does so at a step.
double biasCorrection(const paddle::OptimizationConfig& settings, const UpdateRule& rule,
                      int64_t step);

}  // namespace gserver
