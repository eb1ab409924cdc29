#pragma once

// The argument types of kernels, for C++ and CUDA. OpenCL C has its own in opencl/prelude.cl.
// A kernel's parameter list is its whole interface: calls are checked against it, dependencies
// follow from it, and each back end unpacks arguments by it. See all.inc.
namespace math::dialect {

struct Floats {
  float* data;  // null if the operand is absent
  int stride;
  int adds;  // `put` adds to the element instead of replacing it
};
// A kernel touches only its own row of these, so kernels can follow one another row by row.
struct In : Floats {};
struct Out : Floats {};
// It may touch any row of these.
struct InAny : Floats {};
struct OutAny : Floats {};

struct Ints {
  int* data;
  int stride;
  int adds;
};
struct Ids : Ints {};  // if a kernel wrote them, only the own row may matter
struct IdsOut : Ints {};
struct IdsOutAny : Ints {};

// One lane's share of a launch: the columns first, first + step, ... below `end` of one row.
struct Work {
  int row;
  int first;
  int end;
  int step;
  int rows;     // the live rows of the whole launch
  int columns;  // its width
};

// NVRTC has no standard headers.
using Offset = long long;
using Bits = unsigned;

}  // namespace math::dialect
