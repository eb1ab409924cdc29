#include "gserver/repeats/repeated_rows.h"

#include <deque>
#include <map>

#include "gserver/config_errors.h"
#include "gserver/engine/model_outline.h"
#include "gserver/layers/layer_types.h"
#include "gserver/repeats/key_choice.h"
#include "gserver/repeats/partial_terms.h"
#include "gserver/repeats/row_spaces.h"

namespace gserver {
namespace {

using Numbers = std::vector<int>;  // of some of a layer's inputs

// Within its scope, the names of some layers stand for other signals.
class Renaming {
 public:
  explicit Renaming(NetworkParts& network) : network_(network) {}
  Renaming(const Renaming&) = delete;
  Renaming& operator=(const Renaming&) = delete;
  ~Renaming() {
    for (const auto& [place, signal] : before_) *place = signal;
  }

  void bind(const std::string& name, Signal& signal) {
    Signal*& place = network_.outputs.at(name);
    before_.try_emplace(&place, std::exchange(place, &signal));
  }

 private:
  NetworkParts& network_;
  std::map<Signal**, Signal*> before_;
};

bool hasSlotsToMergeBy(const NetworkParts& network) {
  return std::ranges::any_of(network.slotTypes,
                             [](const SlotType& type) { return type.kind != SlotKind::kDense; });
}

const LayerType& typeOf(const RowNode& node) {
  return findByName(layerTypes(), node.layer->type(), "layer type");
}

}  // namespace

class RepeatedRows::Builder {
 public:
  Builder(NetworkParts& network, LayerStack& layers)
      : network_(network), layers_(layers), spaces_(network, layers) {}

  void addLayers(const ModelOutline& outline, RowMerging merging, bool isOnHost) {
    if (merging == RowMerging::kNowhere || !hasSlotsToMergeBy(network_)) {
      return layers_.addLayers(network_, outline, outline.layersOf(nullptr));
    }
    graph_ = surveyRows(network_, outline);
    chooseKeys(graph_, network_, merging, isOnHost);
    versions_.resize(graph_.size());
    for (const RowNode& node : graph_) {
      for (const int input : node.inputs) ++versions_[input][node.key].readers;
    }
    for (int index = 0; index < std::ssize(graph_); ++index) {
      if (!graph_[index].isTerm) addLayer(outline, index);
    }
  }

  void provideAllRows(const std::string& layer) {
    const auto found = unusualLayers_.find(layer);
    if (found == unusualLayers_.end()) return;
    const RowNode& node = graph_[found->second];
    Signal*& output = network_.outputs[layer];
    if (!isDivided(node)) {
      output = &version(found->second, {});
    } else if (output == nullptr) {
      Numbers all;
      for (int i = 0; i < std::ssize(node.inputs); ++i) {
        all.push_back(i);
        version(sourceOf(node, i), {}).readers = 0;  // it must stay where it is
      }
      output = &addPartOfConcat(node, all, {});
    }
  }

  std::vector<HeldRows> heldRows(const std::string& layer, const BatchPlan& plan) const {
    const auto named = network_.outputs.find(layer);
    const Signal* output = named != network_.outputs.end() ? named->second : nullptr;
    const auto found = unusualLayers_.find(layer);
    if (found == unusualLayers_.end())
      return std::vector(output != nullptr ? 1 : 0, HeldRows{output, {}});
    const RowNode& node = graph_[found->second];
    if (output != nullptr) {
      const bool isMerged =
          !isDivided(node) && output == versions_[found->second].at(node.key).signal;
      return {{output, plan.read(spaces_.places(isMerged ? node.key : RowKey{}, node.grain))}};
    }
    std::vector<HeldRows> parts;
    for (const auto& input : node.layer->inputs()) {
      std::ranges::copy(heldRows(input.input_layer_name(), plan), std::back_inserter(parts));
    }
    return parts;
  }

 private:
  // A layer's output with the rows of one key.
  struct Version {
    Signal* signal = nullptr;
    int readers = 0;
  };

  // The terms of a sum that are computed under one key.
  struct Part {
    Numbers inputs;
    std::map<int, Numbers> pieces;  // by the number of a divided concat: some of its inputs
    // The other parts, in the one that has the key of the sum itself.
    Projections spreads;
    std::vector<Signal*> sums;
  };

