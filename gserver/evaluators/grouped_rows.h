#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "gserver/state_archive.h"

namespace gserver {

// Rows by group, from any batches, and the sum of a Tally over the groups. Asking for the sum
// tallies only the groups that have grown since it was last asked for.
template <class Row, size_t kFigures>
class GroupedRows {
 public:
  using Tally = std::array<double, kFigures>;

  size_t rows() const { return rows_; }
  size_t groups() const { return groups_.size(); }

  void add(int32_t id, const Row& row) {
    Group& group = groups_[id];
    if (group.rows.size() == group.talliedRows) grown_.push_back(&group);
    group.rows.push_back(row);
    ++rows_;
  }

  // `tallyOf(std::span<Row>)` may reorder the rows.
  Tally total(const auto& tallyOf) {
    for (Group* group : grown_) {
      addToTotal(group->tally, -1);
      group->tally = tallyOf(std::span(group->rows));
      addToTotal(group->tally, 1);
      group->talliedRows = group->rows.size();
    }
    grown_.clear();
    return total_;
  }

  void removeIf(const auto& isUnwanted) {
    std::erase_if(groups_, [&](const auto& entry) { return isUnwanted(entry.first); });
    recount();
  }

  void transfer(StateArchive& archive) {
    std::vector<int32_t> ids;
    for (const auto& [id, group] : groups_) ids.push_back(id);
    std::ranges::sort(ids);
    archive(ids);
    for (const int32_t id : ids) {
      Group& group = groups_[id];
      archive(group.rows, group.talliedRows, group.tally);
    }
    if (archive.restores()) recount();
  }

 private:
  struct Group {
    std::vector<Row> rows;
    size_t talliedRows = 0;
    Tally tally{};
  };

  void recount() {
    grown_.clear();
    rows_ = 0;
    total_ = {};
    for (auto& [id, group] : groups_) {
      if (group.rows.size() != group.talliedRows) grown_.push_back(&group);
      rows_ += group.rows.size();
      addToTotal(group.tally, 1);
    }
  }

  void addToTotal(const Tally& tally, double sign) {
    for (size_t i = 0; i < kFigures; ++i) total_[i] += sign * tally[i];
  }

  std::unordered_map<int32_t, Group> groups_;
  std::vector<Group*> grown_;
  size_t rows_ = 0;
  Tally total_{};
};

}  // namespace gserver
