#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "math/convolution.h"
#include "math/operation.h"

namespace math {

// A convolution as shared kernels and dense products, for a device that has nothing better.
// It unfolds the patches of a few images, or of a few channels of one, at a time.
class ConvolutionByProducts {
 public:
  static constexpr int64_t kUsualRoom = 16 << 20;

  // The patches take at most `room` elements, unless one channel of one image needs more.
  explicit ConvolutionByProducts(const Convolution& convolution, int64_t room = kUsualRoom);

  size_t workspaceBytes() const;
  // They must run in this order. The workspace may hold anything before, and is free afterwards.
  std::vector<Operation> operations(const Buffer& workspace, const std::string& origin) const;

 private:
  int64_t patchElements() const;
  void addPiece(std::vector<Operation>& steps, const Buffer& workspace, int64_t firstImage,
                int group) const;

  Convolution convolution_;
  View images_, outputs_, weights_;
  int64_t channelsAtOnce_;
  int64_t imagesAtOnce_;
};

// Room for convolutions that run one after another.
template <class DeviceBuffer>
class ConvolutionWorkspace {
 public:
  // Earlier users keep their smaller buffers, which add up to less than the latest.
  template <class... Context>
  const Buffer& atLeast(size_t bytes, const Context&... context) {
    if (buffers_.empty() || bytes > bytes_) {
      bytes_ = std::bit_ceil(bytes);
      buffers_.push_back(std::make_unique<DeviceBuffer>(context..., bytes_));
    }
    return *buffers_.back();
  }

 private:
  std::vector<std::unique_ptr<DeviceBuffer>> buffers_;
  size_t bytes_ = 0;
};

}  // namespace math
