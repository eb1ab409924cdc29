// Compares each parameter's gradient with the change in the cost along one direction. The gradient
// is read off a real training step, so that whatever training computes is what gets checked.
#include <glog/logging.h>

#include <cmath>
#include <numeric>
#include <random>

#include "math/error.h"
#include "trainer/held_batches.h"
#include "trainer/jobs.h"
#include "trainer/starting_point.h"

namespace trainer {
namespace {

using Values = std::vector<float>;
using Direction = std::vector<double>;

// A step this long leaves the gradient in all the digits of the new value.
constexpr double kRate = 0x1p40;
constexpr double kNoticeableDifference = 0.01;

// A step then is: value -= kRate * gradient.
paddle::TrainerConfig withPlainSteps(paddle::TrainerConfig config) {
  paddle::OptimizationConfig plain;
  plain.set_batch_size(config.opt_config().batch_size());
  plain.set_algorithm("sgd");
  plain.set_learning_rate(kRate);
  *config.mutable_opt_config() = plain;
  for (auto& parameter : *config.mutable_model_config()->mutable_parameters()) {
    parameter.clear_learning_rate();
    parameter.clear_learning_method();
    parameter.clear_momentum();
    parameter.clear_decay_rate();
    parameter.clear_decay_rate_l1();
    parameter.clear_gradient_clipping_threshold();
    parameter.clear_update_hooks();
  }
  return config;
}

Values read(const gserver::StoredArray& array) {
  Values values(array.size());
  array.read(0, values);
  return values;
}

double dot(const Direction& a, const Direction& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

class GradientCheck {
 public:
  GradientCheck(gserver::GradientMachine& machine, const Options& options)
      : machine_(machine),
        epsilon_(options.checkgradEps),
        random_(options.seed),
        counters_(machine.stateCounters()),
        values_(readAll()) {}

  void run() {
    cost_ = step();
    const std::vector<Values> stepped = readAll();
    LOG(INFO) << fmt::format("original cost={:g}", cost_);
    for (int index = 0; index < std::ssize(values_); ++index) {
      if (machine_.model().parameters(index).is_static()) continue;
      Direction gradient(values_[index].size());
      std::ranges::transform(values_[index], stepped[index], gradient.begin(),
                             [](double before, double after) { return (before - after) / kRate; });
      check(index, gradient);
    }
  }

 private:
  std::vector<Values> readAll() {
    std::vector<Values> all(machine_.model().parameters_size());
    for (int index = 0; index < std::ssize(all); ++index) all[index] = read(machine_.values(index));
    return all;
  }

  // Returns the cost at `values_`. Every step counts as the first, so dropout has one mask.
  double step() {
    for (int index = 0; index < std::ssize(values_); ++index) {
      machine_.values(index).write(0, values_[index]);
    }
    machine_.restoreCounters(counters_);
    machine_.startTrainPass(0);
    machine_.trainBatch();
    return machine_.trainProgress().first.cost;
  }

  // The gradient plus noise half as long, which shows what the gradient misses.
  Direction drawDirection(const Direction& gradient) {
    std::uniform_real_distribution<double> uniform(-1, 1);
    Direction direction(gradient.size());
    for (double& element : direction) element = uniform(random_);
    if (dot(gradient, gradient) == 0) return direction;
    const double scale = 0.5 * std::sqrt(dot(gradient, gradient) / dot(direction, direction));
    std::ranges::transform(gradient, direction, direction.begin(),
                           [&](double g, double noise) { return g + scale * noise; });
    return direction;
  }

  double costAlong(int index, const Direction& direction, double distance) {
    Values moved(direction.size());
    std::ranges::transform(values_[index], direction, moved.begin(), [&](double x, double d) {
      return static_cast<float>(x + distance * d);
    });
    values_[index].swap(moved);
    const double cost = step();
    values_[index].swap(moved);
    return cost;
  }

  void check(int index, const Direction& gradient) {
    constexpr double kTiny = 1e-20;
    const Direction direction = drawDirection(gradient);
    const double slope = dot(gradient, direction);
    const double distance = slope != 0 ? epsilon_ * cost_ / slope : epsilon_;
    const double above = costAlong(index, direction, distance);
    const double below = costAlong(index, direction, -distance);
    const double found = (above - below) / 2;
    const double difference = (found + kTiny) / (distance * slope + kTiny) - 1;

    const char fill = lines_++ % 2 == 0 ? ' ' : '.';
    const auto pad = [&](std::string text, size_t width) {
      return text.append(width - std::min(width, text.size()), fill);
    };
    const auto number = [&](double value, size_t width) {
      return pad(fmt::format("{:g}", value), width);
    };
    LOG(INFO) << fmt::format("{}step={}cost1={}cost2={}true_delta={}analytic_delta={}diff={:g}{}",
                             pad(machine_.model().parameters(index).name(), 20),
                             number(distance, 15), number(above, 10), number(below, 10),
                             number(found, 15), number(distance * slope, 15), difference,
                             std::abs(difference) <= kNoticeableDifference ? "" : " ***");
  }

  gserver::GradientMachine& machine_;
  const double epsilon_;
  std::mt19937_64 random_;
  const std::map<std::string, int64_t> counters_;
  std::vector<Values> values_;
  double cost_ = 0;
  int lines_ = 0;
};

}  // namespace

void runCheckgradJob(const Options& options) {
  Session session(options, StartingPoint::modelWithConfig);
  const StartingPoint start(session, options);
  const paddle::TrainerConfig config = withPlainSteps(session.config().proto);
  RepeatedBatch batch(*session.data().train);
  gserver::GradientMachine machine(config, *session.processors().device, *session.processors().pool,
                                   &batch, nullptr, session.machineOptions());
  start.initialize(machine, /*restoresState=*/false);
  batch.holdFirst(config.opt_config().batch_size(), options.seed);
  GradientCheck(machine, options).run();
}

}  // namespace trainer
