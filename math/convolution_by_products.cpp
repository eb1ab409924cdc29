#include "math/convolution_by_products.h"

#include <algorithm>

#include "math/windows.h"

namespace math {
namespace {

using Pass = Convolution::Pass;

constexpr int64_t kAlignment = 64;  // elements: what cuBLAS's fastest kernels ask for

Target putIn(const View& view, bool adds) { return adds ? addTo(view) : assign(view); }

template <class Kernel>
Operation mapping(Kernel kernel, const Target& to, const View& from,
                  const std::vector<int>& numbers) {
  KernelCall call{kernel.id, to.view, {to, {from}}, {}};
  for (const int number : numbers) call.numbers.push_back({.integer = number});
  return {.work = call, .origin = {}};
}

Operation product(const DenseProduct& product) { return {.work = product, .origin = {}}; }

}  // namespace

ConvolutionByProducts::ConvolutionByProducts(const Convolution& convolution, int64_t room)
    : convolution_(convolution) {
  const auto& [pass, shape, c, adds, a, b] = convolution;
  images_ = pass == Pass::kImageGradient ? c : a;
  outputs_ = pass == Pass::kOutput ? c : pass == Pass::kImageGradient ? a : b;
  weights_ = pass == Pass::kWeightGradient ? c : b;
  weights_.rows = shape.filters;
  weights_.stride = weights_.columns = shape.groupChannels() * shape.taps();
  channelsAtOnce_ =
      std::clamp<int64_t>(room / shape.positions() / shape.taps(), 1, shape.groupChannels());
  const int64_t widest = std::max<int64_t>(channelsAtOnce_ * shape.taps(), shape.groupFilters());
  imagesAtOnce_ = std::clamp<int64_t>(room / shape.positions() / widest, 1, a.rows);
}

int64_t ConvolutionByProducts::patchElements() const {
  const ConvolutionShape& shape = convolution_.shape;
  const int64_t elements = imagesAtOnce_ * shape.positions() * channelsAtOnce_ * shape.taps();
  return (elements + kAlignment - 1) / kAlignment * kAlignment;
}

size_t ConvolutionByProducts::workspaceBytes() const {
  const ConvolutionShape& shape = convolution_.shape;
  return (patchElements() + imagesAtOnce_ * shape.positions() * shape.groupFilters()) *
         kElementBytes;
}

std::vector<Operation> ConvolutionByProducts::operations(const Buffer& workspace,
                                                         const std::string& origin) const {
  std::vector<Operation> steps;
  for (int64_t first = 0; first < images_.rows; first += imagesAtOnce_) {
    for (int group = 0; group < convolution_.shape.groups; ++group) {
      addPiece(steps, workspace, first, group);
    }
  }
  for (Operation& step : steps) step.origin = origin;
  return steps;
}

// `patches` and `results` have a row for each position of each image: results = patches weights'.
void ConvolutionByProducts::addPiece(std::vector<Operation>& steps, const Buffer& workspace,
                                     int64_t firstImage, int group) const {
  const ConvolutionShape& shape = convolution_.shape;
  const Pass pass = convolution_.pass;
  const bool adds = convolution_.adds;
  const int64_t count = std::min(imagesAtOnce_, images_.rows - firstImage);
  const int64_t filters = shape.groupFilters();
  const auto positions = static_cast<int>(shape.positions());
  const View results{&workspace, patchElements(), count * positions, filters, filters};
  const View outputs = outputs_.rowRange(firstImage, count)
                           .columnRange(group * filters * positions, filters * positions);
  const std::vector<int> order = {shape.groupFilters(), positions, positions};
  const Windows windows{shape.down, shape.across};
  const auto numbers = windows.numbers();
  std::vector<int> sliding(numbers.begin(), numbers.end());
  sliding.push_back(windows.dilations());

  if (pass != Pass::kOutput) {
    steps.push_back(mapping(kernels::channelsLast, assign(results), outputs, order));
  }
  for (int64_t first = 0; first < shape.groupChannels(); first += channelsAtOnce_) {
    const int64_t channels = std::min(channelsAtOnce_, shape.groupChannels() - first);
    const int64_t depth = channels * shape.taps();
    const View patches{&workspace, 0, results.rows, depth, depth};
    const View weights =
        weights_.rowRange(group * filters, filters).columnRange(first * shape.taps(), depth);
    const View images =
        images_.rowRange(firstImage, count)
            .columnRange((int64_t{group} * shape.groupChannels() + first) * shape.pixels(),
                         channels * shape.pixels());
    if (pass == Pass::kImageGradient) {
      steps.push_back(product({assign(patches), results, weights}));
      steps.push_back(mapping(kernels::foldPatches, putIn(images, adds), patches, sliding));
      continue;
    }
    steps.push_back(mapping(kernels::unfoldPatches, assign(patches), images, sliding));
    steps.push_back(
        pass == Pass::kOutput
            ? product({putIn(results, first > 0), patches, weights, false, true})
            : product({putIn(weights, adds || firstImage > 0), results, patches, true, false}));
  }
  if (pass == Pass::kOutput) {
    steps.push_back(mapping(kernels::channelsFirst, putIn(outputs, adds), results, order));
  }
}

}  // namespace math
