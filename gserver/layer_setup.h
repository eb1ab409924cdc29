#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "gserver/layer.h"
#include "gserver/network_parts.h"
#include "math/error.h"
#include "proto/ModelConfig.pb.h"

namespace gserver {

// What a layer's constructor declares itself through. It fills in whatever the config leaves out
// and checks the rest; the network puts the layer's name before any Error.
class LayerSetup {
 public:
  LayerSetup(NetworkParts& parts, paddle::LayerConfig& config) : parts_(parts), config_(config) {}

  paddle::LayerConfig& config() { return config_; }
  NetworkParts& network() { return parts_; }
  Schema& schema() { return parts_.schema; }

  int inputCount() const { return config_.inputs_size(); }
  // An input of any kind. It must have as many rows as the first.
  const Signal& input(int index);
  // The same, with any number of rows.
  const Signal& unmatchedInput(int index);
  // Dense or sparse rows, of the given width unless that is 0.
  const Signal& values(int index, int64_t width = 0);
  // The same, or null if the layer has no such input.
  const Signal* optionalValues(int index, int64_t width);
  const Signal& ids(int index, int64_t end, bool allowsNone = false);

  // The size that the config states, which is then required.
  int64_t statedSize() const;
  const Signal& output(int64_t width, const Rows& rows, Signal::Kind kind = Signal::Kind::kDense);
  // With the rows of the first input.
  const Signal& output(int64_t width) { return output(width, input(0).rows); }

  // A further output, which a reader names by its input_layer_argument.
  Signal& extraOutput(const std::string& name, int64_t width, const Rows& rows);

  // What an input's projection and weight are called, unless the config names them.
  std::string defaultName(int input) const;
  // The name of an input's weight, which is filled in if the config has none.
  const std::string& weightName(int input);
  // The weight that goes with an input. All of it gets a gradient.
  Parameter& weight(int input, int64_t rows, int64_t columns);
  // The same for a table, of which `useRows` gives a gradient to some rows.
  Parameter& table(int input, int64_t rows, int64_t columns);
  // Null if the table is not being trained.
  RowUse* useRows(Parameter& table, const HostEntries& entries);
  // Null if the config names none. A layer that calls one of these adds the bias itself.
  const Parameter* bias(int64_t size);
  // The same as a table of one column, for `useRows`.
  Parameter* biasTable(int64_t size);
  // The config's active_type. A layer that calls this applies it itself.
  const std::string& takeActivation();

  // Whether an input may be computed straight into columns of another signal.
  static bool isMovable(const Signal& signal);
  void moveInto(const Signal& part, const Signal& container, int64_t firstColumn);
  // A signal that is no layer's output.
  const Signal& internalSignal(int64_t width, const Rows& rows, bool needsGradient);

  // For the network.
  Signal* declaredOutput() const { return output_; }
  bool anythingNeedsGradient() const { return needsGradient_; }
  bool biasIsTaken() const { return biasIsTaken_; }
  bool activationIsTaken() const { return activationIsTaken_; }
  void checkEverythingIsUsed() const;

 private:
  void noteUse(Parameter& parameter, bool Parameter::*use);

  NetworkParts& parts_;
  paddle::LayerConfig& config_;
  std::set<int> usedInputs_;
  std::set<int> weightedInputs_;
  Signal* output_ = nullptr;
  bool needsGradient_ = false;
  bool biasIsTaken_ = false;
  bool activationIsTaken_ = false;
};

}  // namespace gserver
