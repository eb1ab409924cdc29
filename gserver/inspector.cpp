#include "gserver/inspector.h"

#include <algorithm>
#include <cmath>

#include "gserver/parameters/stored_array.h"
#include "math/cluster/communicator.h"
#include "proto/ModelConfig.pb.h"

namespace gserver {
namespace {

// Of a sharded table, `array` is this rank's part.
Spread measure(const StoredArray& array, const Sharding& sharding) {
  Spread own;
  array.forEachPiece([&](int64_t /*first*/, std::span<float> piece) { own.add(piece); });
  if (!sharding) return own;
  Spread all;
  for (const Spread& part : sharding.ranks->fromEach(own)) {
    for (const auto sum :
         {&Spread::count, &Spread::sum, &Spread::sumOfMagnitudes, &Spread::sumOfSquares}) {
      all.*sum += part.*sum;
    }
    all.least = std::min(all.least, part.least);
    all.most = std::max(all.most, part.most);
    all.greatestMagnitude = std::max(all.greatestMagnitude, part.greatestMagnitude);
  }
  return all;
}

}  // namespace

void Spread::add(std::span<const float> numbers) {
  count += static_cast<double>(numbers.size());
  for (const float number : numbers) {
    sum += number;
    sumOfMagnitudes += std::abs(number);
    sumOfSquares += double{number} * number;
    least = std::min(least, number);
    most = std::max(most, number);
    greatestMagnitude = std::max(greatestMagnitude, std::abs(number));
  }
}

double Spread::deviation() const {
  return count > 0 ? std::sqrt(std::max(0.0, sumOfSquares / count - mean() * mean())) : 0;
}

Inspector::Inspector(const InspectionOptions& options, const paddle::ModelConfig& model,
                     Network& network, const ParameterSet& parameters, math::Device& device)
    : network_(network), device_(device), gradientPeriod_(options.gradientPeriod), model_(model) {
  Schema& schema = network.schema();
  for (int index = 0; index < model.layers_size(); ++index) {
    const auto clip = static_cast<float>(model.layers(index).error_clipping_threshold());
    if (!options.layerOutputs && clip == 0) continue;
    const Signal* output = network.outputOf(model.layers(index).name());
    if (output == nullptr || output->kind != Signal::Kind::kDense) continue;
    const auto watch = [&] {
      return WatchedLayer{output, schema.addResult(output->rows.extent, output->width), clip};
    };
    if (options.layerOutputs) outputs_.emplace(index, watch());
    if (options.errorClipping && clip > 0 && output->needsGradient) errors_.emplace(index, watch());
  }
  if (gradientPeriod_ == 0) return;
  for (const TrainedParameter& trained : parameters.trained()) {
    const View& whole = trained.parameter->gradient;
    parameters_.push_back(
        {&trained, whole ? schema.addSteadyExtent(whole.rows) : Extent::kNone, nullptr});
  }
}

void Inspector::plan(BatchPlan& plan) {
  ++plannedBatches_;
  for (const auto& [trained, rowsDue, copy] : parameters_) {
    if (rowsDue == Extent::kNone) continue;
    const bool isDue = plannedBatches_ % gradientPeriod_ == 0;
    plan.setCount(rowsDue, isDue ? trained->parameter->gradient.rows : 0);
  }
}

void Inspector::recordBackwardAndUpdate(Step& step, Optimizer& optimizer) {
  for (const auto& [index, layer] : outputs_) step.keep(layer.result, step.value(*layer.output));
  network_.backward(step, [&](const Signal& output) {
    for (const auto& [index, layer] : errors_) {
      if (layer.output == &output) step.keep(layer.result, step.gradient(output));
    }
  });
  optimizer.record(step, [&](const Parameter& parameter, const TouchedRows& touched) {
    recordGradient(step, parameter, touched);
  });
}

void Inspector::recordGradient(Step& step, const Parameter& parameter, const TouchedRows& touched) {
  const auto watched = std::ranges::find(
      parameters_, &parameter, [](const WatchedParameter& w) { return w.trained->parameter; });
  if (watched == parameters_.end()) return;
  const bool isWhole = watched->rowsDue != Extent::kNone;
  const View shape = isWhole ? step.shape(watched->rowsDue, parameter.columns) : touched.rowIds;
  watched->gradient = math::Matrix::create(device_, shape.rows, parameter.columns);
  View copy = watched->gradient->view();
  if (!isWhole) step.map(kernels::fill, assign(copy), 0);
  copy.live = shape.live;
  if (touched.sums.starts) {
    step.multiply(assign(copy), touched.sums, touched.source);
  } else {
    step.copy(assign(copy), isWhole ? parameter.gradient : touched.source);
  }
}

void Inspector::consume(const BatchResults& results) {
  for (auto* layers : {&outputs_, &errors_}) {
    for (auto& [index, layer] : *layers) {
      layer.latest = {};
      layer.latest.add(results.values(layer.result));
    }
  }
}

Inspection Inspector::report(bool withValues) const {
  Inspection found;
  for (const auto& [index, layer] : outputs_) {
    found.outputs.push_back({model_.layers(index).name(), layer.latest});
  }
  for (const auto& [index, layer] : errors_) {
    found.errors.push_back({model_.layers(index).name(), layer.latest, layer.clip});
  }
  for (const auto& [trained, rowsDue, copy] : parameters_) {
    if (!withValues && gradientPeriod_ > 1) break;  // the copies are another batch's
    const Sharding& sharding = trained->parameter->sharding;
    const StoredArray values(device_, trained->parameter->value, sharding);
    Spread gradient = measure({device_, copy->view()}, sharding);
    gradient.count = static_cast<double>(values.size());  // untouched rows have zeros
    found.gradients.push_back({trained->parameter->name, gradient, trained->rule.clip});
    if (withValues) found.values.push_back(measure(values.held(), sharding));
  }
  return found;
}

}  // namespace gserver
