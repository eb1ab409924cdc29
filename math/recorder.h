#pragma once

#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "math/kernels/kernels.h"
#include "math/operation.h"

namespace math {

// What the host passes for each type of kernel parameter. An empty View or Target is "absent".
template <class Parameter>
using HostArgument =
    std::conditional_t<std::is_arithmetic_v<Parameter>, Parameter,
                       std::conditional_t<std::is_same_v<Parameter, dialect::Out> ||
                                              std::is_same_v<Parameter, dialect::IdsOut>,
                                          Target, View>>;

struct Transposed {
  View view;
};

// A factor of a dense product: a view, or `Transposed{view}`.
struct Factor {
  Factor(const View& plain) : view(plain) {}                                     // NOLINT
  Factor(const Transposed& flipped) : view(flipped.view), isTransposed(true) {}  // NOLINT
  View view;
  bool isTransposed = false;
};

// Collects operations in the order in which they should take effect, and works out from what
// they read and write which of them can run together.
class Recorder {
 public:
  // Names whatever records next, for error messages.
  void setOrigin(std::string origin) { origin_ = std::move(origin); }

  template <class... Parameters>
  void launch(Kernel<void(dialect::Work, Parameters...)> kernel, const View& domain,
              const HostArgument<Parameters>&... arguments) {
    KernelCall call{kernel.id, domain, {}, {}};
    (append(call, arguments), ...);
    record(std::move(call));
  }

  // For a kernel that covers its first output.
  template <class... Parameters>
  void map(Kernel<void(dialect::Work, dialect::Out, Parameters...)> kernel, const Target& output,
           const HostArgument<Parameters>&... arguments) {
    launch(kernel, output.view, output, arguments...);
  }

  void copy(const Target& to, const View& from) { map(kernels::scaleShift, to, from, 1, 0); }
  void multiply(const Target& c, const Factor& a, const Factor& b);
  void multiply(const Target& c, const SparseView& a, const View& b);

  // Puts later operations in later waves than all so far, so that they gather in few waves.
  void startPhase() { firstWave_ = static_cast<int>(waves_.size()); }

  std::vector<Wave> finish() { return std::move(waves_); }

 private:
  struct Recorded {
    std::vector<Operand> operands;
    int wave;
    std::vector<bool> follows;  // for each earlier operation, directly or not
  };

  static void append(KernelCall& call, const Target& target) { call.operands.push_back(target); }
  static void append(KernelCall& call, const View& view) { call.operands.push_back({view}); }
  static void append(KernelCall& call, float number) { call.numbers.push_back({.real = number}); }
  static void append(KernelCall& call, int number) { call.numbers.push_back({.integer = number}); }

  void record(KernelCall call);
  void schedule(Operation operation, std::vector<Operand> operands);

  std::string origin_;
  std::vector<Recorded> recorded_;
  std::vector<Wave> waves_;
  int firstWave_ = 0;
};

}  // namespace math
