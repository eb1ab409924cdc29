#include "math/cuda/divided_chain.h"

#include <algorithm>
#include <bit>

#include "math/error.h"

namespace math::cuda {
namespace {

int64_t ceilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

Division divide(const KernelCall& call, bool allowsWide) {
  constexpr int64_t kLeastWideRow = 32;  // a narrower team would use only part of a memory sector
  const int64_t columns = call.domain.columns;
  const KernelShape shape = kernelShape(call.kernel);
  Division division{};
  division.isWide = allowsWide && columns >= kLeastWideRow && shape != KernelShape::kEntries;
  const int64_t each = division.isWide ? kWideColumns : 1;
  const auto lanes =
      std::bit_ceil<uint64_t>(std::min<int64_t>(ceilDivide(columns, each), kWarpThreads));
  division.laneShift = std::countr_zero(lanes);
  division.chunkColumns =
      shape == KernelShape::kElements ? static_cast<int>(each * lanes) : INT32_MAX;
  division.chunksPerRow = static_cast<int>(ceilDivide(columns, division.chunkColumns));
  division.teamsPerBlock = kBlockThreads >> division.laneShift;
  return division;
}

// Gives each block whole rows: as many as let its busiest stage run in one go.
void keepRowsTogether(const Chain& chain, std::vector<Division>& divisions) {
  const auto threadsPerRow = [](const Division& division) {
    return division.chunksPerRow << division.laneShift;
  };
  int busiest = 1;
  for (int i = 0, threads = 0; i < std::ssize(chain); ++i) {
    divisions[i].startsStage = i > 0 && chain[i].stage != chain[i - 1].stage;
    threads = (divisions[i].startsStage ? 0 : threads) + threadsPerRow(divisions[i]);
    busiest = std::max(busiest, threads);
  }
  // A small batch is spread thinly, so that all the card's multiprocessors take part.
  constexpr uint64_t kBlocksToFillCard = 128;
  const auto thinnest =
      static_cast<int>(std::bit_floor(chain[0].asKernelCall().domain.rows / kBlocksToFillCard));
  const int rows =
      std::max(1, std::min(kBlockThreads / busiest, std::max(thinnest, kWarpThreads / busiest)));
  int64_t warps = 0;
  for (Division& division : divisions) {
    division.teamsPerBlock = rows * division.chunksPerRow;
    division.firstThread = static_cast<int>(warps * kWarpThreads % kBlockThreads);
    warps += ceilDivide(int64_t{rows} * threadsPerRow(division), kWarpThreads);
  }
}

}  // namespace

std::vector<DividedChain> divideChains(std::span<const Chain> chains, bool allowsWide) {
  std::vector<DividedChain> all;
  int64_t blocks = 0;
  for (const Chain& chain : chains) {
    DividedChain& divided = all.emplace_back();
    for (const Operation& operation : chain) {
      divided.divisions.push_back(
          divide(divided.calls.emplace_back(operation.asKernelCall()), allowsWide));
    }
    if (chain.size() > 1) keepRowsTogether(chain, divided.divisions);
    const int64_t teams = divided.calls[0].domain.rows * divided.divisions[0].chunksPerRow;
    divided.firstBlock = blocks;
    blocks += ceilDivide(teams, divided.divisions[0].teamsPerBlock);
    divided.endBlock = blocks;
    if (std::max(teams, blocks) > INT32_MAX - kBlockThreads) {
      throw MachineError("{}: too large for one launch", chain[0].describe());
    }
  }
  return all;
}

std::string describeChains(std::span<const Chain> chains) {
  const bool isAlone = chains.size() == 1 && chains[0].size() == 1;
  return chains[0][0].describe() + (isAlone ? "" : ", with other kernels");
}

}  // namespace math::cuda
