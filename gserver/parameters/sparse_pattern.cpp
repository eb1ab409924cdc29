#include "gserver/parameters/sparse_pattern.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "gserver/engine/row_groups.h"
#include "gserver/random.h"
#include "math/error.h"
#include "proto/ParameterConfig.pb.h"

namespace gserver {

SparsePattern::SparsePattern(paddle::ParameterConfig& config, int64_t rows, int64_t columns)
    : rows_(rows), columns_(columns), isByRows_(config.format() == "csr") {
  constexpr uint64_t kMostEntries = 2'000'000'000;
  const auto places = static_cast<uint64_t>(rows * columns);
  const uint64_t stated = config.has_size() ? config.size() : places;
  const uint64_t room = config.need_compact() ? places : stated;
  if (stated == 0 || stated > places || room > kMostEntries) {
    throw math::Error("a sparse {} x {} weight must have from 1 to {} entries, not {}", rows,
                      columns, std::min(places, kMostEntries), std::max(stated, room));
  }
  drawnEntries_ = static_cast<int64_t>(stated);
  capacity_ = static_cast<int64_t>(room);
  config.set_size(room);
}

void SparsePattern::allocate(math::Device& device) {
  math::requireMemory(device,
                      static_cast<double>((4 * capacity_ + rows_ + columns_) * math::kElementBytes),
                      "the pattern of a sparse weight");
  device_ = &device;
  starts_ = math::Matrix::create(device, lineCount() + 1, 1);
  crossedStarts_ = math::Matrix::create(device, lineLength() + 1, 1);
  for (auto* array : {&indexOf_, &lineOf_, &crossedIndices_, &crossedEntries_}) {
    *array = math::Matrix::create(device, capacity_, 1);
  }
  draw(0);  // values that start as zeros need places too
}

void SparsePattern::set(std::vector<int32_t> offsets, std::vector<int32_t> indices) {
  if (std::ssize(indices) > capacity_) {
    throw math::Error("it has {} entries, but the config has room for {}", indices.size(),
                      capacity_);
  }
  if (std::ssize(offsets) != lineCount() + 1 || offsets.front() != 0 ||
      offsets.back() != std::ssize(indices) || !std::ranges::is_sorted(offsets)) {
    throw math::Error("it must have {} offsets that rise from 0 to {}", lineCount() + 1,
                      indices.size());
  }
  for (const int32_t index : indices) {
    if (index >= 0 && index < lineLength()) continue;
    throw math::Error("it names {} {}, but its dims are {} x {}", isByRows_ ? "column" : "row",
                      index, rows_, columns_);
  }
  offsets_ = std::move(offsets);
  indices_ = std::move(indices);
  upload();
}

std::vector<float> SparsePattern::compact(std::span<const float> dense) {
  if (std::ssize(dense) != rows_ * columns_) {
    throw math::Error("it has {} values, but its dims are {} x {}", dense.size(), rows_, columns_);
  }
  std::vector<int32_t> offsets = {0}, indices;
  std::vector<float> values;
  for (int64_t line = 0; line < lineCount(); ++line) {
    for (int32_t index = 0; index < lineLength(); ++index) {
      const float value = dense[isByRows_ ? line * columns_ + index : index * columns_ + line];
      if (value == 0) continue;
      indices.push_back(index);
      values.push_back(value);
    }
    offsets.push_back(static_cast<int32_t>(indices.size()));
  }
  set(std::move(offsets), std::move(indices));
  values.resize(capacity_);
  return values;
}

void SparsePattern::draw(uint64_t stream) {
  std::vector<int32_t> offsets = {0}, indices;
  std::set<int32_t> chosen;
  for (int64_t line = 1; line <= lineCount(); ++line) {
    offsets.push_back(static_cast<int32_t>(drawnEntries_ * line / lineCount()));
    chosen.clear();
    // Floyd's sampling without replacement.
    for (int64_t top = lineLength() - (offsets[line] - offsets[line - 1]); top < lineLength();
         ++top) {
      const auto index = static_cast<int32_t>(nextRandomBits(stream) % (top + 1));
      if (!chosen.insert(index).second) chosen.insert(static_cast<int32_t>(top));
    }
    indices.insert(indices.end(), chosen.begin(), chosen.end());
  }
  set(std::move(offsets), std::move(indices));
}

void SparsePattern::upload() {
  std::vector<int32_t> lineOf, starts(lineLength() + 1);
  invertStarts(offsets_, lineOf);
  for (const int32_t index : indices_) ++starts[index + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int32_t> next = starts, lines(indices_.size()), entries(indices_.size());
  for (int32_t entry = 0; entry < std::ssize(indices_); ++entry) {
    const int32_t place = next[indices_[entry]]++;
    lines[place] = lineOf[entry];
    entries[place] = entry;
  }
  const auto send = [&](const math::Matrix& to, std::vector<int32_t> elements) {
    elements.resize(to.view().rows, -1);
    device_->write(to.view(), elements.data());
  };
  send(*starts_, offsets_);
  send(*indexOf_, indices_);
  send(*lineOf_, std::move(lineOf));
  send(*crossedStarts_, std::move(starts));
  send(*crossedIndices_, std::move(lines));
  send(*crossedEntries_, std::move(entries));
}

}  // namespace gserver
