#include "gserver/repeats/row_graph.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>

#include "gserver/engine/layer_stack.h"
#include "gserver/engine/model_outline.h"
#include "gserver/layers/finishing.h"
#include "gserver/network_parts.h"

namespace gserver {
namespace {

constexpr size_t kMostSlotsInKey = 16;

// What an output row is a function of, with a backward pass that is linear in its gradient.
// Whatever is not listed below counts as kBatch, and is always computed for every row.
enum class Reach : uint8_t { kRow, kSample, kBatch };

// clang-format off
constexpr auto kLayersOfOneRow = std::to_array<std::string_view>({
    "addto", "clip", "concat", "concat2", "conv_shift", "convex_comb", "cos", "cos_vm", "cross",
    "dot_interaction", "dot_prod", "factorization_machine", "fc", "fm_interaction", "interpolation",
    "l2_distance", "mixed", "out_prod", "power", "prelu", "row_l2_norm", "scale_shift", "scaling",
    "slope_intercept", "sum_to_one_norm", "tensor"});
constexpr auto kLayersOfOneSample = std::to_array<std::string_view>({
    "average", "field_embedding", "gated_recurrent", "lstmemory", "max", "recurrent", "row_conv",
    "seqlastins"});
constexpr auto kTermsOfOneRow = std::to_array<std::string_view>({
    "dot_mul", "fc", "identity", "identity_offset", "scaling", "slice", "table", "trans_fc"});
// clang-format on

bool lists(const auto& names, std::string_view name) { return std::ranges::count(names, name) > 0; }

Reach reachOfTerm(const std::string& type) {
  if (lists(kTermsOfOneRow, type)) return Reach::kRow;
  return type == "context" ? Reach::kSample : Reach::kBatch;
}

Reach reachOf(const paddle::LayerConfig& layer) {
  Reach reach = lists(kLayersOfOneRow, layer.type())      ? Reach::kRow
                : lists(kLayersOfOneSample, layer.type()) ? Reach::kSample
                                                          : Reach::kBatch;
  if (layer.output_max_index()) return Reach::kBatch;
  if (layer.active_type() == "sequence_softmax") reach = std::max(reach, Reach::kSample);
  for (const auto& input : layer.inputs()) {
    if (input.has_input_layer_argument()) return Reach::kBatch;
    if (input.has_proj_conf()) reach = std::max(reach, reachOfTerm(input.proj_conf().type()));
  }
  for (const auto& term : layer.operator_confs()) reach = std::max(reach, reachOfTerm(term.type()));
  return reach;
}

// "fc" for x W, "trans_fc" for x W^T, and anything else for an input that is no term of a sum.
std::string termType(const paddle::LayerConfig& layer, const paddle::LayerInputConfig& input) {
  if (layer.type() == "fc") return "fc";
  return layer.type() == "mixed" && layer.operator_confs().empty() ? input.proj_conf().type() : "";
}

class Survey {
 public:
  Survey(const NetworkParts& network, const ModelOutline& outline)
      : outline_(outline),
        isTraining_(network.isTraining),
        aside_(network.parameters, network.batchSize) {
    aside_.carriesStates = network.carriesStates;
    aside_.slotNames = network.slotNames;
    aside_.slotTypes = network.slotTypes;
  }

  RowGraph run() && {
    const auto& layers = outline_.layersOf(nullptr);
    for (paddle::LayerConfig* layer : layers) buildAside(*layer);
    for (paddle::LayerConfig* layer : layers) addLayer(*layer);
    for (const auto& [name, index] : nodeOf_) {
      RowNode& node = graph_[index];
      node.isNeededOutside = outline_.readers(name) > node.readers || isReported(name);
    }
    return std::move(graph_);
  }

 private:
  void buildAside(paddle::LayerConfig& layer) {
    layers_.addLayers(aside_, outline_, {&layer});
    Signal* output = outputOf(layer.name());
    if (output == nullptr) return;
    // With no reader it is not moved, so no weights are stacked: that is up to the real build.
    output->readers = 0;
    if (output->slot >= 0 && output->rows.level == SequenceLevel::kSequence) {
      grains_.try_emplace({output->rows.extent, output->rows.sequences.starts}, output->slot);
    }
    if (!isUnderstood(layer)) return;
    for (const auto& input : layer.inputs()) {
      if (termType(layer, input) == "fc" && !weightOf(input).is_sparse()) {
        productWidths_[input.input_layer_name()] = output->width;
      }
    }
  }

  Signal* outputOf(const std::string& layer) const {
    const auto found = aside_.outputs.find(layer);
    return found != aside_.outputs.end() ? found->second : nullptr;
  }

  const paddle::ParameterConfig& weightOf(const paddle::LayerInputConfig& input) const {
    return aside_.parameters.configOf(input.input_parameter_name());
  }

  bool isReported(const std::string& layer) const {
    return outline_.isEvaluated(layer) || outline_.isOutput(layer);
  }

  Grain grainOf(const std::string& layer) const {
    const Signal* signal = outputOf(layer);
    if (signal == nullptr || signal->liveColumns != Extent::kNone || outline_.isLink(layer)) {
      return kOtherGrain;
    }
    const Rows& rows = signal->rows;
    if (rows.level == SequenceLevel::kPlain && rows.extent == Extent::kSamples) return kSampleGrain;
    if (rows.level != SequenceLevel::kSequence) return kOtherGrain;
    const auto found = grains_.find({rows.extent, rows.sequences.starts});
    return found != grains_.end() ? found->second : kOtherGrain;
  }

