#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "math/convolution.h"
#include "math/cpu/convolution_loops.h"

namespace math {

// The channels of one group in consecutive rows.
struct ImageRows {
  float* first;
  int64_t stride;
  int64_t count;

  float* operator[](int64_t row) const { return first + row * stride; }
};

// One group of a convolution, as a map from source to result: from images to outputs, or back.
struct Filtering {
  Filtering(const ConvolutionShape& whole, bool backward);

  // Where the taps from a source channel to a result channel start in the group's weights.
  int64_t weightsAt(int64_t source, int64_t result) const {
    return (isBackward ? source * resultChannels + result : result * sourceChannels + source) *
           shape.taps();
  }

  ConvolutionShape shape;
  bool isBackward;
  int sourceChannels, sourceHeight, sourceWidth;
  int resultChannels, resultHeight, resultWidth;
  int sourcePixels, resultPixels;
};

// A way to compute one group. Several threads use it at once.
class ConvolutionMethod {
 public:
  virtual ~ConvolutionMethod() = default;

  virtual int64_t packedSize() const = 0;
  // Puts the weights of one source channel into the form that `apply` reads.
  virtual void pack(float* packed, const float* weights, int source) const = 0;
  virtual void apply(const ImageRows& results, bool adds, const ImageRows& sources,
                     const float* packed) const = 0;
  // Assigns the gradient of a forward filtering's weights.
  virtual void sumWeightGradient(float* gradient, const ImageRows& sources,
                                 const ImageRows& results) const = 0;
};

std::unique_ptr<ConvolutionMethod> makeDirectMethod(const Filtering& filtering);
// Null unless it suits the shape and saves time.
std::unique_ptr<ConvolutionMethod> makeWinogradMethod(const Filtering& filtering);

inline int64_t ceilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

// 0, step, 2 * step and so on
std::vector<int32_t> evenOffsets(int64_t count, int64_t step);
// Throws unless offsets of 32 bits reach that many elements.
int32_t requireOffset(double elements);

// Floats that start on a cache line. They only grow, and lose their values when they do.
class AlignedFloats {
 public:
  float* reserve(int64_t count);
  float* data() const { return data_; }

 private:
  std::vector<float> storage_;
  float* data_ = nullptr;
};

// Working memory that all convolutions on this thread share, so that it stays in the cache.
float* reserveThreadScratch(int64_t count);

// The same, cut into arrays.
template <size_t kCount>
std::array<float*, kCount> threadScratch(const int64_t (&sizes)[kCount]) {
  constexpr int64_t kLine = 16;
  std::array<int64_t, kCount + 1> starts{};
  for (size_t i = 0; i < kCount; ++i)
    starts[i + 1] = starts[i] + ceilDivide(sizes[i], kLine) * kLine;
  float* all = reserveThreadScratch(starts.back());
  std::array<float*, kCount> arrays{};
  for (size_t i = 0; i < kCount; ++i) arrays[i] = all + starts[i];
  return arrays;
}

}  // namespace math
