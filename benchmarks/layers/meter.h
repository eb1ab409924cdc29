#pragma once

#include <memory>
#include <string>
#include <vector>

#include "math/forwarding_device.h"
#include "math/operation.h"

namespace benchmarks {

// Passes work on to a device, and times it. Each figure is the least of several rounds.
class Meter final : public math::ForwardingDevice {
 public:
  struct Reading {
    std::vector<math::Operation> operations;  // in the order of recording
    double seconds;                           // 0 if its origin was not asked for
  };

  // The CPU time is that of the calling thread alone.
  Meter(math::Device& device, bool countsCpuTime);

  // From now on each run of a program with a feed leaves a reading.
  void start(bool (*isTimed)(const std::string& origin)) { isTimed_ = isTimed; }
  std::vector<Reading> stop();

  // The time that the device takes to read and write that many bytes in all, in one copy.
  double secondsToMove(double bytes);
  // The same for that much of the arithmetic of a large dense product.
  double secondsToCompute(double operations);

  std::unique_ptr<math::Program> compile(std::vector<math::Wave> waves, math::Feed feed) override;

 private:
  class MeteredProgram;

  double now();
  double time(math::Program& program, math::Staging* staging, int feed);

  bool countsCpuTime_;
  std::unique_ptr<math::Buffer> word_;
  bool (*isTimed_)(const std::string&) = nullptr;
  std::vector<Reading> readings_;
  double secondsPerOperation_ = 0;
};

}  // namespace benchmarks