  // Two sequence slots need agree only in their total length, so their steps are never paired.
  bool isUnderstood(const paddle::LayerConfig& layer) const {
    if (reachOf(layer) == Reach::kBatch || layer.inputs().empty()) return false;
    const Grain grain = grainOf(layer.inputs(0).input_layer_name());
    return grain != kOtherGrain && grainOf(layer.name()) != kOtherGrain &&
           std::ranges::all_of(layer.inputs(), [&](const auto& input) {
             return grainOf(input.input_layer_name()) == grain;
           });
  }

  bool treatsRepeatsAlike(const paddle::LayerConfig& layer) const {
    if (reachOf(layer) == Reach::kSample && aside_.carriesStates) return false;
    return !isTraining_ || (layer.drop_rate() == 0 && layer.error_clipping_threshold() == 0 &&
                            !outline_.hasGradientPrinted(layer.name()));
  }

  bool isOpenConcat(const paddle::LayerConfig& layer) const {
    const std::string& name = layer.name();
    return layer.type() == "concat" && isLinear(layer) && layer.drop_rate() == 0 &&
           treatsRepeatsAlike(layer) && productWidths_.contains(name) &&
           outline_.readers(name) == 1 && !isReported(name);
  }

  int add(RowNode node) {
    for (const int input : node.inputs) ++graph_[input].readers;
    graph_.push_back(std::move(node));
    return static_cast<int>(graph_.size()) - 1;
  }

  void addLayer(paddle::LayerConfig& layer) {
    RowNode node{.layer = &layer, .grain = grainOf(layer.name())};
    const Signal* output = outputOf(layer.name());
    if (output != nullptr) node.width = output->width;
    node.isData = layer.type() == "data";
    if (isUnderstood(layer)) {
      describe(node);
    } else if (!node.isData) {
      // A group's output may be read before its own turn.
      for (const auto& input : layer.inputs()) {
        const auto found = nodeOf_.find(input.input_layer_name());
        if (found != nodeOf_.end()) node.inputs.push_back(found->second);
      }
    } else if (node.grain != kOtherGrain && output->kind != Signal::Kind::kDense) {
      node.bestKey = {{output->slot}, node.grain != kSampleGrain};
    }
    nodeOf_[layer.name()] = add(std::move(node));
  }

  void describe(RowNode& node) {
    node.isOpenConcat = isOpenConcat(*node.layer);
    node.values = static_cast<double>(node.width);
    for (const auto& input : node.layer->inputs()) addInput(node, input);
    if (treatsRepeatsAlike(*node.layer)) node.bestKey = keyOfInputs(node);
  }

  void addInput(RowNode& node, const paddle::LayerInputConfig& input) {
    const int source = nodeOf_.at(input.input_layer_name());
    const RowNode& from = graph_[source];
    RowNode term{.layer = node.layer,
                 .isTerm = true,
                 .inputs = {source},
                 .grain = node.grain,
                 .bestKey = from.bestKey,
                 .width = node.isOpenConcat ? productWidths_.at(node.layer->name()) : node.width};
    const Signal::Kind kind = outputOf(input.input_layer_name())->kind;
    if (node.isOpenConcat) {
      term.multiplyAdds = static_cast<double>(from.width) * static_cast<double>(term.width);
    } else if (kind != Signal::Kind::kDense) {
      term.values =
          static_cast<double>(node.width) * (kind == Signal::Kind::kSparse ? kUsualLength : 1);
    } else if (input.input_parameter_name().empty()) {
      term.values = static_cast<double>(from.width) * (from.grain != node.grain ? kUsualLength : 1);
    } else if (!from.isOpenConcat) {
      term.multiplyAdds = static_cast<double>(weightOf(input).size());
    }
    const std::string type = termType(*node.layer, input);
    const bool isProduct = node.isOpenConcat || type == "fc" || type == "trans_fc";
    if (isProduct && from.bestKey.merges() && !from.isOpenConcat) {
      node.inputs.push_back(add(std::move(term)));
      return;
    }
    node.inputs.push_back(source);
    node.multiplyAdds += term.multiplyAdds;
    node.values += term.values;
  }

  RowKey keyOfInputs(const RowNode& node) const {
    std::set<int> slots;
    bool isOfSteps = reachOf(*node.layer) == Reach::kRow;
    for (const int input : node.inputs) {
      const RowKey& key = graph_[input].bestKey;
      if (!key.merges()) return {};
      slots.insert(key.slots.begin(), key.slots.end());
      isOfSteps &= key.isOfSteps;
    }
    if (slots.size() > kMostSlotsInKey) return {};
    return {{slots.begin(), slots.end()}, isOfSteps};
  }

  const ModelOutline& outline_;
  bool isTraining_;
  NetworkParts aside_;
  LayerStack layers_;
  RowGraph graph_;
  std::map<std::string, int> nodeOf_;
  std::map<std::pair<Extent, Table>, Grain> grains_;  // by a sequence slot's rows and starts
  std::map<std::string, int64_t> productWidths_;      // of x W, by x's name
};

}  // namespace

RowGraph surveyRows(const NetworkParts& network, const ModelOutline& outline) {
  return Survey(network, outline).run();
}

}  // namespace gserver
