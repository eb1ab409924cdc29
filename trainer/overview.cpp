#include "trainer/overview.h"

#include <fmt/format.h>
#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <map>

namespace trainer {
namespace {

// With more, the layers of each type share a line.
constexpr int kMostListed = 24;

std::string describe(const gserver::SlotType& type) {
  constexpr std::array kKinds = {"dense", "sparse binary", "sparse float", "id"};
  constexpr std::array kLevels = {"", " sequence", " nested sequence"};
  return fmt::format("{}{}, {}", kKinds.at(static_cast<size_t>(type.kind)),
                     kLevels.at(static_cast<size_t>(type.level)), type.dim);
}

void logSlots(const gserver::DataProvider& data, const paddle::ModelConfig& model) {
  const int count = model.input_layer_names_size();
  std::vector<std::string> slots;
  for (int i = 0; i < std::min(count, kMostListed); ++i) {
    slots.push_back(
        fmt::format("{} ({})", model.input_layer_names(i), describe(data.slotTypes().at(i))));
  }
  if (count > kMostListed) slots.push_back(fmt::format("and {} more", count - kMostListed));
  LOG(INFO) << fmt::format("Data: {}", fmt::join(slots, ", "));
}

struct Line {
  std::string name;
  std::string type;
  int count = 0;
  uint64_t narrowest = UINT64_MAX;
  uint64_t widest = 0;
  uint64_t weights = 0;
};

// A shared parameter counts for the first layer that has it.
std::vector<Line> linesFor(const paddle::ModelConfig& model) {
  std::map<std::string, uint64_t> uncounted;
  for (const auto& parameter : model.parameters()) uncounted[parameter.name()] = parameter.size();
  std::vector<Line> lines;
  for (const paddle::LayerConfig& layer : model.layers()) {
    auto line = model.layers_size() > kMostListed
                    ? std::ranges::find(lines, layer.type(), &Line::type)
                    : lines.end();
    if (line == lines.end()) line = lines.insert(line, {layer.name(), layer.type()});
    if (++line->count > 1) line->name = fmt::format("{} layers", line->count);
    line->narrowest = std::min(line->narrowest, layer.size());
    line->widest = std::max(line->widest, layer.size());
    line->weights += std::exchange(uncounted[layer.bias_parameter_name()], 0);
    for (const auto& input : layer.inputs()) {
      line->weights += std::exchange(uncounted[input.input_parameter_name()], 0);
    }
  }
  return lines;
}

void logNetwork(const paddle::ModelConfig& model) {
  uint64_t weights = 0;
  for (const auto& parameter : model.parameters()) weights += parameter.size();
  LOG(INFO) << fmt::format(
      "Network: {} layers, {} weights ({:.1f} MB) in {} parameters", model.layers_size(), weights,
      static_cast<double>(weights * sizeof(float)) / 1e6, model.parameters_size());
  for (const Line& line : linesFor(model)) {
    LOG(INFO) << fmt::format("  {:<28} {:<18} size {}{}", line.name, line.type,
                             line.narrowest == line.widest
                                 ? std::to_string(line.widest)
                                 : fmt::format("{} to {}", line.narrowest, line.widest),
                             line.weights == 0 ? "" : fmt::format(", {} weights", line.weights));
  }
}

}  // namespace

void logOverview(const Session& session, const paddle::ModelConfig& model) {
  if (session.tables() == nullptr) {
    logSlots(*session.data().train, model);
  } else {
    for (const std::string& line : session.tables()->summary()) LOG(INFO) << line;
  }
  logNetwork(model);
}

}  // namespace trainer
