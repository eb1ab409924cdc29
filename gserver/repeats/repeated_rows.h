#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gserver/repeats/row_merging.h"

namespace gserver {

class BatchPlan;
class LayerStack;
class ModelOutline;
struct NetworkParts;
struct Signal;

// Where some columns of a layer's output are found after a step.
struct HeldRows {
  const Signal* signal;
  std::span<const int32_t> rows;  // for each row of the batch; empty if the signal has them all
};

// Builds a model's top level so that repeated rows are computed once. A layer that depends only on
// a few slots of ids or sparse rows gets a row for each distinct content of those slots. Its result
// is spread over the rows of its readers, and their gradients are added up. The layers themselves
// know nothing of it: they are given inputs with fewer rows.
class RepeatedRows {
 public:
  RepeatedRows(NetworkParts& network, LayerStack& layers);
  ~RepeatedRows();

  // Afterwards the outputs of the model and the inputs of its evaluators have all their rows.
  void addLayers(const ModelOutline& outline, RowMerging merging, bool isOnHost);
  // The same for any other layer, if there is one of that name. Call it before any batch runs.
  void provideAllRows(const std::string& layer);
  // For reading a layer without that: its parts, side by side. Empty if there is no such layer.
  std::vector<HeldRows> heldRows(const std::string& layer, const BatchPlan& plan) const;

 private:
  class Builder;
  std::unique_ptr<Builder> builder_;
};

}  // namespace gserver
