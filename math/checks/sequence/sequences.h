#pragma once

#include "math/checks/trial.h"
#include "math/kernels/sequence/kernels.h"

namespace math::checks {

// A sequence for each row of a trial.
struct Sequences {
  explicit Sequences(Trial& t) : Sequences(t, t.spanStarts(t.rows)) {}
  Sequences(Trial& t, std::vector<int> given)
      : starts(std::move(given)), table(t.ints(starts)), count(t.ints({spans()})) {
    for (int s = 0; s < spans(); ++s) owners.resize(starts[s + 1], s);
  }

  int spans() const { return static_cast<int>(starts.size()) - 1; }
  int steps() const { return starts.back(); }
  int length(int span) const { return starts[span + 1] - starts[span]; }

  std::vector<int> starts;
  std::vector<int> owners;  // of the steps
  const Array &table, &count;
};

inline void expectInts(Trial& t, const Array& array, const std::vector<int>& wanted) {
  t.expect(array, [&](int r, int) { return r < std::ssize(wanted) ? wanted[r] : array(r); });
}

inline const Array& roomForInts(Trial& t, int count) { return t.ints(std::vector<int>(count, -7)); }

// The domain of a serial kernel.
inline constexpr View kOneItem{.rows = 1, .columns = 1};

void addStructureChecks(Checks& checks);
void addChainChecks(Checks& checks);

}  // namespace math::checks
