#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "math/kernels/kernels.h"
#include "math/scheduler.h"

namespace math {

template <class Type, class... Choices>
inline constexpr bool kIsOneOf = (std::is_same_v<Type, Choices> || ...);

// What the host passes for each type of kernel parameter. An empty View or Target is "absent".
template <class Parameter>
using HostArgument =
    std::conditional_t<std::is_arithmetic_v<Parameter>, Parameter,
                       std::conditional_t<kIsOneOf<Parameter, dialect::Out, dialect::OutAny,
                                                   dialect::IdsOut, dialect::IdsOutAny>,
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

// An operation with all that it reads and writes.
struct Recorded {
  Operation operation;
  std::vector<Operand> operands;
  bool startsPhase = false;
};

// Collects operations for Device::compile. They take effect as if run in the order of recording.
class Recorder {
 public:
  // Names whatever records next, for error messages.
  void setOrigin(std::string origin) { origin_ = std::move(origin); }

  // Offers every sparse product to the device's library, and not just those that gain by it.
  void preferSparseLibrary() { prefersSparseLibrary_ = true; }
  bool prefersSparseLibrary() const { return prefersSparseLibrary_; }

  template <class... Parameters>
  void launch(Kernel<void(dialect::Work, Parameters...)> kernel, const View& domain,
              const HostArgument<Parameters>&... arguments) {
    KernelCall call{kernel.id, domain, {}, {}};
    (append<Parameters>(call, arguments), ...);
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
  void convolve(Convolution::Pass pass, const ConvolutionShape& shape, const Target& c,
                const View& a, const View& b);

  void record(KernelCall call);
  void record(Recorded recorded);
  // Holds this place for operations that can be told only when all else has been recorded.
  void recordLater(std::function<void(Recorder&)> record);

  // See Scheduler.
  void startPhase();
  // Each leaves the recorder empty.
  Recorder split();
  std::vector<Recorded> take();
  std::vector<Wave> finish();

 private:
  template <class Parameter>
  static void append(KernelCall& call, const HostArgument<Parameter>& argument) {
    if constexpr (std::is_same_v<Parameter, float>) {
      call.numbers.push_back({.real = argument});
    } else if constexpr (std::is_same_v<Parameter, int>) {
      call.numbers.push_back({.integer = argument});
    } else {
      Operand operand{argument};
      operand.isOwnRowOnly =
          !kIsOneOf<Parameter, dialect::InAny, dialect::OutAny, dialect::IdsOutAny> ||
          (call.domain.rows == 1 && operand.view.rows == 1);
      call.operands.push_back(operand);
    }
  }

  bool multiplyThin(const DenseProduct& product);
  void schedule(Operation operation, std::vector<Operand> operands);

  std::string origin_;
  bool prefersSparseLibrary_ = false;
  bool startsPhase_ = false;
  std::vector<std::variant<Recorded, std::function<void(Recorder&)>>> entries_;
};

}  // namespace math
