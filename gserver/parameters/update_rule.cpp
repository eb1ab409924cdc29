#include "gserver/parameters/update_rule.h"

#include <glog/logging.h>

#include <array>
#include <cmath>
#include <utility>

#include "gserver/config_errors.h"
#include "math/kernels/recommender/kernels.h"
#include "proto/TrainerConfig.pb.h"

namespace gserver {
namespace {

using math::KernelId;
namespace kernels = math::kernels;

struct Method {
  std::string_view name;
  KernelId kernel;
  int statistics;
  bool catchesUp = false;

  bool isAdam() const { return kernel == kernels::adamStep.id || kernel == kernels::adamaxStep.id; }
  bool isFtrl() const { return kernel == kernels::ftrlStep.id; }
};

constexpr std::array kMethods = {
    Method{"momentum", kernels::momentumStep.id, 0},
    Method{"torch_momentum", kernels::momentumStep.id, 0},
    Method{"sparse_momentum", kernels::momentumStep.id, 0},
    Method{"adagrad", kernels::adagradStep.id, 1},
    Method{"decayed_adagrad", kernels::decayedAdagradStep.id, 1, true},
    Method{"rmsprop", kernels::rmspropStep.id, 2, true},
    Method{"adadelta", kernels::adadeltaStep.id, 2},
    Method{"adam", kernels::adamStep.id, 2},
    Method{"adamax", kernels::adamaxStep.id, 2},
    Method{"ftrl", kernels::ftrlStep.id, 2},
    Method{"rowwise_adagrad", kernels::adagradStep.id, 1},  // see resolveStep
};

const Method& methodOf(const paddle::OptimizationConfig& settings) {
  return findByName(kMethods, settings.learning_method(), "learning_method");
}

const Method& methodOf(const paddle::OptimizationConfig& settings,
                       const paddle::ParameterConfig& config) {
  if (!config.has_learning_method()) return methodOf(settings);
  return findByName(kMethods, config.learning_method(), "learning_method");
}

float notNegative(std::string_view name, double value) {
  if (!(value >= 0) || !std::isfinite(static_cast<float>(value))) {
    throw math::Error("{} is {}, but it must be a finite number, 0 or more", name, value);
  }
  return static_cast<float>(value);
}

void requireFraction(std::string_view name, double value, bool mayBeOne) {
  if (!(value >= 0 && (value < 1 || (mayBeOne && value == 1)))) {
    throw math::Error("{} is {}, but it must be from 0 to {}1", name, value,
                      mayBeOne ? "" : "below ");
  }
}

void resolveStep(UpdateRule& rule, const paddle::OptimizationConfig& settings,
                 const paddle::ParameterConfig& config) {
  const Method& method = methodOf(settings, config);
  if (method.name == "adam") requireFraction("adam_beta2", settings.adam_beta2(), false);
  rule.kernel = method.kernel;
  rule.catchesUp = rule.touchedRowsOnly && method.catchesUp;
  rule.rateFactor = notNegative("learning_rate", config.learning_rate());
  rule.momentum = notNegative("momentum", config.momentum());
  rule.clip = notNegative("gradient_clipping_threshold", config.gradient_clipping_threshold());
  if (rule.clip == 0) rule.clip = static_cast<float>(settings.gradient_clipping_threshold());
  rule.rho = static_cast<float>(method.isAdam() ? settings.adam_beta1() : settings.ada_rou());
  rule.rho2 = static_cast<float>(settings.adam_beta2());
  rule.epsilon =
      static_cast<float>(method.isAdam() ? settings.adam_epsilon() : settings.ada_epsilon());
  if (method.isFtrl()) rule.epsilon = static_cast<float>(settings.ftrl_beta());
  if ((method.isAdam() || method.isFtrl()) && rule.momentum != 0) {
    LOG(WARNING) << "The momentum of parameter \"" << config.name() << "\" has no effect under "
                 << method.name;
    rule.momentum = 0;
  }
  if (method.name == "torch_momentum") rule.laterFactor = 1 - rule.momentum;
  if (method.name == "sparse_momentum" && rule.touchedRowsOnly && rule.momentum != 0) {
    rule.kernel = kernels::sparseMomentumStep.id;
    rule.rho = rule.momentum;
    rule.catchesUp = true;
  }
  if (rule.momentum != 0) rule.states.push_back(State::kVelocity);
  if (method.name == "rowwise_adagrad" && rule.touchedRowsOnly) {
    rule.kernel = kernels::rowwiseAdagradStep.id;
    rule.scalesByRow = true;
    return;
  }
  if (method.statistics > 0) rule.states.push_back(State::kFirst);
  if (method.statistics > 1) rule.states.push_back(State::kSecond);
}

void resolveDecay(UpdateRule& rule, const Method& method, const paddle::ModelConfig& model,
                  const paddle::ParameterConfig& config) {
  if (config.num_batches_regularization() < 1) {
    throw math::Error("num_batches_regularization must be 1 or more");
  }
  if (std::ranges::any_of(model.parameters(), &paddle::ParameterConfig::sparse_update)) {
    rule.decayPeriod = config.num_batches_regularization();
  }
  rule.shrinkL1 = notNegative("decay_rate_l1 (L1)", config.decay_rate_l1());
  if (method.isFtrl()) rule.rho = std::exchange(rule.shrinkL1, 0);
  const bool isSeparate =
      !method.isFtrl() && (config.sparse_update() || rule.shrinkL1 > 0 || rule.decayPeriod > 1);
  (isSeparate ? rule.shrinkL2 : rule.stepL2) = notNegative("decay_rate (L2)", config.decay_rate());
  if (rule.shrinks() && method.statistics > 0 && !method.isAdam() && !rule.scalesByRow) {
    rule.states.push_back(State::kScale);
  }
}

// Whether a row with no gradient stays as it is, so that skipping it changes no result.
bool leavesUntouchedRows(const paddle::OptimizationConfig& settings,
                         const paddle::ParameterConfig& config) {
  const std::string_view method = methodOf(settings, config).name;
  return (method == "momentum" || method == "adagrad") && config.momentum() == 0 &&
         config.decay_rate() == 0 && config.decay_rate_l1() == 0 && settings.average_window() == 0;
}

}  // namespace

const char* stateName(State state) {
  constexpr std::array<const char*, kStateCount> kNames = {
      "velocity", "first", "second", "scale", "mask", "sum", "excess", "earliersum"};
  return kNames[static_cast<size_t>(state)];
}

void checkOptimization(const paddle::OptimizationConfig& settings) {
  methodOf(settings);
  if (settings.algorithm() != "sgd" && settings.algorithm() != "async_sgd") {
    throw math::Error("algorithm is \"{}\", but it must be sgd or async_sgd", settings.algorithm());
  }
  if (settings.num_batches_per_send_parameter() != 1) {
    throw math::Error("num_batches_per_send_parameter must be 1");
  }
  notNegative("learning_rate", settings.learning_rate());
  notNegative("gradient_clipping_threshold", settings.gradient_clipping_threshold());
  notNegative("ada_epsilon", settings.ada_epsilon());
  notNegative("adam_epsilon", settings.adam_epsilon());
  if (notNegative("ftrl_beta", settings.ftrl_beta()) == 0) {
    throw math::Error("ftrl_beta must be more than 0");
  }
  notNegative("average_window", settings.average_window());
  if (settings.max_average_window() < 1) throw math::Error("max_average_window must be 1 or more");
  requireFraction("ada_rou (rho)", settings.ada_rou(), true);
  requireFraction("adam_beta1", settings.adam_beta1(), false);
  requireFraction("adam_beta2", settings.adam_beta2(), true);
}

UpdateRule resolveUpdateRule(const paddle::OptimizationConfig& settings,
                             const paddle::ModelConfig& model,
                             const paddle::ParameterConfig& config, const Parameter& parameter) {
  UpdateRule rule;
  rule.touchedRowsOnly = parameter.isUsedByRows && !parameter.isUsedWhole &&
                         (config.sparse_update() || leavesUntouchedRows(settings, config));
  resolveStep(rule, settings, config);
  resolveDecay(rule, methodOf(settings, config), model, config);
  for (const auto& hook : config.update_hooks()) {
    if (hook.type() != "pruning" || rule.prunedShare) {
      throw math::Error("it may have one update hook, of type \"pruning\"");
    }
    requireFraction("sparsity_ratio", hook.sparsity_ratio(), true);
    rule.prunedShare = hook.sparsity_ratio();
    rule.states.push_back(State::kMask);
  }
  rule.averages = settings.average_window() > 0;
  if (rule.averages) {
    rule.states.insert(rule.states.end(),
                       {State::kAverageSum, State::kAverageExcess, State::kEarlierAverageSum});
  }
  return rule;
}

int UpdateRule::wordsForEachRow() const {
  return int{scalesByRow} + int{catchesUp} + int{shrinksLate()} + int{averagesLate()} +
         (shrinksLate() || averagesLate() ? kElapsedWords : 0);
}

bool UpdateRule::correctsBias() const {
  return kernel == kernels::adamStep.id || kernel == kernels::adamaxStep.id;
}

double biasCorrection(const paddle::OptimizationConfig& settings, const UpdateRule& rule,
                      int64_t step) {
  const bool isAdam = rule.kernel == kernels::adamStep.id;
  const auto filled = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(step)); };
  return (isAdam ? std::sqrt(filled(settings.adam_beta2())) : 1) / filled(settings.adam_beta1());
}

}  // namespace gserver
