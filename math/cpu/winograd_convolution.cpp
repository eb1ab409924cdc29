// Winograd's minimal filtering for 3 x 3 and 5 x 5 windows with a stride of 1 (Lavin and Gray,
// "Fast Algorithms for Convolutional Neural Networks"). A tile of 4 x 4 results takes one product
// at each of 36 or 64 points, in place of 144 or 400.
#include <algorithm>

#include "math/cpu/convolution_method.h"

namespace math {
namespace {

constexpr int kSide = kWinogradOutputSide;
constexpr int64_t kMostLanes = 32;  // in a panel, on any CPU
constexpr int64_t kMostPoints = 64;
// Fewer tiles at once do not repay fetching the weights, and more leave the cache.
constexpr int64_t kLeastTiles = 16;
constexpr int64_t kMostTiles = 36;

int64_t tilesOf(const Filtering& f) {
  return ceilDivide(f.resultHeight, kSide) * ceilDivide(f.resultWidth, kSide);
}

// A few images with their channels last: [panels][images * pixels + 1][lanes]. The extra pixel
// stands for all that lie outside an image.
class TiledImages {
 public:
  TiledImages(const ConvolutionLoops& loops, int channels, int height, int width, int64_t images)
      : loops_(loops),
        lanes_(2 * int64_t{loops.lanes}),
        channels_(channels),
        height_(height),
        width_(width),
        pixels_(height * width),
        outside_(requireOffset(static_cast<double>(images * pixels_ * lanes_))) {}

  int64_t panels() const { return ceilDivide(channels_, lanes_); }
  int64_t panelSize() const { return outside_ + lanes_; }
  int64_t size() const { return panels() * panelSize(); }

  void addTile(int64_t image, int top, int left, int side) {
    tileSize_ = int64_t{side} * side;
    for (int64_t y = top; y < top + side; ++y) {
      for (int64_t x = left; x < left + side; ++x) {
        const bool isInside = y >= 0 && y < height_ && x >= 0 && x < width_;
        places_.push_back(isInside
                              ? static_cast<int32_t>((image * pixels_ + y * width_ + x) * lanes_)
                              : outside_);
      }
    }
  }
  const int32_t* places(int64_t tile) const { return &places_[tile * tileSize_]; }

  void load(float* tiled, const ImageRows& rows) const {
    for (int64_t panel = 0; panel < panels(); ++panel, tiled += panelSize()) {
      for (int64_t i = 0; i < rows.count; ++i) {
        loops_.transpose(tiled + i * pixels_ * lanes_, lanes_, rows[i] + panel * lanes_ * pixels_,
                         pixels_, channelsOf(panel), pixels_, false);
      }
      std::fill_n(tiled + outside_, lanes_, 0.0F);
    }
  }

  void store(const ImageRows& rows, const float* tiled, bool adds) const {
    for (int64_t panel = 0; panel < panels(); ++panel, tiled += panelSize()) {
      for (int64_t i = 0; i < rows.count; ++i) {
        loops_.transpose(rows[i] + panel * lanes_ * pixels_, pixels_, tiled + i * pixels_ * lanes_,
                         lanes_, pixels_, channelsOf(panel), adds);
      }
    }
  }

  int channelsOf(int64_t panel) const {
    return static_cast<int>(std::min(lanes_, channels_ - panel * lanes_));
  }

