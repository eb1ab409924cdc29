#include "math/windows.h"

namespace math {

void recordMaxima(Recorder& recorder, const View& y, const View& winners, const View& x,
                  const Windows& windows, const View& maxima, const View& places) {
  const auto launch = [&](auto kernel, const View& values, const View& indices, auto... sources) {
    launchOverWindows(recorder, kernel, values,
                      std::tuple(assign(values), assign(indices), sources...), windows);
  };
  if (!maxima) return launch(kernels::maxOfWindows, y, winners, x);
  launch(kernels::maxDownWindows, maxima, places, x);
  launch(kernels::maxAcrossWindows, y, winners, maxima, places);
}

void recordGradientOfMaxima(Recorder& recorder, const Target& dx, const View& dy,
                            const View& winners, const Windows& windows) {
  using dialect::declared::blocksInTurn;
  using dialect::declared::turnsOfWindows;
  if (dx.access == Access::kAssign) recorder.map(kernels::fill, dx, 0);
  const auto& [down, across] = windows;
  const int64_t blocks = dy.columns / down.positions / across.positions *
                         blocksInTurn(down.window, down.stride, down.positions) *
                         blocksInTurn(across.window, across.stride, across.positions);
  for (int i = 0; i < turnsOfWindows(down.window, down.stride); ++i) {
    for (int j = 0; j < turnsOfWindows(across.window, across.stride); ++j) {
      launchOverWindows(recorder, kernels::maxOfWindowsBackward, dy.columnRange(0, blocks),
                        std::tuple(addTo(dx.view), dy, winners), windows, 2 * i + j);
    }
  }
}

void convolveWithOwnFilters(Recorder& recorder, Convolution::Pass pass,
                            const ConvolutionShape& shape, const Target& c, const View& a,
                            const View& b) {
  constexpr std::array kKernelOfPass = {kernels::ownFiltersForward,
                                        kernels::ownFiltersImageGradient,
                                        kernels::ownFiltersWeightGradient};
  launchOverWindows(recorder, kKernelOfPass[static_cast<size_t>(pass)], c.view, std::tuple(c, a, b),
                    {shape.down, shape.across},
                    pass == Convolution::Pass::kImageGradient ? shape.filters : shape.channels);
}

}  // namespace math
