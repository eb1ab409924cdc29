#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "proto/ModelConfig.pb.h"

namespace gserver {

// Which of a model's layers belong to which recurrent group, and how they are linked.
class ModelOutline {
 public:
  using Group = paddle::SubModelConfig;

  // Checks that the names fit together.
  explicit ModelOutline(paddle::ModelConfig& model);

  static bool isAgent(const paddle::LayerConfig& layer);

  paddle::LayerConfig& layer(const std::string& name) const;
  const Group& group(const std::string& name) const;
  // The group whose step has this layer, or null.
  const Group* homeOf(const std::string& name) const;
  // In running order. Null stands for the top level.
  const std::vector<paddle::LayerConfig*>& layersOf(const Group* group) const;
  // A layer that a group makes: what its step sees of an input or a memory, or one of its outputs.
  bool isLink(const std::string& name) const { return links_.contains(name); }

  // How often layers read it. What a group reads or returns has more than one reader.
  int readers(const std::string& name) const;
  // Whether anything has a use for it but being returned from its step.
  bool isRead(const std::string& name) const { return reads_.contains(name) || isEvaluated(name); }
  bool isEvaluated(const std::string& name) const { return evaluated_.contains(name); }
  bool isOutput(const std::string& name) const;
  bool hasGradientPrinted(const std::string& name) const;
  // Those of a group come after those of the network around it.
  std::vector<const paddle::EvaluatorConfig*> evaluators() const;

 private:
  void addGroup(const Group& group);
  void addLink(const std::string& name, const Group* home);

  const paddle::ModelConfig& model_;
  std::map<std::string, paddle::LayerConfig*> layers_;
  std::map<std::string, const Group*> groups_;
  std::map<std::string, const Group*> homes_;  // of the layers within groups
  std::map<const Group*, std::vector<paddle::LayerConfig*>> members_;
  std::set<std::string> links_;
  std::map<std::string, int> reads_;
  std::set<std::string> returned_;
  std::set<std::string> evaluated_;
};

}  // namespace gserver