  int sourceOf(const RowNode& node, int input) const {
    const RowNode& from = graph_[node.inputs[input]];
    return from.isTerm ? from.inputs.front() : node.inputs[input];
  }

  std::map<RowKey, Numbers> inputsByKey(const RowNode& node) const {
    std::map<RowKey, Numbers> inputs;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const RowNode& input = graph_[node.inputs[i]];
      inputs[input.isTerm ? input.key : node.key].push_back(i);
    }
    return inputs;
  }

  // Such a concat has no output: its reader takes it piece by piece.
  bool isDivided(const RowNode& node) const {
    return node.isOpenConcat && std::ranges::any_of(node.inputs, [&](int input) {
             return graph_[input].isTerm && graph_[input].key != node.key;
           });
  }

  std::map<RowKey, Part> partsOf(const RowNode& node) const {
    std::map<RowKey, Part> parts;
    parts[node.key];
    for (const auto& [key, numbers] : inputsByKey(node)) {
      for (const int i : numbers) {
        const RowNode& input = graph_[node.inputs[i]];
        if (!isDivided(input)) {
          parts[key].inputs.push_back(i);
          continue;
        }
        for (const auto& [own, pieces] : inputsByKey(input)) parts[own].pieces[i] = pieces;
      }
    }
    return parts;
  }

  void bindInputs(Renaming& renaming, const RowNode& node, const Numbers& inputs,
                  const RowKey& key) {
    for (const int i : inputs) {
      const int source = sourceOf(node, i);
      if (!graph_[source].bestKey.merges()) continue;
      renaming.bind(graph_[source].layer->name(), version(source, key));
    }
  }

  void addLayer(const ModelOutline& outline, int index) {
    const RowNode& node = graph_[index];
    const std::string& name = node.layer->name();
    if (node.key.merges() || isDivided(node)) unusualLayers_[name] = index;
    if (isDivided(node)) {
      network_.outputs[name] = nullptr;  // later layers seed their draws by how many there are
      return;
    }
    if (auto parts = partsOf(node); parts.size() > 1) {
      within(fmt::format("layer \"{}\"", name),
             [&] { layers_.publish(network_, outline, name, addInParts(node, std::move(parts))); });
    } else {
      Renaming renaming(network_);
      bindInputs(renaming, node, parts[node.key].inputs, node.key);
      layers_.addLayers(network_, outline, {node.layer});
    }
    const auto output = network_.outputs.find(name);
    if (output == network_.outputs.end() || output->second == nullptr) return;

    auto& versions = versions_[index];
    if (node.isNeededOutside) versions[{}].readers += outline.readers(name) - node.readers;
    Version& own = versions[node.key];
    own.signal = output->second;
    // A gather is no reader to be moved into, so it counts twice.
    own.signal->readers = own.readers + 2 * (static_cast<int>(versions.size()) - 1);
    if (node.isNeededOutside) provideAllRows(name);
  }

  Signal& version(int index, const RowKey& key) {
    Version& wanted = versions_[index][key];
    if (wanted.signal != nullptr) return *wanted.signal;
    const RowNode& node = graph_[index];
    const Signal& x = *versions_[index][node.key].signal;
    if (node.isData) return *(wanted.signal = &spaces_.select(x, key, node.grain));

    Signal& y = network_.signals.emplace_back(x);
    y.rows = spaces_.rows(key, node.grain);
    y.readers = wanted.readers;
    y.needsGradient = x.needsGradient && y.readers > 0;
    y.container = nullptr;
    Projections terms;
    terms.push_back(spaces_.spread(x, node.key, key, node.grain));
    layers_.add(fmt::format("layer \"{}\"", x.name), makeSumOfTerms(y, std::move(terms)),
                y.needsGradient);
    return *(wanted.signal = &y);
  }

  paddle::LayerConfig& withInputs(const RowNode& node, const Numbers& inputs) {
    paddle::LayerConfig& config = configs_.emplace_back(*node.layer);
    config.clear_inputs();
    for (const int i : inputs) *config.add_inputs() = node.layer->inputs(i);
    return config;
  }

