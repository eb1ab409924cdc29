#include "gserver/parameters/initial_values.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "gserver/random.h"
#include "proto/ParameterConfig.pb.h"

namespace gserver {
namespace {

// Two independent values, each uniform in (-1, 1) or standard normal (by Box and Muller).
std::pair<float, float> drawPair(uint64_t bits, bool uniform) {
  const auto unit = [](uint64_t word) {
    return (static_cast<float>(word & 0x7fffff) + 0.5F) * 0x1p-23F;
  };
  const float u = unit(bits);
  const float v = unit(bits >> 32);
  if (uniform) return {2 * u - 1, 2 * v - 1};
  const float radius = std::sqrt(-2 * std::log(u));
  const float angle = 2 * std::numbers::pi_v<float> * v;
  return {radius * std::cos(angle), radius * std::sin(angle)};
}

}  // namespace

uint64_t initialStream(const paddle::ParameterConfig& config, uint64_t seed) {
  return XXH64(config.name().data(), config.name().size(),
               streamOf(seed, RandomUse::kInitialValues));
}

void drawInitialValues(const StoredArray& values, const paddle::ParameterConfig& config,
                       uint64_t seed, math::ThreadPool& pool) {
  constexpr int64_t kPieceSize = 1 << 20;
  const uint64_t stream = initialStream(config, seed);
  const auto mean = static_cast<float>(config.initial_mean());
  const auto spread = static_cast<float>(config.initial_std());
  const bool uniform = config.initial_strategy() == paddle::PARAMETER_INIT_UNIFORM;
  std::vector<float> piece(std::min(kPieceSize, values.size() + 1));
  for (int64_t first = 0; first < values.size(); first += kPieceSize) {
    const int64_t count = std::min(kPieceSize, values.size() - first);
    pool.forEach((count + 1) / 2, [&](int64_t pair) {
      const auto [a, b] = drawPair(randomBits(stream, first / 2 + pair), uniform);
      piece[2 * pair] = mean + spread * a;
      piece[2 * pair + 1] = mean + spread * b;
    });
    values.write(first, std::span(piece).first(count));
  }
}

void prune(const StoredArray& values, const StoredArray& mask, float share) {
  std::vector<float> all(values.size());
  values.read(0, all);
  const int64_t kept = std::min(
      values.size(), static_cast<int64_t>(static_cast<float>(values.size()) * (1 - share)));
  std::vector<float> sizes(all.size());
  std::ranges::transform(all, sizes.begin(), [](float value) { return std::abs(value); });
  float least = INFINITY;
  if (kept > 0) {
    std::ranges::nth_element(sizes, sizes.begin() + kept - 1, std::greater());
    least = sizes[kept - 1];
  }
  int64_t tiesKept = kept - std::ranges::count_if(sizes, [&](float size) { return size > least; });
  std::vector<float>& flags = sizes;
  for (size_t i = 0; i < all.size(); ++i) {
    const float size = std::abs(all[i]);
    flags[i] = size > least || (size == least && tiesKept-- > 0) ? 1 : 0;
    if (flags[i] == 0) all[i] = 0;
  }
  values.write(0, all);
  mask.write(0, flags);
}

}  // namespace gserver
