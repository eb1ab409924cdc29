#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <set>
#include <utility>

#include "math/exchange.h"
#include "math/loop.h"
#include "math/matrix.h"
#include "math/recorder.h"

namespace math {
namespace {

bool isLeftToHost(const Device& device, const Chain& chain) {
  return exchangeOf(chain.front()) != nullptr ||
         (loopOf(chain) != nullptr && !device.traits().isHost);
}

// Pieces run in turn, so an operation need not name those of earlier ones.
void forgetEarlierPieces(std::vector<Wave>& piece) {
  std::set<int> own;
  for (Wave& wave : piece) {
    for (Chain& chain : wave.chains) {
      for (Operation& operation : chain) {
        own.insert(operation.id);
        std::erase_if(operation.after, [&](int id) { return !own.contains(id); });
      }
    }
  }
}

// The host makes the exchanges. It also replays a loop's body, since it knows the number of steps
// from the staged feed.
class PiecewiseProgram final : public Program {
 public:
  PiecewiseProgram(Device& device, std::vector<Wave> waves, Feed feed)
      : device_(device), feed_(feed) {
    std::vector<Wave> piece;
    for (Wave& wave : waves) {
      std::vector<Chain> cuts;
      piece.emplace_back();
      for (Chain& chain : wave.chains) {
        (isLeftToHost(device, chain) ? cuts : piece.back().chains).push_back(std::move(chain));
      }
      for (const Chain& chain : cuts) {
        addPiece(std::exchange(piece, {}));
        if (const Exchange* exchange = exchangeOf(chain.front())) {
          pieces_.push_back({.exchange = *exchange});
          continue;
        }
        const Loop& loop = *loopOf(chain);
        pieces_.push_back({compileWithLoops(device, loop.body, loop.feed), loop});
      }
    }
    addPiece(std::move(piece));
  }

  void run(Staging* staging, int first, int count) override {
    for (int index = first; index < first + count; ++index) {
      Staging* unsent = staging;
      for (const auto& [program, loop, exchange] : pieces_) {
        if (exchange.call) {
          exchange.call(device_, index);
        } else if (loop) {
          runLoop(*program, *loop, *staging, index * feed_.bytes);
        } else {
          program->run(unsent, index, 1);
          // On a GPU the first piece brings the feed to its buffer, where the others find it.
          if (!device_.traits().isHost) unsent = nullptr;
        }
      }
    }
  }

 private:
  struct Piece {
    std::unique_ptr<Program> program = {};
    std::optional<Loop> loop = {};
    Exchange exchange = {};
  };

  void addPiece(std::vector<Wave> waves) {
    if (std::ranges::all_of(waves, [](const Wave& wave) { return wave.chains.empty(); })) {
      if (!pieces_.empty()) return;
      // A back end may skip an empty program, and with it the feed.
      idleWord_ = Matrix::create(device_, 1, 1);
      Recorder idle;
      idle.map(kernels::fill, assign(idleWord_->view()), 0);
      waves = idle.finish();
    }
    forgetEarlierPieces(waves);
    pieces_.push_back({device_.compile(std::move(waves), feed_)});
  }

  void runLoop(Program& body, const Loop& loop, Staging& staging, size_t feedStart) const {
    constexpr int kStepsBetweenLooks = 8;  // each look waits for the device
    int feeds = 0;
    std::memcpy(&feeds, staging.acquire() + feedStart + loop.feeds.live.offset * kElementBytes,
                sizeof feeds);
    const auto first =
        static_cast<int>((feedStart + loop.feeds.offset * kElementBytes) / loop.feed.bytes);
    for (int step = 0, looked = 0; feeds > 0 && step < std::max<int64_t>(feeds, loop.leastSteps);) {
      // A back end may prepare each count of runs anew, so only a few counts occur.
      const unsigned left = std::clamp(feeds - step, 1, loop.feed.mostRuns);
      const auto runs = static_cast<int>(std::bit_floor(left));
      body.run(&staging, first + std::min(step, feeds - 1), runs);
      step += runs;
      if (!loop.goesOn || step - looked < kStepsBetweenLooks) continue;
      int32_t goesOn = 0;
      device_.read(loop.goesOn, &goesOn);
      if (goesOn == 0) return;
      looked = step;
    }
  }

  Device& device_;
  Feed feed_;
  std::unique_ptr<Matrix> idleWord_;
  std::vector<Piece> pieces_;
};

}  // namespace

std::unique_ptr<Program> compileWithLoops(Device& device, std::vector<Wave> waves, Feed feed) {
  const auto isCut = [&](const Wave& wave) {
    return std::ranges::any_of(wave.chains,
                               [&](const Chain& chain) { return isLeftToHost(device, chain); });
  };
  if (std::ranges::none_of(waves, isCut)) return device.compile(std::move(waves), feed);
  return std::make_unique<PiecewiseProgram>(device, std::move(waves), feed);
}

}  // namespace math