  Signal& addPartOfConcat(const RowNode& concat, const Numbers& inputs, const RowKey& key) {
    paddle::LayerConfig& config = withInputs(concat, inputs);
    config.clear_size();
    Renaming renaming(network_);
    bindInputs(renaming, concat, inputs, key);
    return layers_.addLayer(network_, config, typeOf(concat));
  }

  // Where some inputs of a concat lie among its columns.
  std::vector<RowRange> rangesOf(const RowNode& concat, const Numbers& inputs) const {
    std::vector<RowRange> ranges;
    int64_t first = 0;
    for (int i = 0; i < std::ssize(concat.inputs); ++i) {
      const int64_t width = graph_[sourceOf(concat, i)].width;
      if (std::ranges::binary_search(inputs, i)) ranges.push_back({first, width});
      first += width;
    }
    return ranges;
  }

  Signal& addInParts(const RowNode& node, std::map<RowKey, Part> parts) {
    Part last = std::move(parts.extract(node.key).mapped());
    for (auto& [key, part] : parts) {
      last.sums.push_back(&addPart(node, key, std::move(part)));
      last.spreads.push_back(spaces_.spread(*last.sums.back(), key, node.key, node.grain));
    }
    return addPart(node, node.key, std::move(last));
  }

  Signal& addPart(const RowNode& node, const RowKey& key, Part part) {
    paddle::LayerConfig& config = withInputs(node, part.inputs);
    if (key != node.key) {
      config.clear_bias_parameter_name();
      config.clear_active_type();
      config.clear_drop_rate();
      config.clear_error_clipping_threshold();
    }
    std::map<int, Signal*> joined;
    for (const auto& [i, pieces] : part.pieces) {
      joined[i] = &addPartOfConcat(graph_[node.inputs[i]], pieces, key);
    }
    Renaming renaming(network_);
    bindInputs(renaming, node, part.inputs, key);
    const Rows& rows = spaces_.rows(key, node.grain);
    return layers_.addLayer(network_, config, typeOf(node), [&](LayerSetup& setup) {
      // A layer learns from its inputs whether it needs a gradient, so all that it reads is one.
      const auto addInput = [&](const paddle::LayerInputConfig& input, Signal& x) {
        *config.add_inputs() = input;
        renaming.bind(input.input_layer_name(), x);
        setup.unmatchedInput(setup.inputCount() - 1);
      };
      Projections terms;
      if (part.inputs.empty()) {
        setup.output(node.width, rows);
      } else {
        terms.push_back(asFirstTerm(typeOf(node).make(setup)));
      }
      for (const auto& [i, x] : joined) {
        const RowNode& concat = graph_[node.inputs[i]];
        addInput(node.layer->inputs(i), *x);
        const Parameter& weight = setup.weight(setup.inputCount() - 1, concat.width, node.width);
        terms.push_back(makeProductWithRows(*x, weight, rangesOf(concat, part.pieces[i])));
      }
      paddle::LayerInputConfig unweighted;
      unweighted.set_input_layer_name(node.layer->inputs(0).input_layer_name());
      for (Signal* sum : part.sums) addInput(unweighted, *sum);
      std::ranges::move(part.spreads, std::back_inserter(terms));
      return makeSumOfTerms(*setup.declaredOutput(), std::move(terms));
    });
  }

  NetworkParts& network_;
  LayerStack& layers_;
  RowSpaces spaces_;
  RowGraph graph_;
  std::vector<std::map<RowKey, Version>> versions_;  // for each node
  std::map<std::string, int> unusualLayers_;         // the nodes of those merged or divided
  std::deque<paddle::LayerConfig> configs_;          // of parts
};

RepeatedRows::RepeatedRows(NetworkParts& network, LayerStack& layers)
    : builder_(std::make_unique<Builder>(network, layers)) {}

RepeatedRows::~RepeatedRows() = default;

void RepeatedRows::addLayers(const ModelOutline& outline, RowMerging merging, bool isOnHost) {
  builder_->addLayers(outline, merging, isOnHost);
}

void RepeatedRows::provideAllRows(const std::string& layer) { builder_->provideAllRows(layer); }

std::vector<HeldRows> RepeatedRows::heldRows(const std::string& layer,
                                             const BatchPlan& plan) const {
  return builder_->heldRows(layer, plan);
}

}  // namespace gserver
