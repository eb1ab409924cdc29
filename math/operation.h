#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "math/convolution.h"
#include "math/kernels/bound_call.h"
#include "math/view.h"

// What a back end has to run: shared kernels, dense and sparse products, and convolutions.
//
// A GPU's dense products cover padding rows too. So whatever assigns a matrix also zeroes its
// padding there, or leaves it finite; padding then adds nothing to any gradient.
namespace math {

enum class Access : uint8_t {
  kRead,
  kAssign,  // every live element is replaced
  kAdd,     // results are added to what is there
  kUpdate,  // read and written as the kernel says
};

struct Operand {
  View view;
  Access access = Access::kRead;
  bool isOwnRowOnly = false;  // each row of a launch touches just that row of it
};

// An operand that is written. Each call says how.
struct Target : Operand {};
inline Target assign(const View& view) { return {{view, Access::kAssign}}; }
inline Target addTo(const View& view) { return {{view, Access::kAdd}}; }
inline Target update(const View& view) { return {{view, Access::kUpdate}}; }

// Runs a kernel for each live row of `domain`, across its columns. Only its shape is used.
struct KernelCall {
  KernelId kernel;
  View domain;
  std::vector<Operand> operands;
  std::vector<BoundCall::Number> numbers;

  // How many columns of operand `index` a GPU sets to zero in each padding row of the domain.
  int clearedColumns(int index) const;
};

// c = op(a) * op(b)
struct DenseProduct {
  Target c;
  View a;
  View b;
  bool transposeA = false;
  bool transposeB = false;

  int64_t depth() const { return transposeA ? a.rows : a.columns; }
};

// c = a * b
struct SparseProduct {
  Target c;
  SparseView a;
  View b;

  // The same product by a shared kernel.
  KernelCall asKernelCall() const;
};

struct Loop;      // math/loop.h
struct Exchange;  // math/exchange.h

struct Operation {
  std::variant<KernelCall, DenseProduct, SparseProduct, Convolution, std::shared_ptr<const Loop>,
               std::shared_ptr<const Exchange>>
      work;
  std::string origin;           // such as `layer "hidden"`
  int id = 0;                   // its place in the order of recording
  int stage = 0;                // within its chain
  std::vector<int> after = {};  // the operations that it must follow, less those implied by others

  // For a kernel call or a sparse product.
  KernelCall asKernelCall() const;
  // For error messages: the origin, the kind of work and the shapes.
  std::string describe() const;
};

// One operation, or kernel calls over the same rows that depend on one another only row by row.
// So a thread or a block can take some rows through all stages without waiting for the others.
// They are in order of stage, and those of one stage are independent.
using Chain = std::vector<Operation>;

// Chains that depend on earlier waves alone, so they may run together or in any order.
struct Wave {
  std::vector<Chain> chains;
};

const char* kernelName(KernelId kernel);
KernelShape kernelShape(KernelId kernel);

// For buffers whose handle is an address.
void* addressOf(const Buffer* buffer, int64_t offset);
BoundCall bindAddresses(const KernelCall& call);

}  // namespace math
