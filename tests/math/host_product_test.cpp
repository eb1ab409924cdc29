#include "math/cpu/host_product.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

#include "math/cpu/blas.h"

namespace math {
namespace {

// Small whole numbers, whose sums are exact in any order. NaNs lie between the rows.
struct Guarded {
  Guarded(int rows, int columns, bool isTransposed, double density, std::mt19937& random) {
    constexpr int kSpareVector = 16;
    const int64_t stride = (isTransposed ? rows : columns) + static_cast<int>(random() % 3);
    values.assign((isTransposed ? columns : rows) * stride + kSpareVector, NAN);
    matrix = {{values.data(), stride}, isTransposed};
    std::bernoulli_distribution isThere(density);
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        at(row, column) = isThere(random) ? static_cast<float>(random() % 9) - 4 : 0;
      }
    }
  }

  float& at(int row, int column) const { return *matrix.from(row, column).stored.data; }

  std::vector<float> values;
  HostMatrix matrix;
};

void tryRandomProduct(unsigned seed) {
  std::mt19937 random(seed);
  std::array<int, 3> limits{8, 140, seed % 2 == 0 ? 140 : 1100};
  if (seed % 16 == 0) limits = {300, 300, 300};
  std::ranges::shuffle(limits, random);
  for (int& size : limits) size = static_cast<int>(random() % size);
  const auto [rows, columns, depth] = limits;
  const auto density = [&] { return std::array{0.05, 0.4, 1.0}[random() % 3]; };
  const bool adds = random() % 2 == 0;
  const Guarded a(rows, depth, random() % 2 == 0, density(), random);
  const Guarded b(depth, columns, random() % 3 == 0, density(), random);
  const Guarded c(rows, columns, false, 1, random);
  std::vector<float> wanted = c.values;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      float sum = adds ? c.at(i, j) : 0;
      for (int k = 0; k < depth; ++k) sum += a.at(i, k) * b.at(k, j);
      wanted[&c.at(i, j) - c.values.data()] = sum;
    }
  }
  HostProduct{c.matrix, a.matrix, b.matrix, rows, columns, depth, adds}.run();
  const auto isSame = [](float x, float y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  EXPECT_TRUE(std::ranges::equal(c.values, wanted, isSame)) << "seed " << seed;
}

TEST(HostProduct, IsExactForAnyShapeAndDensityWithEveryInstructionSet) {
  prepareBlas();
  const int64_t supported = hwy::SupportedTargets();
  for (int64_t left = supported; left != 0; left &= left - 1) {
    hwy::GetChosenTarget().Update(left);
    for (unsigned seed = 0; seed < 400; ++seed) tryRandomProduct(seed);
  }
  hwy::GetChosenTarget().Update(supported);
}

TEST(HostProduct, DoesNotTakeNanForZero) {
  constexpr int kSide = 96;
  std::mt19937 random(0);
  const Guarded a(kSide, kSide, false, 0.05, random), b(kSide, kSide, false, 1, random);
  const Guarded c(kSide, kSide, false, 1, random);
  a.at(7, 50) = NAN;
  HostProduct{c.matrix, a.matrix, b.matrix, kSide, kSide, kSide, false}.run();
  EXPECT_TRUE(std::isnan(c.at(7, 0)));
  EXPECT_FALSE(std::isnan(c.at(8, 0)));
}

}  // namespace
}  // namespace math
