// Convolution of any shape, as panel products that read their patches from a padded copy of the
// source. Nothing is unfolded.
#include <algorithm>

#include "math/cpu/convolution_method.h"

namespace math {
namespace {

// So many pixels of a panel stay in the nearest cache.
constexpr int kChunkPixels = 264;

// Along one axis, the result pixels first, first + step, ... read the same taps. With a stride,
// the way back has several such phases. The n-th reads source pixel n * sourceStep + shift.
struct AxisPhase {
  struct Tap {
    int index;
    int shift;
  };
  int first;
  std::vector<Tap> taps;
};

struct Axis {
  Axis(const Slide& slide, bool backward)
      : step(backward ? slide.stride : 1), sourceStep(backward ? 1 : slide.stride) {
    const int results = backward ? slide.size : slide.positions;
    int64_t last = (backward ? slide.positions : slide.size) - 1;
    for (int first = 0; first < std::min(step, results); ++first) {
      AxisPhase& phase = phases.emplace_back(AxisPhase{first, {}});
      for (int tap = 0; tap < slide.window; ++tap) {
        const int reach = tap * slide.dilation - slide.padding;
        if ((first - reach) % step != 0) continue;
        const int shift = backward ? (first - reach) / step : reach;
        phase.taps.push_back({tap, shift});
        margin = std::max(margin, -shift);
        last = std::max(last, int64_t{(results - 1 - first) / step} * sourceStep + shift);
      }
    }
    paddedSize = requireOffset(static_cast<double>(margin + last + 1));
  }

  int step;
  int sourceStep;
  std::vector<AxisPhase> phases;
  int margin = 0;  // of zeros before the source
  int paddedSize;
};

// The product for the result pixels that are in one phase along each axis.
struct Phase {
  std::vector<int> taps;
  int64_t packedStart;               // of its [panels][source channels][taps][lanes]
  std::vector<int32_t> patchPlaces;  // of each channel's taps, from a patch's corner
  std::vector<int32_t> corners;      // of each pixel's patch in the padded source
  std::vector<int32_t> panelPlaces;  // of each pixel in its chunk
  std::vector<int32_t> chunkStarts;  // within those two
};

class DirectMethod final : public ConvolutionMethod {
 public:
  explicit DirectMethod(const Filtering& filtering)
      : f_(filtering),
        loops_(convolutionLoops()),
        width_(f_.resultChannels > loops_.lanes ? 2 * loops_.lanes : loops_.lanes),
        multiply_(width_ > loops_.lanes ? loops_.multiplyWide : loops_.multiplyNarrow),
        panels_(ceilDivide(f_.resultChannels, width_)),
        chunks_(ceilDivide(f_.resultPixels, kChunkPixels)),
        down_(f_.shape.down, f_.isBackward),
        across_(f_.shape.across, f_.isBackward),
        // An odd number of cache lines, so that planes do not compete for the same sets.
        planeSize_((ceilDivide(int64_t{down_.paddedSize} * across_.paddedSize, 16) | 1) * 16),
        paddedSize_(requireOffset(static_cast<double>(planeSize_) * f_.sourceChannels)),
        gradientRows_(evenOffsets(f_.sourceChannels * f_.shape.taps(), width_)) {
    for (const AxisPhase& down : down_.phases) {
      for (const AxisPhase& across : across_.phases) addPhase(down, across);
    }
  }

  int64_t packedSize() const override { return packedSize_; }

  void pack(float* packed, const float* weights, int source) const override {
    for (const Phase& phase : phases_) {
      const int64_t taps = std::ssize(phase.taps);
      for (int result = 0; result < f_.resultChannels; ++result) {
        const float* from = weights + f_.weightsAt(source, result);
        float* to =
            packed + panelStart(phase, result / width_) + source * taps * width_ + result % width_;
        for (int64_t i = 0; i < taps; ++i) to[i * width_] = from[phase.taps[i]];
      }
    }
  }

  void apply(const ImageRows& results, bool adds, const ImageRows& sources,
             const float* packed) const override {
    const auto [padded, chunk] = threadScratch({paddedSize_, kChunkPixels * width_});
    std::fill_n(padded, paddedSize_, 0.0F);
    for (int64_t row = 0; row < sources.count; ++row) {
      copyInside(padded, sources[row]);
      for (int64_t panel = 0; panel < panels_; ++panel) {
        for (int64_t i = 0; i < chunks_; ++i) {
          for (const Phase& phase : phases_) {
            multiply_({chunk, phase.panelPlaces.data() + phase.chunkStarts[i], padded,
                       cornersOf(phase, i), phase.patchPlaces, packed + panelStart(phase, panel),
                       width_});
          }
          loops_.transpose(results[row] + chunkStart(panel, i), f_.resultPixels, chunk, width_,
                           pixelsOf(i), channelsOf(panel), adds);
        }
      }
    }
  }