 private:
  ConvolutionLoops loops_;
  int64_t lanes_;
  int channels_, height_, width_, pixels_;
  int32_t outside_;
  int64_t tileSize_ = 0;
  std::vector<int32_t> places_;
};

// Transformed tiles are [panels][tiles][points][lanes], and transformed weights
// [result panels][points][source channels][lanes].
class WinogradMethod final : public ConvolutionMethod {
 public:
  explicit WinogradMethod(const Filtering& filtering)
      : f_(filtering),
        loops_(convolutionLoops()),
        window_(f_.shape.down.window),
        transforms_(window_ == 3 ? loops_.window3 : loops_.window5),
        lanes_(2 * int64_t{loops_.lanes}),
        points_(int64_t{window_ + kSide - 1} * (window_ + kSide - 1)),
        tileStride_((points_ + 1) * lanes_),  // the spare point spreads tiles over the cache's sets
        pointStride_(f_.sourceChannels * lanes_),
        imagesAtOnce_(ceilDivide(kLeastTiles, tilesOf(f_))),
        tilesAtOnce_(ceilDivide(imagesAtOnce_ * tilesOf(f_),
                                ceilDivide(imagesAtOnce_ * tilesOf(f_), kMostTiles))),
        sources_(loops_, f_.sourceChannels, f_.sourceHeight, f_.sourceWidth, imagesAtOnce_),
        results_(loops_, f_.resultChannels, f_.resultHeight, f_.resultWidth, imagesAtOnce_),
        tilePlaces_(evenOffsets(tilesAtOnce_, tileStride_)),
        tapPlaces_(evenOffsets(f_.shape.taps(), lanes_)),
        weightRows_(evenOffsets(f_.sourceChannels, lanes_)) {
    // The way back is a convolution with flipped weights.
    const auto margin = [&](const Slide& slide) {
      return f_.isBackward ? window_ - 1 - slide.padding : slide.padding;
    };
    if (f_.isBackward) std::ranges::reverse(tapPlaces_);
    for (int64_t image = 0; image < imagesAtOnce_; ++image) {
      for (int y = 0; y < f_.resultHeight; y += kSide) {
        for (int x = 0; x < f_.resultWidth; x += kSide) {
          sources_.addTile(image, y - margin(f_.shape.down), x - margin(f_.shape.across),
                           window_ + kSide - 1);
          results_.addTile(image, y, x, kSide);
        }
      }
    }
    for (int64_t c = 0; c < f_.sourceChannels; ++c) {
      channelPlaces_.push_back(static_cast<int32_t>(c / lanes_ * panelOfTiles() + c % lanes_));
    }
  }

  int64_t packedSize() const override { return weightsAt(results_.panels(), 0); }

  void pack(float* packed, const float* weights, int source) const override {
    float taps[kMostPoints * kMostLanes] = {};
    for (int64_t panel = 0; panel < results_.panels(); ++panel) {
      loops_.transpose(taps, lanes_, weights + f_.weightsAt(source, panel * lanes_),
                       f_.weightsAt(0, 1), results_.channelsOf(panel), window_ * window_, false);
      transforms_.weightsToPoints(
          {packed + weightsAt(panel, 0) + source * lanes_, pointStride_, taps, tapPlaces_.data()});
    }
  }

  void apply(const ImageRows& results, bool adds, const ImageRows& sources,
             const float* packed) const override {
    const Scratch scratch = reserve(0);
    for (int64_t row = 0; row < sources.count; row += imagesAtOnce_) {
      forEachPanel(scratch, someOf(sources, row), [&](int64_t panel, int64_t first, Offsets tiles) {
        for (int64_t point = 0; point < points_; ++point) {
          loops_.multiplyWide({scratch.resultPoints + point * lanes_, tiles.data(),
                               scratch.sourcePoints + point * lanes_, tiles, channelPlaces_,
                               packed + weightsAt(panel, point), lanes_});
        }
        transform(transforms_.outputsFromPoints, scratch.resultPoints, scratch.results, results_,
                  panel, first, tiles);
      });
      results_.store(someOf(results, row), scratch.results, adds);
    }
  }

  void sumWeightGradient(float* gradient, const ImageRows& sources,
                         const ImageRows& results) const override {
    const Scratch scratch = reserve(packedSize());
    std::fill_n(scratch.sums, packedSize(), 0.0F);
    for (int64_t row = 0; row < sources.count; row += imagesAtOnce_) {
      results_.load(scratch.results, someOf(results, row));
      forEachPanel(scratch, someOf(sources, row), [&](int64_t panel, int64_t first, Offsets tiles) {
        transform(transforms_.outputsToPoints, scratch.resultPoints, scratch.results, results_,
                  panel, first, tiles);
        for (int64_t point = 0; point < points_; ++point) {
          loops_.multiplyWide({scratch.sums + weightsAt(panel, point), weightRows_.data(),
                               scratch.sourcePoints + point * lanes_, channelPlaces_, tiles,
                               scratch.resultPoints + point * lanes_, tileStride_, true});
        }
      });
    }
    float taps[kMostPoints * kMostLanes];
    for (int64_t panel = 0; panel < results_.panels(); ++panel) {
      for (int64_t source = 0; source < f_.sourceChannels; ++source) {
        transforms_.weightsFromPoints({scratch.sums + weightsAt(panel, 0) + source * lanes_,
                                       pointStride_, taps, tapPlaces_.data()});
        loops_.transpose(gradient + f_.weightsAt(source, panel * lanes_), f_.weightsAt(0, 1), taps,
                         lanes_, window_ * window_, results_.channelsOf(panel), false);
      }
    }
  }

