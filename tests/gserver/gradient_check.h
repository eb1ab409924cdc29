#pragma once

#include <fmt/core.h>

#include "gserver/layers/layer_types.h"
#include "tests/gserver/harness.h"

// Finite differences against the gradients of one family of layers.
namespace tests {

// The layer "y". It may read the layers of kInputs, in gradient_check.cpp.
struct Case {
  std::string type;
  std::string fields;
  std::string elsewhere = {};            // more of the model, after "y"
  std::string before = {};               // more layers, before it
  std::vector<SlotType> moreSlots = {};  // for the data layers among those
};

struct GradientSuite {
  std::vector<gserver::LayerType> types;  // each needs a case, unless it is listed next
  std::vector<std::string_view> withoutGradient;
  std::vector<Case> cases;
};

// Each test program defines it.
GradientSuite gradientSuite();

std::string in(const std::string& name, const std::string& more = "");
std::string term(const std::string& name, const std::string& type, const std::string& more = "");

}  // namespace tests
