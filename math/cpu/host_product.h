#pragma once

#include "math/cpu/product_loops.h"

namespace math {

// A matrix in host memory, or its transpose.
struct HostMatrix {
  HostRows stored;
  bool isTransposed = false;

  HostMatrix from(int64_t row, int64_t column) const {
    return {isTransposed ? stored.from(column, row) : stored.from(row, column), isTransposed};
  }
  HostMatrix transposed() const { return {stored, !isTransposed}; }
};

// c = a * b, or c += a * b, on the calling thread.
//
// Behind a ReLU or dropout half of the values and gradients are zero, or more. So it looks at a
// sample of the left factor, and leaves out its zeros where that is faster. Every choice
// follows from the operands alone, so results are repeatable.
struct HostProduct {
  HostMatrix c;  // not transposed
  HostMatrix a;
  HostMatrix b;
  int rows;
  int columns;
  int depth;
  bool adds;

  void run() const;
};

// to = from, or to += from. At most one of them is transposed.
void copyMatrix(HostMatrix to, HostMatrix from, int rows, int columns, bool adds);

}  // namespace math
