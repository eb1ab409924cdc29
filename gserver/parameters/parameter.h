#pragma once

#include <cstdint>
#include <string>

#include "gserver/parameters/sharding.h"
#include "math/view.h"

namespace gserver {

class SparsePattern;

// A matrix of weights. The views are filled in once every layer has declared its parameters.
struct Parameter {
  std::string name;
  int64_t rows = 0;
  int64_t columns = 0;
  bool isTrained = false;
  bool isUsedWhole = false;          // some layer gives a gradient to all of it
  bool isUsedByRows = false;         // some layer gives a gradient to the rows that a batch names
  SparsePattern* pattern = nullptr;  // if set, the matrix is one column, of the entries' values
  int wholeReaders = 0;              // its declarations, less those that `readRows` has followed

  // A sharded table has no memory. Its views show the rows fetched for the step being recorded.
  Parameter* shard = nullptr;  // this rank's rows, which are trained like any table
  Sharding sharding = {};      // of a shard

  math::View value;
  math::View shown;     // what tests use: the average, or else the value
  math::View gradient;  // zero between steps; absent if only touched rows are updated

  bool updatesTouchedRows() const { return isTrained && !gradient; }
};

}  // namespace gserver
