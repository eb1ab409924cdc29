#include "gserver/parameters/schedule.h"

#include <glog/logging.h>

#include <array>
#include <cmath>
#include <sstream>

#include "gserver/config_errors.h"
#include "proto/TrainerConfig.pb.h"

namespace gserver {
namespace {

struct Stage {
  int64_t last;
  double factor;
};

struct Terms {
  double rate, a, b;
  std::vector<Stage> stages;
};

double staged(const Terms& terms, double position) {
  const auto stage = std::find_if(terms.stages.begin(), terms.stages.end() - 1, [&](Stage each) {
    return position <= static_cast<double>(each.last);
  });
  return terms.rate * stage->factor;
}

double caffePoly(const Terms& t, double n, double /*pass*/) {
  if (n <= t.a) return t.rate * std::pow(1 - n / t.a, t.b);
  LOG_FIRST_N(WARNING, 1) << "The caffe_poly schedule has ended; the learning rate is now 0";
  return 0;
}

struct Formula {
  std::string_view name;
  double (*rate)(const Terms& t, double n, double pass);
};

constexpr std::array<Formula, 8> kFormulas = {{
    {"constant", [](const Terms& t, double, double) { return t.rate; }},
    {"poly", [](const Terms& t, double n, double) { return t.rate * std::pow(1 + t.a * n, -t.b); }},
    {"caffe_poly", caffePoly},
    {"exp", [](const Terms& t, double n, double) { return t.rate * std::pow(t.a, n / t.b); }},
    {"discexp",
     [](const Terms& t, double n, double) { return t.rate * std::pow(t.a, std::floor(n / t.b)); }},
    {"linear", [](const Terms& t, double n, double) { return std::max(t.rate - t.a * n, t.b); }},
    {"manual", [](const Terms& t, double n, double) { return staged(t, n); }},
    {"pass_manual", [](const Terms& t, double, double pass) { return staged(t, pass); }},
}};

std::vector<Stage> parseStages(const std::string& text) {
  std::vector<Stage> stages;
  std::istringstream input(text);
  for (char comma = ','; comma == ',';) {
    Stage stage{};
    char colon = 0;
    if (!(input >> stage.last >> colon >> stage.factor) || colon != ':' ||
        (!stages.empty() && stage.last < stages.back().last)) {
      break;
    }
    stages.push_back(stage);
    if (!(input >> comma)) return stages;
  }
  throw math::Error(
      R"(learning_rate_args is "{}", but it must be like "1000:1.0,2000:0.5", bounds ascending)",
      text);
}

}  // namespace

Schedule makeSchedule(const paddle::OptimizationConfig& settings) {
  const Formula formula =
      findByName(kFormulas, settings.learning_rate_schedule(), "learning_rate_schedule");
  Terms terms{settings.learning_rate(),
              settings.learning_rate_decay_a(),
              settings.learning_rate_decay_b(),
              {}};
  if (formula.name.ends_with("manual")) terms.stages = parseStages(settings.learning_rate_args());
  if (formula.name.ends_with("exp") && !(terms.b > 0)) {
    throw math::Error("the {} schedule needs a learning_rate_decay_b above 0", formula.name);
  }
  return [formula, terms](int64_t samples, int64_t pass) {
    const double rate =
        formula.rate(terms, static_cast<double>(samples), static_cast<double>(pass));
    if (!(rate >= 0) || !std::isfinite(rate)) {
      throw math::Error("the {} schedule gives a learning rate of {} after {} samples",
                        formula.name, rate, samples);
    }
    return rate;
  };
}

}  // namespace gserver
