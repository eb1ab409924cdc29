#pragma once

#include <cstddef>
#include <span>

namespace math {

// Carries bytes between the ranks of a job. Transfers belong to numbered channels; within one,
// those between two ranks are matched in the order in which they were started.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Both only start. The memory must stay as it is until the channel is done.
  virtual void send(int channel, int to, std::span<const std::byte> bytes) = 0;
  virtual void receive(int channel, int from, std::span<std::byte> room) = 0;

  virtual bool isDone(int channel) = 0;
  virtual void wait(int channel) = 0;
  // The caller will compute before it waits, so transfers should advance without it.
  virtual void advanceMeanwhile() {}
};

}  // namespace math
