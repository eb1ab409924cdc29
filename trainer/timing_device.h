#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "math/device.h"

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
class TimingDevice final : public math::Device {
 public:
  struct Piece {
    std::string origin;
    double milliseconds = 0;  // over all runs
  };

  explicit TimingDevice(math::Device& device)
      : device_(device), word_(device.allocate(math::kElementBytes)) {}

  // Forgets the times so far.
  void runInPieces();
  // In the order in which they first ran.
  const std::vector<Piece>& pieces() const { return pieces_; }
  // All the time spent in programs since `runInPieces`.
  double busyMilliseconds() const { return busyMilliseconds_; }

  const math::DeviceTraits& traits() const override { return device_.traits(); }
  size_t availableBytes() const override { return device_.availableBytes(); }
  std::unique_ptr<math::Buffer> allocate(size_t bytes) override { return device_.allocate(bytes); }
  std::unique_ptr<math::Staging> allocateStaging(size_t bytes) override {
    return device_.allocateStaging(bytes);
  }
  void write(const math::View& to, const void* from) override { device_.write(to, from); }
  void read(const math::View& from, void* to) override { device_.read(from, to); }
  std::unique_ptr<math::Program> compile(std::vector<math::Wave> waves, math::Feed feed) override;

 private:
  class DivisibleProgram;

  void waitUntilIdle();

  math::Device& device_;
  std::unique_ptr<math::Buffer> word_;
  bool runsInPieces_ = false;
  std::vector<Piece> pieces_;
  double busyMilliseconds_ = 0;
};

}  // namespace trainer
