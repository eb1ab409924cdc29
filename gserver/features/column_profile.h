#pragma once

#include <string>
#include <vector>

#include "gserver/features/files/values.h"
#include "gserver/features/key_map.h"

namespace gserver {

// What a sample of the training rows says of one column.
class ColumnProfile {
 public:
  // `counts` has the sample's texts in order of appearance.
  ColumnProfile(const std::string& name, const KeyMap& counts, const NumberStyle& style,
                int64_t rowsInFiles);

  // Every row has its own value, which tells nothing about other rows.
  bool isRowId() const { return isRowId_; }
  // Its values are amounts, and not codes that happen to be numbers.
  bool isMeasurement() const;
  bool isLongTailed() const;

  // Where each bucket but the first begins. They have about equally many rows.
  std::vector<double> boundaries(int64_t buckets) const;
  // Whole numbers so frequent that they can afford ids of their own, in case they are codes.
  std::vector<double> frequentWholeNumbers() const;

 private:
  struct Value {
    double value;
    int64_t count;
  };

  bool hasSpikes() const;
  bool isFlat() const;

  std::vector<Value> values_;  // ascending
  int64_t numbers_ = 0;        // the rows that have one
  bool isNamedAsId_;
  bool isNamedAsTime_;
  bool isNumeric_ = true;
  bool isWhole_ = true;
  bool hasCodeSpelling_ = false;  // leading zeros, or more digits than a double has
  bool isRowId_ = false;
};

}  // namespace gserver
