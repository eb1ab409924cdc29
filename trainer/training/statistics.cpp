#include "trainer/training/statistics.h"

#include <fmt/core.h>

namespace trainer {

gserver::InspectionOptions inspectionFor(const StatisticsOptions& options) {
  return {.gradientPeriod = options.clipping ? 1 : options.parameterPeriod,
          .layerOutputs = options.layers,
          .errorClipping = options.errorClipping};
}

std::vector<std::string> statisticsLines(gserver::GradientMachine& machine,
                                         const StatisticsOptions& options, int64_t batch) {
  const bool showsParameters = isDue(batch, options.parameterPeriod);
  if (!showsParameters && !options.layers && !options.clipping && !options.errorClipping) return {};
  const gserver::Inspection found = machine.inspect(showsParameters);
  std::vector<std::string> lines;
  for (const auto& [name, output, clip] : found.outputs) {
    if (output.count == 0) continue;
    lines.push_back(fmt::format("{:<20} output mean={:<11g} std={:<11g} min={:<11g} max={:<11g}",
                                name, output.mean(), output.deviation(), output.least,
                                output.most));
  }
  const auto noteClipping = [&](const char* owner, const gserver::Inspection::Reading& gradient) {
    if (!gradient.isClipped()) return;
    lines.push_back(fmt::format("{}={} is clipped to {:g}: max_grad={:g} avg_abs_grad={:g}", owner,
                                gradient.name, gradient.clip, gradient.spread.greatestMagnitude,
                                gradient.spread.meanMagnitude()));
  };
  for (const auto& error : found.errors) noteClipping("layer", error);
  if (options.clipping) {
    for (const auto& gradient : found.gradients) noteClipping("parameter", gradient);
  }
  for (size_t i = 0; i < found.values.size(); ++i) {
    const auto& [name, gradient, clip] = found.gradients[i];
    lines.push_back(fmt::format(
        "{:<20} avg_abs_val={:<11g} max_val={:<11g} avg_abs_grad={:<11g} max_grad={:<11g}", name,
        found.values[i].meanMagnitude(), found.values[i].greatestMagnitude,
        gradient.meanMagnitude(), gradient.greatestMagnitude));
  }
  return lines;
}

}  // namespace trainer
