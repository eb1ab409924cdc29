#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gserver/parameters/parameter.h"
#include "gserver/parameters/sparse_pattern.h"
#include "gserver/parameters/update_rule.h"
#include "math/matrix.h"

namespace gserver {

// A trained parameter with its rule and the arrays that the rule needs.
struct TrainedParameter {
  const Parameter* parameter;
  UpdateRule rule;
  std::array<math::View, kStateCount> states = {};

  const math::View& state(State which) const { return states[static_cast<size_t>(which)]; }
};

// The parameters of a model, in the order of its config. Layers declare them; what the config
// leaves out is then written into it.
class ParameterSet {
 public:
  // `ranks` may be null for a job of one.
  ParameterSet(paddle::ModelConfig& model, bool trains, math::Communicator* ranks = nullptr);

  // Null unless there are several.
  math::Communicator* ranks() const { return ranks_; }

  // A config may give a bias any dims, and a weight one or three, that hold as many values.
  Parameter& declareWeight(const std::string& name, int64_t rows, int64_t columns);
  Parameter& declareBias(const std::string& name, int64_t size);
  Parameter& declareBiasColumn(const std::string& name, int64_t size);
  // For a weight with `is_sparse`. Then declare it as one column of the pattern's capacity.
  const SparsePattern& declarePattern(const std::string& name, int64_t rows, int64_t columns);

  // A parameter's entry, added if absent, so that a layer can fill in defaults before declaring.
  paddle::ParameterConfig& configOf(const std::string& name);
  const paddle::ModelConfig& model() const { return model_; }

  // Figures that a layer adds up over all the networks of the model.
  std::vector<double>& tallyOf(const std::string& layerName) { return tallies_[layerName]; }
  std::map<std::string, std::vector<double>>& tallies() { return tallies_; }

  // One matrix whose rows are those of `parts` in turn, or null if they cannot be laid out so.
  const Parameter* stack(const std::vector<Parameter*>& parts);

  // Call after each network's declarations, with several ranks. Until `allocate`, it shards the
  // tables that layers read only by rows.
  void shardTables();

  // Call once, after all declarations. A table whose rows are updated one by one keeps each
  // row's state beside it.
  void allocate(math::Device& device, const paddle::OptimizationConfig& settings);

  // Of a sharded table, these give this rank's shard.
  const Parameter& operator[](int index) const {
    const Parameter& parameter = parameters_[index];
    return parameter.shard != nullptr ? *parameter.shard : parameter;
  }
  const std::vector<TrainedParameter>& trained() const { return trained_; }
  // With several ranks, the gradients of all that is not sharded, a few in each contiguous view.
  const std::vector<math::View>& gradientBuckets() const { return buckets_; }

 private:
  struct Stack {
    Parameter whole;
    std::vector<Parameter*> parts;
  };

  // The same values in other rows.
  struct Reshaped {
    Parameter parameter;
    const Parameter* original;

    void shareViews();
  };

  Parameter& reshaped(Parameter& original, int64_t rows, int64_t columns);
  Parameter& declare(const std::string& name, int64_t rows, int64_t columns, bool isBias);
  int numberOf(const std::string& name);
  void giveShape(int index, int64_t rows, int64_t columns);
  void adoptUnused();
  math::View newMatrix(math::Device& device, int64_t rows, int64_t columns);
  math::View newGradient(math::Device& device, const Parameter& parameter);
  void placeValues(math::Device& device, Parameter& parameter, bool averages);
  void placeTrained(math::Device& device, Parameter& parameter, TrainedParameter& trained);

  paddle::ModelConfig& model_;
  bool trains_;
  math::Communicator* ranks_;
  std::deque<Parameter> parameters_;
  std::deque<Parameter> shards_;
  std::deque<Stack> stacks_;
  std::deque<Reshaped> reshaped_;
  std::deque<SparsePattern> patterns_;
  std::map<std::string, std::vector<double>> tallies_;
  std::vector<TrainedParameter> trained_;
  std::vector<std::unique_ptr<math::Matrix>> matrices_;
  std::vector<math::View> buckets_;
};

}  // namespace gserver
