#pragma once

#include <array>

// The matrices of Winograd's minimal filtering, in the Toom-Cook form: polynomials are evaluated
// at 0, at pairs of opposite points and at infinity, multiplied there, and interpolated.
// Each has a row for each point, so those of a pair differ only in the signs of odd columns.
namespace math::winograd {

template <int kPoints, int kColumns>
using PointMatrix = std::array<std::array<float, kColumns>, kPoints>;

// These keep rounding errors smallest. The last point, infinity, is left out.
template <int kPoints>
constexpr std::array<double, kPoints - 1> finitePoints() {
  if constexpr (kPoints == 6) {
    return {0, 0.625, -0.625, 1.5, -1.5};
  } else {
    return {0, 0.5, -0.5, 1, -1, 2, -2};
  }
}

// The powers of each point.
template <int kPoints, int kTerms>
constexpr PointMatrix<kPoints, kTerms> evaluation() {
  PointMatrix<kPoints, kTerms> matrix{};
  for (int i = 0; i + 1 < kPoints; ++i) {
    double power = 1;
    for (float& entry : matrix[i]) {
      entry = static_cast<float>(power);
      power *= finitePoints<kPoints>()[i];
    }
  }
  matrix.back().back() = 1;
  return matrix;
}

// The coefficients of each point's Lagrange polynomial.
template <int kPoints>
constexpr PointMatrix<kPoints, kPoints> interpolation() {
  constexpr auto kFinite = finitePoints<kPoints>();
  PointMatrix<kPoints, kPoints> matrix{};
  for (int i = 0; i < kPoints; ++i) {
    std::array<double, kPoints> terms{1};
    double divisor = 1;
    for (int root = 0; root + 1 < kPoints; ++root) {
      if (root == i) continue;
      for (int k = kPoints - 1; k >= 0; --k) {
        terms[k] = (k > 0 ? terms[k - 1] : 0) - kFinite[root] * terms[k];
      }
      if (i + 1 < kPoints) divisor *= kFinite[i] - kFinite[root];
    }
    for (int k = 0; k < kPoints; ++k) matrix[i][k] = static_cast<float>(terms[k] / divisor);
  }
  return matrix;
}

template <int kPoints, int kTerms>
inline constexpr auto kEvaluation = evaluation<kPoints, kTerms>();
template <int kPoints>
inline constexpr auto kInterpolation = interpolation<kPoints>();

}  // namespace math::winograd
