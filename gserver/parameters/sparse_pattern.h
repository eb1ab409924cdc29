#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "math/matrix.h"

namespace paddle {
class ParameterConfig;
}

namespace gserver {

// Where the values of a weight with `is_sparse` lie. A line is a row (csr) or a column (csc), and
// line m has the entries from offsets()[m] to offsets()[m + 1] - 1. The parameter holds one value
// for each entry. With `need_compact` it has room for more, and the rest count for nothing.
class SparsePattern {
 public:
  // The entries row by row, or column by column, on the device.
  struct Lines {
    math::View starts;
    math::View indices;
    math::View entries;  // their numbers; absent if the values are in this order
  };

  // Completes the config's size.
  SparsePattern(paddle::ParameterConfig& config, int64_t rows, int64_t columns);
  void allocate(math::Device& device);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  int64_t capacity() const { return capacity_; }
  bool isByRows() const { return isByRows_; }
  int64_t lineCount() const { return isByRows_ ? rows_ : columns_; }
  const std::vector<int32_t>& offsets() const { return offsets_; }
  const std::vector<int32_t>& indices() const { return indices_; }

  // Throws, and changes nothing, unless they fit the dims and the capacity.
  void set(std::vector<int32_t> offsets, std::vector<int32_t> indices);
  // Takes the places of a row-major matrix's non-zeros, and returns capacity() values.
  std::vector<float> compact(std::span<const float> dense);
  // Spreads the entries evenly over the lines, and at random within each.
  void draw(uint64_t stream);

  Lines byRows() const { return isByRows_ ? stored() : crossed(); }
  Lines byColumns() const { return isByRows_ ? crossed() : stored(); }
  // For each value, its row and its column, or -1 if it is unused.
  math::View rowOfEntry() const { return (isByRows_ ? lineOf_ : indexOf_)->view(); }
  math::View columnOfEntry() const { return (isByRows_ ? indexOf_ : lineOf_)->view(); }

 private:
  int64_t lineLength() const { return isByRows_ ? columns_ : rows_; }
  Lines stored() const { return {starts_->view(), indexOf_->view(), {}}; }
  Lines crossed() const {
    return {crossedStarts_->view(), crossedIndices_->view(), crossedEntries_->view()};
  }
  void upload();

  int64_t rows_, columns_;
  bool isByRows_;
  int64_t drawnEntries_ = 0;
  int64_t capacity_ = 0;
  std::vector<int32_t> offsets_, indices_;
  math::Device* device_ = nullptr;
  std::unique_ptr<math::Matrix> starts_, indexOf_, lineOf_;
  std::unique_ptr<math::Matrix> crossedStarts_, crossedIndices_, crossedEntries_;
};

}  // namespace gserver
