#include "math/cpu/host_product.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "math/cpu/blas.h"

namespace math {
namespace {

// Small whole numbers, whose sums are exact in any order. About `percent` of them are drawn, and
// the rest are 0. NaNs lie between the rows.
struct Guarded {
  Guarded(int rows, int columns, bool isTransposed, unsigned percent, std::mt19937& random) {
    constexpr int kSpareVector = 16;
    const int64_t stride = (isTransposed ? rows : columns) + static_cast<int>(random() % 3);
    values.assign((isTransposed ? columns : rows) * stride + kSpareVector, NAN);
    matrix = {{values.data(), stride}, isTransposed};
    (isTransposed ? across : down) = stride;
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        const auto bits = random();
        at(row, column) = bits % 100 < percent ? static_cast<float>(bits % 9) - 4 : 0;
      }
    }
  }

  float& at(int row, int column) const { return matrix.stored.data[row * down + column * across]; }

  std::vector<float> values;
  HostMatrix matrix;
  int64_t down = 1, across = 1;
};

void tryRandomProduct(unsigned seed) {
  std::mt19937 random(seed);
  std::array<int, 3> limits{8, 140, seed % 2 == 0 ? 140 : 1100};
  if (seed % 16 == 0) limits = {300, 300, 300};
  std::ranges::shuffle(limits, random);
  for (int& size : limits) size = static_cast<int>(random() % size);
  if (seed % 24 == 1) limits = {260, 130, 260};  // large enough for OpenBLAS
  const auto [rows, columns, depth] = limits;
  const auto density = [&] { return std::array{5U, 40U, 100U}[random() % 3]; };
  const bool adds = random() % 2 == 0;
  const Guarded a(rows, depth, random() % 2 == 0, density(), random);
  const Guarded b(depth, columns, random() % 3 == 0, density(), random);
  Guarded c(rows, columns, false, 100, random);
  const std::vector<float> before = c.values;
  std::vector<float> wanted = before;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      float sum = adds ? c.at(i, j) : 0;
      for (int k = 0; k < depth; ++k) sum += a.at(i, k) * b.at(k, j);
      wanted[&c.at(i, j) - c.values.data()] = sum;
    }
  }
  const int64_t supported = hwy::SupportedTargets();
  for (int64_t left = supported; left != 0; left &= left - 1) {
    hwy::GetChosenTarget().Update(left);
    std::ranges::copy(before, c.values.begin());
    HostProduct{c.matrix, a.matrix, b.matrix, rows, columns, depth, adds}.run();
    EXPECT_EQ(std::memcmp(c.values.data(), wanted.data(), wanted.size() * sizeof(float)), 0)
        << "seed " << seed << ", " << hwy::TargetName(left & -left);
  }
  hwy::GetChosenTarget().Update(supported);
}

TEST(HostProduct, IsExactForAnyShapeAndDensityWithEveryInstructionSet) {
  prepareBlas();
  for (unsigned seed = 0; seed < 240; ++seed) tryRandomProduct(seed);
}

TEST(HostProduct, DoesNotTakeNanForZero) {
  constexpr int kSide = 96;
  std::mt19937 random(0);
  const Guarded a(kSide, kSide, false, 5, random), b(kSide, kSide, false, 100, random);
  const Guarded c(kSide, kSide, false, 100, random);
  a.at(7, 50) = NAN;
  HostProduct{c.matrix, a.matrix, b.matrix, kSide, kSide, kSide, false}.run();
  EXPECT_TRUE(std::isnan(c.at(7, 0)));
  EXPECT_FALSE(std::isnan(c.at(8, 0)));
}

}  // namespace
}  // namespace math
