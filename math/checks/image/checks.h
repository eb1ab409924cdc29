#pragma once

#include "math/checks/trial.h"

namespace math::checks::image {

// The size of an image. Its formulas read a batch whose rows have that size.
struct Size {
  struct Place {
    int channel, y, x;
  };

  int pixels() const { return height * width; }
  int all() const { return channels * pixels(); }
  Place placeOf(int column) const {
    return {column / pixels(), column / width % height, column % width};
  }
  // Zero outside the image.
  double at(const Array& batch, int row, int channel, int y, int x) const {
    const bool isInside =
        channel >= 0 && channel < channels && y >= 0 && y < height && x >= 0 && x < width;
    return isInside ? batch(row, (channel * height + y) * width + x) : 0;
  }

  int channels, height, width;
};

// A small size that differs from form to form. Some have one pixel, and some several vectors.
inline Size sizeFor(const Trial& t) {
  if (t.columns == 1) return {t.rows == 1 ? 1 : 19, 1, 1};
  return {2 + t.columns % 3, 2 + t.columns % 4, 3 + t.columns % 5};
}

void addNormalisationChecks(Checks& checks);
void addWindowChecks(Checks& checks);

}  // namespace math::checks::image
