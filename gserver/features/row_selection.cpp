#include "gserver/features/row_selection.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gserver/data/held_out_choice.h"
#include "gserver/features/fitted_features.h"
#include "math/thread_pool.h"

namespace gserver {
namespace {

constexpr size_t kLeastBlocksAtOnce = 8;
constexpr int64_t kMostTimesSampled = 1 << 20;

// Rows of one time are in the order of the files.
using Moment = std::pair<double, int64_t>;

template <class Visit>
void forEachMoment(const LoadedBlock& block, const std::string& timeColumn, const Visit& visit) {
  thread_local std::vector<double> times;
  readTimes(block, timeColumn, false, times);
  const BlockColumn& column = block.column(timeColumn);
  for (size_t row = 0; row < block.rows(); ++row) {
    visit(row, Moment{times[column.codes[row]], block.place->firstRow + row});
  }
}

Split holdOutLatest(const std::shared_ptr<const ParsedFiles>& files, int64_t count,
                    const std::string& timeColumn, math::ThreadPool& pool) {
  const int64_t rows = files->rows();
  const uint64_t stride = (rows - 1) / kMostTimesSampled + 1;
  std::vector<Moment> sample;
  const BlockTask takeSample = [&](const SelectedBlock& block) {
    forEachMoment(block, timeColumn, [&](size_t /*row*/, const Moment& moment) {
      if (stride == 1 || randomBits(0, moment.second) % stride == 0) sample.push_back(moment);
    });
  };
  scan(RowSelection::allOf(files), {takeSample}, pool);
  const auto before = scaled(rows - count, std::ssize(sample), rows);
  const auto boundary = sample.begin() + std::max<int64_t>(before, 1);
  std::ranges::nth_element(sample, boundary);

  const auto side = [timeColumn, first = *boundary](bool isHeldOut) -> RowFilter {
    return [=](const LoadedBlock& block, std::vector<RowNumber>& chosen) {
      forEachMoment(block, timeColumn, [&](size_t row, const Moment& moment) {
        if ((moment >= first) == isHeldOut) chosen.push_back(static_cast<RowNumber>(row));
      });
    };
  };
  Split split{{files, side(false)}, {files, side(true)}};
  scan(split.heldOut,
       {[&](const SelectedBlock& block) { split.heldOut.rows += std::ssize(block.chosen); }}, pool);
  split.kept.rows = rows - split.heldOut.rows;
  return split;
}

Split holdOutByRowNumber(const std::shared_ptr<const ParsedFiles>& files, HeldOutChoice choice) {
  const auto side = [choice](bool isHeldOut) -> RowFilter {
    return [=](const LoadedBlock& block, std::vector<RowNumber>& chosen) {
      const int64_t first = block.place->firstRow;
      const int64_t end = first + block.place->rows;
      for (int64_t next = first, run = choice.runOf(first); next < end; ++run) {
        const int64_t heldOut = choice.chosenIn(run);
        if (heldOut < next) continue;
        for (; !isHeldOut && next < std::min(heldOut, end); ++next) chosen.push_back(next - first);
        if (isHeldOut && heldOut < end) chosen.push_back(heldOut - first);
        next = heldOut + 1;
      }
    };
  };
  const int64_t rows = files->rows();
  const int64_t lastRun = choice.runOf(rows - 1);
  const int64_t count = lastRun + int{choice.chosenIn(lastRun) < rows};
  return {{files, side(false), rows - count}, {files, side(true), count}};
}

}  // namespace

void SelectedBlock::load(const ParsedFiles& files, size_t block, const RowFilter& filter) {
  files.load(block, *this);
  chosen.clear();
  filter ? filter(*this, chosen) : choose(0, rows());
}

void SelectedBlock::choose(size_t first, size_t count) {
  chosen.resize(count);
  std::iota(chosen.begin(), chosen.end(), first);
}

void SelectedBlock::countCodes(const BlockColumn& column, std::vector<int32_t>& counts) const {
  counts.assign(column.distinct.size(), 0);
  int32_t* count = counts.data();
  const uint16_t* codes = column.codes.data();
  for (const RowNumber row : chosen) ++count[codes[row]];
}

RowSelection RowSelection::allOf(std::shared_ptr<const ParsedFiles> files) {
  const int64_t rows = files->rows();
  return {std::move(files), {}, rows};
}

void scan(const RowSelection& selection, const std::vector<BlockTask>& tasks,
          math::ThreadPool& pool, size_t mostBlocks) {
  if (tasks.empty()) return;
  const size_t total = selection.files->blocks().size();
  const size_t count = std::min(total, mostBlocks);
  std::vector<SelectedBlock> blocks(std::max<size_t>(kLeastBlocksAtOnce, pool.shares()));
  for (size_t first = 0; first < count; first += blocks.size()) {
    const int loaded = static_cast<int>(std::min(blocks.size(), count - first));
    pool.forEachInTurn(loaded, [&](int64_t i) {
      blocks[i].load(*selection.files, (first + i) * total / count, selection.filter);
    });
    pool.forEachInTurn(static_cast<int>(tasks.size()), [&](int64_t task) {
      for (int i = 0; i < loaded; ++i) tasks[task](blocks[i]);
    });
  }
}

void readTimes(const LoadedBlock& block, const std::string& column, bool allowsEmpty,
               std::vector<double>& times) {
  const Cells cells = block.column(column).distinct;
  times.resize(cells.size());
  for (size_t code = 0; code < cells.size(); ++code) {
    const std::optional<double> time = readTime(cells[code], block.file->numbers);
    if (!time && !(allowsEmpty && cells[code].empty())) {
      throw block.fault(column, code,
                        "is not a time: a number, or a date with the year first such as 2024-01-31 "
                        "or 2024-01-31 12:00:00");
    }
    times[code] = time.value_or(INFINITY);
  }
}

Split holdOut(const std::shared_ptr<const ParsedFiles>& files, double fraction,
              FittedFeatures& fitted, uint64_t seed, math::ThreadPool& pool) {
  const int64_t rows = files->rows();
  if (rows < 2) {
    throw math::Error("{} has only one row, so none can be held out for validation",
                      files->title());
  }
  const auto all = static_cast<double>(rows);
  if (!fitted.timeColumn.empty()) {
    const int64_t count = std::clamp<int64_t>(std::llround(fraction * all), 1, rows - 1);
    return holdOutLatest(files, count, fitted.timeColumn, pool);
  }
  if (!fitted.holdsOutByRowNumber) {
    Split split = holdOutByContents(files, fraction, fitted.ignoredColumns, seed, pool);
    if (split.kept.rows > 0 && split.heldOut.rows > 0) return split;
    fitted.holdsOutByRowNumber = true;
  }
  // The first run must end within the rows, or none might be held out.
  return holdOutByRowNumber(files, {std::max(fraction, 1 / (all - 0.5)), seed});
}

}  // namespace gserver
