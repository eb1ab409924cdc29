#pragma once

#include <array>
#include <tuple>

#include "math/convolution.h"
#include "math/kernels/image/kernels.h"
#include "math/recorder.h"

// Launching the image kernels that move a window.
namespace math {

// The largest window, stride, padding or dilation: those of both axes share one number.
inline constexpr int kLargestWindowSetting = 0xffff;

inline int pairOf(int down, int across) {
  return static_cast<int>(static_cast<uint32_t>(down) << 16 | static_cast<uint32_t>(across));
}

struct Windows {
  Slide down;
  Slide across;

  int dilations() const { return pairOf(down.dilation, across.dilation); }
  // A kernel's WINDOW_NUMBERS.
  std::array<int, 7> numbers() const {
    return {down.size,
            across.size,
            down.positions,
            across.positions,
            pairOf(down.window, across.window),
            pairOf(down.stride, across.stride),
            pairOf(down.padding, across.padding)};
  }
};

// The kernel's parameters are `operands`, WINDOW_NUMBERS and `more`.
template <class Kernel, class... Operands, class... More>
void launchOverWindows(Recorder& recorder, Kernel kernel, const View& domain,
                       const std::tuple<Operands...>& operands, const Windows& windows,
                       More... more) {
  std::apply([&](const auto&... arguments) { recorder.launch(kernel, domain, arguments...); },
             std::tuple_cat(operands, windows.numbers(), std::tuple(more...)));
}

// Max pooling; `winners` is optional. It takes two passes if given room for what maxDownWindows
// writes: `maxima`, and `places` if there are winners.
void recordMaxima(Recorder& recorder, const View& y, const View& winners, const View& x,
                  const Windows& windows, const View& maxima = {}, const View& places = {});
void recordGradientOfMaxima(Recorder& recorder, const Target& dx, const View& dy,
                            const View& winners, const Windows& windows);

// A pass of a convolution, without groups or dilation, whose weights have a row for each image.
void convolveWithOwnFilters(Recorder& recorder, Convolution::Pass pass,
                            const ConvolutionShape& shape, const Target& c, const View& a,
                            const View& b);

}  // namespace math
