#pragma once

#include <cstdint>

// The argument types of kernels, for C++ and CUDA. OpenCL C has its own in opencl/prelude.cl.
// A kernel's parameter list is its whole interface: calls are checked against it, dependencies
// follow from it, and each back end unpacks arguments by it. See all.inc.
namespace math::dialect {

struct Floats {
  float* data;  // null if the operand is absent
  int stride;
  int adds;  // `put` adds to the element instead of replacing it
};
struct In : Floats {};
struct Out : Floats {};

struct Ints {
  int* data;
  int stride;
  int adds;
};
struct Ids : Ints {};
struct IdsOut : Ints {};

// One lane's share of a launch: the columns first, first + step, ... below `end` of one row.
struct Work {
  int row;
  int first;
  int end;
  int step;
  int rows;     // the live rows of the whole launch
  int columns;  // its width
};

using Offset = int64_t;
using Bits = uint32_t;

}  // namespace math::dialect
