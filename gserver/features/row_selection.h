#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gserver/features/files/parsed_files.h"

namespace gserver {

struct FittedFeatures;

// value * numerator / denominator, rounded down, whatever the size of the product.
inline int64_t scaled(int64_t value, int64_t numerator, int64_t denominator) {
  return static_cast<int64_t>(__int128_t{value} * numerator / denominator);
}

// Appends a block's chosen rows, ascending. An empty function chooses all.
using RowFilter = std::function<void(const LoadedBlock&, std::vector<RowNumber>&)>;

struct SelectedBlock : LoadedBlock {
  std::vector<RowNumber> chosen;

  void load(const ParsedFiles& files, size_t block, const RowFilter& filter);
  void choose(size_t first, size_t count);
  // How many chosen rows have each of the column's distinct texts.
  void countCodes(const BlockColumn& column, std::vector<int32_t>& counts) const;
};

// Some of the rows of some files.
struct RowSelection {
  std::shared_ptr<const ParsedFiles> files;
  RowFilter filter;
  int64_t rows = 0;

  static RowSelection allOf(std::shared_ptr<const ParsedFiles> files);
};

// Gives each task the listed blocks, in order. Tasks run side by side, but each on one thread at a
// time, so that it needs no lock and its result does not depend on the number of threads.
using BlockTask = std::function<void(const SelectedBlock&)>;
void scan(const RowSelection& selection, const std::vector<BlockTask>& tasks,
          math::ThreadPool& pool, size_t mostBlocks = SIZE_MAX);

// The time of each of the column's distinct texts. Throws an Error for one that is no time, but an
// empty cell may instead count as later than all others.
void readTimes(const LoadedBlock& block, const std::string& column, bool allowsEmpty,
               std::vector<double>& times);

struct Split {
  RowSelection kept;
  RowSelection heldOut;
};

// Holds out the latest rows if there is a time column, and else a seeded choice. That goes by row
// number if `fitted` says so, or if there are so few rows that it must; `fitted` then says so.
Split holdOut(const std::shared_ptr<const ParsedFiles>& files, double fraction,
              FittedFeatures& fitted, uint64_t seed, math::ThreadPool& pool);

// A row is on the same side wherever it stands, and whatever other rows there are. Of its copies,
// the given share is held out. Columns that are ignored or have no name do not count.
Split holdOutByContents(const std::shared_ptr<const ParsedFiles>& files, double fraction,
                        const std::vector<std::string>& ignored, uint64_t seed,
                        math::ThreadPool& pool);

}  // namespace gserver
