#include "gserver/layers/term_types.h"

#include <algorithm>

namespace gserver {
namespace {

using Config = paddle::ProjectionConfig;

int64_t sameWidth(const Config& /*config*/, const Signal& x) { return x.width; }

int64_t windowWidth(const Config& config, const Signal& x) {
  return x.width * std::max(1, config.context_length());
}

int64_t slicedWidth(const Config& config, const Signal& /*x*/) {
  int64_t width = 0;
  for (const auto& slice : config.slices()) width += int64_t{slice.end()} - slice.start();
  return std::max<int64_t>(0, width);
}

template <class Type>
std::vector<Type> joined(std::vector<Type> first, const std::vector<Type>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

std::span<const ProjectionType> projectionTypes() {
  static const auto kTypes = joined<ProjectionType>(
      {
          {"fc", makeMatrix},
          {"trans_fc", makeTransposedMatrix},
          {"table", makeLookUp},
          {"identity", makeIdentity, sameWidth},
          {"identity_offset", makeColumnRange},
          {"slice", makeSlices, slicedWidth},
          {"dot_mul", makeColumnWeights, sameWidth},
          {"scaling", makeOneWeight, sameWidth},
          {"context", makeContextWindow, windowWidth},
      },
      imageProjectionTypes());
  return kTypes;
}

std::span<const OperatorType> operatorTypes() {
  static const auto kTypes =
      joined<OperatorType>({{"dot_mul", makeElementProduct}}, imageOperatorTypes());
  return kTypes;
}

}  // namespace gserver
