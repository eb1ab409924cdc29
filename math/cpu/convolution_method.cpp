#include "math/cpu/convolution_method.h"

#include <utility>

#include "math/error.h"

namespace math {

Filtering::Filtering(const ConvolutionShape& whole, bool backward)
    : shape(whole),
      isBackward(backward),
      sourceChannels(whole.groupChannels()),
      sourceHeight(whole.down.size),
      sourceWidth(whole.across.size),
      resultChannels(whole.groupFilters()),
      resultHeight(whole.down.positions),
      resultWidth(whole.across.positions) {
  if (backward) {
    std::swap(sourceChannels, resultChannels);
    std::swap(sourceHeight, resultHeight);
    std::swap(sourceWidth, resultWidth);
  }
  sourcePixels = sourceHeight * sourceWidth;
  resultPixels = resultHeight * resultWidth;
}

std::vector<int32_t> evenOffsets(int64_t count, int64_t step) {
  requireOffset(static_cast<double>(count * step));
  std::vector<int32_t> offsets(count);
  for (int64_t i = 0; i < count; ++i) offsets[i] = static_cast<int32_t>(i * step);
  return offsets;
}

int32_t requireOffset(double elements) {
  if (elements > INT32_MAX) {
    throw Error(
        "a convolution needs {:.3g} values for one padded image or for its filters, but "
        "about 2.1 billion is the most",
        elements);
  }
  return static_cast<int32_t>(elements);
}

float* AlignedFloats::reserve(int64_t count) {
  constexpr size_t kLineBytes = 64;
  const size_t needed = count + kLineBytes / sizeof(float);
  if (storage_.size() < needed) storage_.assign(needed, 0);
  void* start = storage_.data();
  size_t room = storage_.size() * sizeof(float);
  return data_ = static_cast<float*>(std::align(kLineBytes, count * sizeof(float), start, room));
}

float* reserveThreadScratch(int64_t count) {
  thread_local AlignedFloats scratch;
  return scratch.reserve(count);
}

}  // namespace math
