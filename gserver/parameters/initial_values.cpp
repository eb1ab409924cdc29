#include "gserver/parameters/initial_values.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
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
      const int64_t element = first + 2 * pair;
      if (!values.holds(element) && !values.holds(element + 1)) return;
      const auto [a, b] = drawPair(randomBits(stream, first / 2 + pair), uniform);
      piece[2 * pair] = mean + spread * a;
      piece[2 * pair + 1] = mean + spread * b;
    });
    values.write(first, std::span(piece).first(count));
  }
}

void prune(const StoredArray& values, const StoredArray& mask, float share) {
  // The least magnitude to keep is found digit by digit, so that no copy of the table is needed.
  constexpr int kDigitBits = 16;
  constexpr uint32_t kLastDigit = (1U << kDigitBits) - 1;
  const auto magnitude = [](float value) { return std::bit_cast<uint32_t>(std::abs(value)); };
  int64_t tiesKept = std::min(
      values.size(), static_cast<int64_t>(static_cast<float>(values.size()) * (1 - share)));
  uint64_t least = 0;
  for (const int shift : {kDigitBits, 0}) {
    std::vector<int64_t> counts(kLastDigit + 1);
    values.forEachPiece([&](int64_t /*first*/, std::span<float> piece) {
      for (const float value : piece) {
        const uint32_t leading = magnitude(value) >> shift;
        if (leading >> kDigitBits == least) ++counts[leading & kLastDigit];
      }
    });
    uint32_t digit = kLastDigit;
    while (counts[digit] < tiesKept) tiesKept -= counts[digit--];
    least = least << kDigitBits | digit;
  }
  std::vector<float> flags;
  values.forEachPiece([&](int64_t first, std::span<float> piece) {
    flags.clear();
    for (float& value : piece) {
      const bool isKept = magnitude(value) > least || (magnitude(value) == least && tiesKept-- > 0);
      flags.push_back(isKept ? 1 : 0);
      if (!isKept) value = 0;
    }
    values.write(first, piece);
    mask.write(first, flags);
  });
}

}  // namespace gserver
