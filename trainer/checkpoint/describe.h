#pragma once

#include <vector>

#include "gserver/parameters/stored_array.h"
#include "proto/ParameterConfig.pb.h"
#include "trainer/checkpoint/manifest.h"

// How a manifest describes a machine's arrays, for writing it and for comparing with it.
namespace trainer {

inline Shape shapeOf(const paddle::ParameterConfig& parameter) {
  if (parameter.dims().empty()) return {1, static_cast<int64_t>(parameter.size())};
  return Shape(parameter.dims().begin(), parameter.dims().end());
}

inline std::vector<Manifest::Array> describe(const std::vector<gserver::StateArray>& arrays) {
  std::vector<Manifest::Array> entries;
  for (const auto& state : arrays) {
    entries.push_back({state.parameter, state.role, state.array.size()});
  }
  return entries;
}

}  // namespace trainer
