#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gserver/layer.h"

namespace paddle {
class LayerConfig;
}

namespace gserver {

class ModelOutline;
struct NetworkParts;

// The layers of a model's top level, or of one recurrent step, in running order.
class LayerStack {
 public:
  using Visitor = std::function<void(const Signal& output)>;
  using Maker = std::function<std::unique_ptr<Layer>(LayerSetup& setup)>;

  void addLayers(NetworkParts& network, const ModelOutline& outline,
                 const std::vector<paddle::LayerConfig*>& layers);
  // With its finishing stages. Returns its output, which has no name in the network yet.
  // `make`, if given, takes the place of the type's own.
  Signal& addLayer(NetworkParts& network, paddle::LayerConfig& config, const LayerType& type,
                   const Maker& make = {});
  void add(std::string origin, std::unique_ptr<Layer> layer, bool runsBackward);
  // Makes `output` a layer's output, of which the stage added last is the end.
  void publish(NetworkParts& network, const ModelOutline& outline, const std::string& name,
               Signal& output);

  bool runsBackward() const;

  // See Layer.
  void plan(BatchPlan& plan) const;
  void forward(Step& step);
  void backward(Step& step, const Visitor& beforeLayer = {});
  void inspect(const BatchResults& results);
  void finishTrainingPass();

 private:
  struct Stage {
    std::string origin;
    std::unique_ptr<Layer> layer;
    bool runsBackward;
    std::vector<const Signal*> outputs = {};
  };

  std::vector<Stage> stages_;
};

}  // namespace gserver
