#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "gserver/layers/projections.h"

// What the config of a mixed or concat2 layer may name.
namespace gserver {

struct ProjectionType {
  std::string_view name;
  // The term of input number `input`, which must be `width` wide.
  std::unique_ptr<Projection> (*make)(LayerSetup& setup, int input, int64_t width);
  // Its width where the config states none, or 0. Null if its input never fixes it.
  int64_t (*ownWidth)(const paddle::ProjectionConfig& config, const Signal& x) = nullptr;
};

// A term of two inputs. Both `config.input_indices()` are known to be inputs of the layer.
struct OperatorType {
  std::string_view name;
  std::unique_ptr<Projection> (*make)(LayerSetup& setup, const paddle::OperatorConfig& config,
                                      int64_t width);
};

std::span<const ProjectionType> projectionTypes();
std::span<const OperatorType> operatorTypes();

// Those that families add.
std::vector<ProjectionType> imageProjectionTypes();
std::vector<OperatorType> imageOperatorTypes();

}  // namespace gserver
