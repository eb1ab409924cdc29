#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "math/forwarding_device.h"

namespace trainer {

class Stopwatch {
 public:
  // The milliseconds since it was made, or since the last call.
  double lap() {
    const auto before = last_;
    last_ = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::milli>(last_ - before).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

// Runs programs on another device. When told to, it runs those that have a feed in pieces, and
// times each: a piece is the operations that one origin recorded in a row.
class TimingDevice final : public math::ForwardingDevice {
 public:
  struct Piece {
    std::string origin;
    double milliseconds = 0;  // over all runs
  };

  explicit TimingDevice(math::Device& device)
      : ForwardingDevice(device), word_(device.allocate(math::kElementBytes)) {}

  // Forgets the times so far.
  void runInPieces();
  // In the order in which they first ran.
  const std::vector<Piece>& pieces() const { return pieces_; }
  // All the time spent in programs since `runInPieces`.
  double busyMilliseconds() const { return busyMilliseconds_; }

  std::unique_ptr<math::Program> compile(std::vector<math::Wave> waves, math::Feed feed) override;

 private:
  class DivisibleProgram;

  void waitUntilIdle();

  std::unique_ptr<math::Buffer> word_;
  bool runsInPieces_ = false;
  std::vector<Piece> pieces_;
  double busyMilliseconds_ = 0;
};

}  // namespace trainer