 private:
  struct Scratch {
    float *sources, *results, *sourcePoints, *resultPoints, *sums;
  };

  Scratch reserve(int64_t sums) const {
    const auto arrays = threadScratch({sources_.size(), results_.size(),
                                       sources_.panels() * panelOfTiles(), panelOfTiles(), sums});
    return {arrays[0], arrays[1], arrays[2], arrays[3], arrays[4]};
  }

  // Transforms the sources' tiles, a run at a time, and calls work(result panel, first tile, run).
  template <class Work>
  void forEachPanel(const Scratch& scratch, const ImageRows& sources, const Work& work) const {
    sources_.load(scratch.sources, sources);
    const int64_t count = sources.count * tilesOf(f_);
    for (int64_t first = 0; first < count; first += tilesAtOnce_) {
      const Offsets tiles = Offsets(tilePlaces_).first(std::min(tilesAtOnce_, count - first));
      for (int64_t panel = 0; panel < sources_.panels(); ++panel) {
        transform(transforms_.imageToPoints, scratch.sourcePoints + panel * panelOfTiles(),
                  scratch.sources, sources_, panel, first, tiles);
      }
      for (int64_t panel = 0; panel < results_.panels(); ++panel) work(panel, first, tiles);
    }
  }

  void transform(TransformLoop loop, float* points, float* tiled, const TiledImages& images,
                 int64_t panel, int64_t tile, Offsets tiles) const {
    for (const int32_t place : tiles) {
      loop({points + place, lanes_, tiled + panel * images.panelSize(), images.places(tile++)});
    }
  }

  ImageRows someOf(const ImageRows& rows, int64_t first) const {
    return {rows[first], rows.stride, std::min(imagesAtOnce_, rows.count - first)};
  }
  int64_t panelOfTiles() const { return tilesAtOnce_ * tileStride_ + lanes_; }
  int64_t weightsAt(int64_t panel, int64_t point) const {
    return (panel * points_ + point) * pointStride_;
  }

  Filtering f_;
  ConvolutionLoops loops_;
  int window_;
  WinogradLoops transforms_;
  int64_t lanes_;  // of a panel
  int64_t points_;
  int64_t tileStride_, pointStride_;
  int64_t imagesAtOnce_, tilesAtOnce_;
  TiledImages sources_, results_;
  std::vector<int32_t> tilePlaces_, tapPlaces_, weightRows_, channelPlaces_;
};

}  // namespace

std::unique_ptr<ConvolutionMethod> makeWinogradMethod(const Filtering& filtering) {
  constexpr int kLeastChannels = 8;          // fewer do not repay the transforms
  constexpr int64_t kMostWeights = 4 << 20;  // transformed; more would be fetched from memory
  const int window = filtering.shape.down.window;
  const auto suits = [&](const Slide& slide) {
    return slide.window == window && slide.stride == 1 && slide.dilation == 1;
  };
  if ((window != 3 && window != 5) || !suits(filtering.shape.down) ||
      !suits(filtering.shape.across)) {
    return nullptr;
  }
  const int64_t points = int64_t{window + kSide - 1} * (window + kSide - 1);
  if (std::min(filtering.sourceChannels, filtering.resultChannels) < kLeastChannels ||
      points * filtering.sourceChannels * filtering.resultChannels > kMostWeights ||
      2 * points * tilesOf(filtering) > filtering.resultPixels * filtering.shape.taps()) {
    return nullptr;
  }
  return std::make_unique<WinogradMethod>(filtering);
}

}  // namespace math
