#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "math/view.h"

namespace math {

struct Wave;  // math/operation.h

// The arithmetic of dense products. Everything is stored as float32 under all three.
enum class Precision { kFloat32, kTensorFloat32, kBFloat16 };

// Host memory that a device can take in while it computes.
class Staging {
 public:
  virtual ~Staging() = default;
  // Waits until nothing reads the previous contents, then gives the memory to fill.
  virtual std::byte* acquire() = 0;
  // Starts to send the first `bytes`. Programs that are run afterwards see them.
  virtual void send(size_t bytes) = 0;
};

// Operations, prepared once and replayed for each batch.
class Program {
 public:
  virtual ~Program() = default;
  // Enqueues the operations `count` times. The feeds of the runs lie one after another in
  // `staging`, from feed number `first` on.
  virtual void run(Staging* staging, int first, int count) = 0;
  // For a program without a feed.
  void runOnce() { run(nullptr, 0, 1); }
};

// The buffer through which a program reads whatever changes from run to run. It is never written.
struct Feed {
  const Buffer* buffer = nullptr;  // with room for `mostRuns` feeds
  size_t bytes = 0;
  int mostRuns = 1;  // in one call
};

struct DeviceTraits {
  std::string description;  // for the log, such as "NVIDIA H100 (CUDA device 0)"
  bool isHost = false;      // its buffers are host memory, and its programs run synchronously
};

// All that a back end provides. Work runs in the order in which it was enqueued.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceTraits& traits() const = 0;
  virtual size_t availableBytes() const = 0;

  // Zero-filled memory. It may be freed while enqueued work still uses it.
  virtual std::unique_ptr<Buffer> allocate(size_t bytes) = 0;
  virtual std::unique_ptr<Staging> allocateStaging(size_t bytes) = 0;

  // Copy a view from or to packed host memory, after all enqueued work, and wait.
  virtual void write(const View& to, const void* from) = 0;
  virtual void read(const View& from, void* to) = 0;

  virtual std::unique_ptr<Program> compile(std::vector<Wave> waves, Feed feed) = 0;
};

}  // namespace math
