#include "trainer/timing_device.h"

#include <algorithm>
#include <map>

#include "math/operation.h"

namespace trainer {
namespace {

using math::Operation;
using math::Wave;

// The operations with ids from `first` to `last`, still fused among themselves.
std::vector<Wave> partOf(std::vector<Wave> waves, int first, int last) {
  const auto isOutside = [&](int id) { return id < first || id > last; };
  for (Wave& wave : waves) {
    for (math::Chain& chain : wave.chains) {
      std::erase_if(chain, [&](const Operation& operation) { return isOutside(operation.id); });
      for (Operation& operation : chain) std::erase_if(operation.after, isOutside);
    }
    std::erase_if(wave.chains, [](const math::Chain& chain) { return chain.empty(); });
  }
  std::erase_if(waves, [](const Wave& wave) { return wave.chains.empty(); });
  return waves;
}

}  // namespace

class TimingDevice::DivisibleProgram final : public math::Program {
 public:
  DivisibleProgram(TimingDevice& owner, std::vector<Wave> waves, math::Feed feed)
      : owner_(owner),
        waves_(std::move(waves)),
        feed_(feed),
        whole_(owner.device_.compile(waves_, feed)) {}

  void run(math::Staging* staging, int first, int count) override {
    if (!owner_.runsInPieces_) return whole_->run(staging, first, count);
    Stopwatch overall;
    if (parts_.empty()) divide();
    for (int number = first; number < first + count; ++number) {
      owner_.waitUntilIdle();
      Stopwatch watch;
      for (const auto& [piece, program] : parts_) {
        program->run(staging, number, 1);
        owner_.waitUntilIdle();
        owner_.pieces_[piece].milliseconds += watch.lap();
      }
    }
    owner_.busyMilliseconds_ += overall.lap();
  }

 private:
  struct Part {
    size_t piece;
    std::unique_ptr<math::Program> program;
  };

  void divide() {
    std::map<int, std::string> origins;
    for (const Wave& wave : waves_) {
      for (const math::Chain& chain : wave.chains) {
        for (const Operation& operation : chain) origins[operation.id] = operation.origin;
      }
    }
    for (auto first = origins.begin(); first != origins.end();) {
      const auto end = std::find_if(
          first, origins.end(), [&](const auto& entry) { return entry.second != first->second; });
      const auto part = partOf(waves_, first->first, std::prev(end)->first);
      parts_.push_back({owner_.pieces_.size(), owner_.device_.compile(part, feed_)});
      owner_.pieces_.push_back({first->second});
      first = end;
    }
  }

  TimingDevice& owner_;
  std::vector<Wave> waves_;
  math::Feed feed_;
  std::unique_ptr<math::Program> whole_;
  std::vector<Part> parts_;
};

void TimingDevice::runInPieces() {
  runsInPieces_ = true;
  for (Piece& piece : pieces_) piece.milliseconds = 0;
  busyMilliseconds_ = 0;
}

std::unique_ptr<math::Program> TimingDevice::compile(std::vector<Wave> waves, math::Feed feed) {
  if (feed.buffer == nullptr) return device_.compile(std::move(waves), feed);
  return std::make_unique<DivisibleProgram>(*this, std::move(waves), feed);
}

void TimingDevice::waitUntilIdle() {
  float ignored = 0;
  device_.read({word_.get(), 0, 1, 1, 1}, &ignored);
}

}  // namespace trainer
