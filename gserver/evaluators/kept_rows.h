#pragma once

#include <bit>
#include <span>
#include <vector>

#include "gserver/network_parts.h"
#include "gserver/step.h"

// Parts of a batch that an evaluator leaves for the host.
namespace gserver {

// One batch's share of a KeptColumn.
struct ColumnOfBatch {
  std::span<const float> elements;  // empty for an absent signal
  bool holdsIds;

  size_t size() const { return elements.size(); }
  int32_t id(size_t row) const { return std::bit_cast<int32_t>(elements[row]); }
  // An id counts as its number, and an absent signal as 1.
  float operator[](size_t row) const {
    return elements.empty() ? 1 : holdsIds ? static_cast<float>(id(row)) : elements[row];
  }
};

// The ids of a signal, or the last column of its values. The signal may be null.
class KeptColumn {
 public:
  KeptColumn(NetworkParts& network, const Signal* signal);

  void record(Step& step) const;
  ColumnOfBatch read(const BatchResults& results) const;

 private:
  const Signal* signal_;
  Result result_ = Result::kNone;
};

// Where each sequence or sub-sequence starts. The spans may be absent.
class KeptStarts {
 public:
  KeptStarts(Schema& schema, const Spans& spans);

  void record(Step& step) const;
  // With the end of the last one. Empty for absent spans.
  std::vector<int32_t> read(const BatchResults& results) const;

 private:
  Table starts_;
  Result ends_ = Result::kNone;
};

// The first column that holds each row's largest value.
class KeptWinners {
 public:
  KeptWinners(Schema& schema, const Signal& scores)
      : scores_(scores), result_(schema.addResult(scores.rows.extent, 1)) {}

  void record(Step& step) const;
  ColumnOfBatch read(const BatchResults& results) const { return {results.values(result_), true}; }

 private:
  const Signal& scores_;
  Result result_;
};

}  // namespace gserver
