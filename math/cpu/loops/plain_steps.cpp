#include "math/cpu/plain_steps.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/loops/plain_steps.cpp"
#define PADDLE_FAMILY plain
#define PADDLE_FAMILY_SOURCE "math/cpu/loops/plain_steps.inc"
// clang-format off
#define PADDLE_PLAIN_FORMS(X, name, shape) \
  X(name##Sweep, shape) X(name##Rows, shape) X(name##Runs, shape)
#define PADDLE_FAMILY_KERNELS(X)             \
  PADDLE_PLAIN_FORMS(X, momentum, kElements) \
  PADDLE_PLAIN_FORMS(X, adagrad, kElements)  \
  PADDLE_PLAIN_FORMS(X, adam, kElements)     \
  PADDLE_PLAIN_FORMS(X, rowwiseAdagrad, kRows)
// clang-format on
#include "math/cpu/loops/family_loops-inl.h"

#if HWY_ONCE
namespace math {

KernelLoop loopForCall(const BoundCall& call, bool scalar) {
  struct Forms {
    KernelId step, sweep, rows, runs;
  };
#define PADDLE_FORMS(name)                                                         \
  Forms {                                                                          \
    kernelIdOf(#name "Step"), kernelIdOf(#name "Sweep"), kernelIdOf(#name "Rows"), \
        kernelIdOf(#name "Runs")                                                   \
  }
  constexpr Forms kForms[] = {PADDLE_FORMS(momentum), PADDLE_FORMS(adagrad), PADDLE_FORMS(adam),
                              PADDLE_FORMS(rowwiseAdagrad)};
#undef PADDLE_FORMS
  constexpr int kClip = 4;  // among the numbers
  const auto* forms = std::ranges::find(kForms, call.kernel, &Forms::step);
  const auto has = [&](StepOperand operand) { return call.operands[operand].data != nullptr; };
  if (forms == std::end(kForms) || (has(kVelocity) && forms->step != kernelIdOf("momentumStep")) ||
      std::ranges::any_of(std::array{kScale, kWeights, kMask, kElapsed}, has) ||
      call.numbers[kClip].real > 0 || has(kStarts) != has(kRowIds) ||
      (has(kIndices) && !has(kStarts))) {
    return kernelLoop(call.kernel, scalar);
  }
  const KernelId form = has(kIndices) ? forms->rows : has(kStarts) ? forms->runs : forms->sweep;
  return dialect::plain::findLoop(form, scalar);
}

}  // namespace math
#endif
