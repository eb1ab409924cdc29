#include <fmt/format.h>

#include "math/error.h"
#include "trainer/serving/commands.h"

namespace trainer {
namespace {

using Outputs = std::span<const gserver::OutputRows>;

void writeHeader(const std::vector<std::string>& names, Outputs outputs, CsvWriter& csv) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].starts.empty()) {
      throw math::Error("layer \"{}\" gives sparse rows, which have no place in CSV", names[i]);
    }
    for (int64_t column = 0; column < outputs[i].width; ++column) {
      csv.text(outputs[i].width == 1 ? names[i] : fmt::format("{}_{}", names[i], column));
    }
  }
  csv.endRow();
}

void writeRows(Outputs outputs, CsvWriter& csv) {
  for (int64_t row = 0; row < outputs.front().rows; ++row) {
    for (const gserver::OutputRows& output : outputs) {
      for (int64_t i = row * output.width; i < (row + 1) * output.width; ++i) {
        output.ids.empty() ? csv.number(output.values[i]) : csv.number(int64_t{output.ids[i]});
      }
    }
    csv.endRow();
  }
}

}  // namespace

void writePredictions(const TrainedModel& model, const ServingFlags& flags, CsvWriter& csv) {
  const auto layers = flags.layers.empty() ? model.predictionLayers() : flags.layers;
  const auto names =
      flags.layers.empty() && layers.size() == 1 ? std::vector<std::string>{"prediction"} : layers;
  const auto data =
      model.features.openFiles({flags.input}, model.machine.inputsFor(layers), model.read);
  const auto refuseSequences = [&] {
    throw math::Error("a prediction is one row for each input row, but {} gives sequences",
                      fmt::join(layers, " or "));
  };
  bool hasHeader = false;
  int64_t rows = 0;
  const auto write = [&](Outputs outputs) {
    if (std::ranges::count(outputs, outputs.front().rows, &gserver::OutputRows::rows) <
        std::ssize(outputs))
      refuseSequences();
    rows += outputs.front().rows;
    if (!std::exchange(hasHeader, true)) writeHeader(names, outputs, csv);
    writeRows(outputs, csv);
  };
  const gserver::Summary all =
      model.machine.predict(*data, layers, TrainedModel::kBatchSize, write)->run();
  if (!hasHeader) throw math::Error("{} has no rows", flags.input);
  if (rows != all.samples) refuseSequences();
}

}  // namespace trainer