  void sumWeightGradient(float* gradient, const ImageRows& sources,
                         const ImageRows& results) const override {
    const Phase& phase = phases_.front();
    const auto [padded, chunk, sums] =
        threadScratch({paddedSize_, kChunkPixels * width_, packedSize_});
    std::fill_n(padded, paddedSize_, 0.0F);
    std::fill_n(sums, packedSize_, 0.0F);
    for (int64_t row = 0; row < sources.count; ++row) {
      copyInside(padded, sources[row]);
      for (int64_t panel = 0; panel < panels_; ++panel) {
        for (int64_t i = 0; i < chunks_; ++i) {
          loops_.transpose(chunk, width_, results[row] + chunkStart(panel, i), f_.resultPixels,
                           channelsOf(panel), pixelsOf(i), false);
          multiply_({sums + panelStart(phase, panel), gradientRows_.data(), padded,
                     phase.patchPlaces, cornersOf(phase, i), chunk, width_, true});
        }
      }
    }
    const auto depth = static_cast<int>(phase.patchPlaces.size());
    for (int64_t panel = 0; panel < panels_; ++panel) {
      loops_.transpose(gradient + panel * width_ * depth, depth, sums + panelStart(phase, panel),
                       width_, depth, channelsOf(panel), false);
    }
  }

 private:
  void addPhase(const AxisPhase& down, const AxisPhase& across) {
    Phase& phase = phases_.emplace_back();
    std::vector<int32_t> tapPlaces;
    for (const auto& u : down.taps) {
      for (const auto& v : across.taps) {
        phase.taps.push_back(u.index * f_.shape.across.window + v.index);
        tapPlaces.push_back((down_.margin + u.shift) * across_.paddedSize + across_.margin +
                            v.shift);
      }
    }
    for (const int32_t plane : evenOffsets(f_.sourceChannels, planeSize_)) {
      for (const int32_t place : tapPlaces) phase.patchPlaces.push_back(plane + place);
    }
    phase.packedStart = packedSize_;
    packedSize_ = panelStart(phase, panels_);
    for (int y = down.first; y < f_.resultHeight; y += down_.step) {
      for (int x = across.first; x < f_.resultWidth; x += across_.step) {
        const int pixel = y * f_.resultWidth + x;
        phase.chunkStarts.resize(pixel / kChunkPixels + 1, std::ssize(phase.corners));
        phase.corners.push_back(y / down_.step * down_.sourceStep * across_.paddedSize +
                                x / across_.step * across_.sourceStep);
        phase.panelPlaces.push_back(static_cast<int32_t>(pixel % kChunkPixels * width_));
      }
    }
    phase.chunkStarts.resize(chunks_ + 1, std::ssize(phase.corners));
  }

  void copyInside(float* padded, const float* source) const {
    for (int64_t channel = 0; channel < f_.sourceChannels; ++channel) {
      float* line = padded + channel * planeSize_ + int64_t{down_.margin} * across_.paddedSize +
                    across_.margin;
      for (int y = 0; y < f_.sourceHeight; ++y, line += across_.paddedSize) {
        std::copy_n(source, f_.sourceWidth, line);
        source += f_.sourceWidth;
      }
    }
  }

  static Offsets cornersOf(const Phase& phase, int64_t chunk) {
    const int32_t* corners = phase.corners.data();
    return {corners + phase.chunkStarts[chunk], corners + phase.chunkStarts[chunk + 1]};
  }
  int64_t panelStart(const Phase& phase, int64_t panel) const {
    return phase.packedStart + panel * std::ssize(phase.patchPlaces) * width_;
  }
  int64_t chunkStart(int64_t panel, int64_t chunk) const {
    return panel * width_ * f_.resultPixels + chunk * kChunkPixels;
  }
  int pixelsOf(int64_t chunk) const {
    return static_cast<int>(
        std::min<int64_t>(kChunkPixels, f_.resultPixels - chunk * kChunkPixels));
  }
  int channelsOf(int64_t panel) const {
    return static_cast<int>(std::min(width_, f_.resultChannels - panel * width_));
  }

  Filtering f_;
  ConvolutionLoops loops_;
  int64_t width_;  // of a panel
  void (*multiply_)(const PanelProduct&);
  int64_t panels_;
  int64_t chunks_;
  Axis down_, across_;
  int64_t planeSize_;
  int64_t paddedSize_;
  std::vector<int32_t> gradientRows_;
  std::vector<Phase> phases_;
  int64_t packedSize_ = 0;
};

}  // namespace

std::unique_ptr<ConvolutionMethod> makeDirectMethod(const Filtering& filtering) {
  return std::make_unique<DirectMethod>(filtering);
}

}  // namespace math
