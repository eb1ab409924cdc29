#pragma once

#include <optional>
#include <string>
#include <utility>

#include "math/error.h"

namespace math {

// Why a GPU cannot be used. Neither part ends with a full stop.
struct Problem {
  std::string what;
  std::string remedy;

  std::string text() const { return what + ". " + remedy + "."; }
};

class UnusableGpu : public MachineError {
 public:
  explicit UnusableGpu(Problem problem)
      : MachineError("{}", problem.text()), problem_(std::move(problem)) {}

  const Problem& problem() const { return problem_; }

 private:
  Problem problem_;
};

inline void throwIfAny(const std::optional<Problem>& problem) {
  if (problem) throw UnusableGpu(*problem);
}

}  // namespace math
