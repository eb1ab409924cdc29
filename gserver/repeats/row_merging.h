#pragma once

#include <cstdint>

namespace gserver {

// Where a network computes a batch's repeated rows once. It changes results only by rounding.
enum class RowMerging : uint8_t { kWhereItPays, kWhereverExact, kNowhere };

}  // namespace gserver
