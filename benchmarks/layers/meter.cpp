#include "benchmarks/layers/meter.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>

#include "math/matrix.h"
#include "math/recorder.h"

namespace benchmarks {
namespace {

// Memory that was never written may all be one page.
std::unique_ptr<math::Matrix> filledMatrix(math::Device& device, int64_t rows, int64_t columns) {
  auto matrix = math::Matrix::create(device, rows, columns);
  math::Recorder recorder;
  recorder.map(math::kernels::fill, math::assign(matrix->view()), 1);
  device.compile(recorder.finish(), {})->runOnce();
  return matrix;
}

}  // namespace

class Meter::MeteredProgram final : public math::Program {
 public:
  MeteredProgram(Meter& meter, std::vector<math::Wave> waves, math::Feed feed) : meter_(meter) {
    for (const math::Wave& wave : waves) {
      for (const math::Chain& chain : wave.chains) {
        operations_.insert(operations_.end(), chain.begin(), chain.end());
      }
    }
    std::ranges::sort(operations_, {}, &math::Operation::id);
    program_ = meter.device_.compile(std::move(waves), feed);
  }

  void run(math::Staging* staging, int first, int count) override {
    program_->run(staging, first, count);
    if (meter_.isTimed_ == nullptr || operations_.empty()) return;
    const bool isTimed = meter_.isTimed_(operations_.front().origin);
    meter_.readings_.push_back({operations_, isTimed ? meter_.time(*program_, staging, first) : 0});
  }

 private:
  Meter& meter_;
  std::vector<math::Operation> operations_;
  std::unique_ptr<math::Program> program_;
};

Meter::Meter(math::Device& device, bool countsCpuTime)
    : ForwardingDevice(device),
      countsCpuTime_(countsCpuTime),
      word_(device.allocate(math::kElementBytes)) {}

std::vector<Meter::Reading> Meter::stop() {
  isTimed_ = nullptr;
  return std::exchange(readings_, {});
}

std::unique_ptr<math::Program> Meter::compile(std::vector<math::Wave> waves, math::Feed feed) {
  if (feed.buffer == nullptr) return device_.compile(std::move(waves), feed);
  return std::make_unique<MeteredProgram>(*this, std::move(waves), feed);
}

// Once the device is idle.
double Meter::now() {
  float ignored = 0;
  device_.read({word_.get(), 0, 1, 1, 1}, &ignored);
  timespec time{};
  clock_gettime(countsCpuTime_ ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double Meter::time(math::Program& program, math::Staging* staging, int feed) {
  constexpr double kShortestRound = 2e-4, kBudget = 6e-3;
  constexpr int kLeastRounds = 3;
  double least = INFINITY, spent = 0;
  for (int runs = 1, rounds = 0; rounds < kLeastRounds || spent < kBudget;) {
    const double start = now();
    for (int i = 0; i < runs; ++i) program.run(staging, feed, 1);
    const double seconds = now() - start;
    spent += seconds;
    if (seconds < kShortestRound) {
      runs *= 2;
    } else {
      least = std::min(least, seconds / runs);
      ++rounds;
    }
  }
  return least;
}

double Meter::secondsToMove(double bytes) {
  constexpr int64_t kWidth = 256;
  const auto rows = static_cast<int64_t>(std::ceil(bytes / (2 * kWidth * math::kElementBytes)));
  if (rows == 0) return 0;
  const auto from = filledMatrix(device_, rows, kWidth), to = filledMatrix(device_, rows, kWidth);
  math::Recorder recorder;
  recorder.copy(math::assign(to->view()), from->view());
  return time(*device_.compile(recorder.finish(), {}), nullptr, 0);
}

double Meter::secondsToCompute(double operations) {
  if (secondsPerOperation_ == 0) {
    const int64_t side = traits().isHost ? 1024 : 4096;
    const auto a = filledMatrix(device_, side, side), c = filledMatrix(device_, side, side);
    math::Recorder recorder;
    recorder.multiply(math::assign(c->view()), a->view(), a->view());
    secondsPerOperation_ =
        time(*device_.compile(recorder.finish(), {}), nullptr, 0) / (2 * std::pow(side, 3));
  }
  return operations * secondsPerOperation_;
}

}  // namespace benchmarks
