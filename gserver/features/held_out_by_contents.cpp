#include <algorithm>
#include <cmath>

#include "gserver/data/paged_array.h"
#include "gserver/features/row_selection.h"
#include "gserver/random.h"
#include "math/thread_pool.h"

namespace gserver {
namespace {

// A hash for each row. Neither the order of the columns nor that of the entries matters.
void hashRows(const LoadedBlock& block, const std::vector<std::string>& ignored,
              std::vector<uint64_t>& hashes) {
  hashes.assign(block.rows(), 0);
  std::vector<uint64_t> byCode;
  for (size_t i = 0; i < block.columns.size(); ++i) {
    const std::string& name = block.file->columns[i];
    if (name.empty() || hasName(ignored, name)) continue;
    const uint64_t ofName = hashOfText(lowercased(name));
    const auto& [distinct, codes] = block.columns[i];
    byCode.resize(distinct.size());
    std::ranges::transform(distinct.cells, byCode.begin(), [&](Cell cell) {
      return randomBits(ofName, fingerprintOf(cell, block.text));
    });
    for (size_t row = 0; row < hashes.size(); ++row) hashes[row] += byCode[codes[row]];
  }
  const auto& [starts, indices, values, fields] = block.entries;
  for (size_t row = 0; row + 1 < starts.size(); ++row) {
    for (uint32_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
      const uint64_t field = fields.empty() ? 0 : fields[entry];
      hashes[row] += randomBits(field << 32 | std::bit_cast<uint32_t>(values[entry]),
                                fingerprintOf(indices[entry], block.text));
    }
  }
}

// Counts the earlier copies of a row, in fixed memory: it may forget one that recurs rarely.
class Copies {
 public:
  Copies() { slots_.resize(size_t{1} << kBits); }

  void expect(uint64_t hash) { __builtin_prefetch(&slotOf(hash)); }
  uint32_t before(uint64_t hash) {
    Slot& slot = slotOf(hash);
    if (slot.tag != static_cast<uint32_t>(hash)) slot = {static_cast<uint32_t>(hash), 0};
    return slot.count++;
  }

 private:
  static constexpr int kBits = 20;
  struct Slot {
    uint32_t tag;
    uint32_t count;
  };

  Slot& slotOf(uint64_t hash) { return slots_[hash >> (64 - kBits)]; }

  PagedArray<Slot> slots_;
};

}  // namespace

Split holdOutByContents(const std::shared_ptr<const ParsedFiles>& files, double fraction,
                        const std::vector<std::string>& ignored, uint64_t seed,
                        math::ThreadPool& pool) {
  constexpr size_t kAhead = 16;
  const auto share = static_cast<uint64_t>(std::ldexp(fraction, 63)) * 2;
  const auto marks = std::make_shared<std::vector<bool>>(files->rows());
  int64_t count = 0;
  Copies copies;
  std::vector<std::pair<LoadedBlock, std::vector<uint64_t>>> round(pool.shares());
  for (size_t first = 0; first < files->blocks().size(); first += round.size()) {
    const size_t blocks = std::min(round.size(), files->blocks().size() - first);
    pool.forEachInTurn(static_cast<int>(blocks), [&](int64_t i) {
      files->load(first + i, round[i].first);
      hashRows(round[i].first, ignored, round[i].second);
    });
    for (const auto& [block, hashes] : std::span(round).first(blocks)) {
      for (size_t row = 0; row < hashes.size(); ++row) {
        copies.expect(hashes[std::min(row + kAhead, hashes.size() - 1)]);
        // Copies step round the circle of hashes, so that just that share of them is held out.
        if (randomBits(seed, hashes[row]) + copies.before(hashes[row]) * share >= share) continue;
        (*marks)[block.place->firstRow + row] = true;
        ++count;
      }
    }
  }
  const auto side = [marks](bool isHeldOut) -> RowFilter {
    return [=](const LoadedBlock& block, std::vector<RowNumber>& chosen) {
      for (size_t row = 0; row < block.rows(); ++row) {
        if ((*marks)[block.place->firstRow + row] == isHeldOut) chosen.push_back(row);
      }
    };
  };
  return {{files, side(false), files->rows() - count}, {files, side(true), count}};
}

}  // namespace gserver
