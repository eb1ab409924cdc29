#pragma once

#include <vector>

#include "math/operation.h"

namespace math {

// Whether the two may share an element.
bool overlap(const View& a, const View& b);

// Takes operations in the order in which they should take effect, and works out from what they
// read and write how early each can run.
class Scheduler {
 public:
  void add(Operation operation, std::vector<Operand> operands);

  // Holds later operations back until the last wave so far, so that they gather in few waves.
  void startPhase() { firstWave_ = lastWave_; }

  std::vector<Wave> finish();

 private:
  struct Entry {
    Operation operation;
    std::vector<Operand> operands;
    int wave;
    int chainedTo;              // an earlier operation of its chain, or itself for the first
    std::vector<bool> follows;  // for each earlier operation, directly or not
  };

  int firstOfChain(int id) const;

  std::vector<Entry> entries_;
  int firstWave_ = 0;
  int lastWave_ = 0;
};

}  // namespace math
