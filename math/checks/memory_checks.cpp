#include <cstring>

#include "math/checks/trial.h"
#include "math/error.h"

namespace math::checks {
namespace {

void checkCopies(Device& device) {
  constexpr int64_t kRows = 9;
  constexpr int64_t kColumns = 7;
  const auto matrix = Matrix::create(device, kRows, kColumns);
  const View part = matrix->view().rowRange(4, 5).columnRange(5, 2);
  const std::vector<float> written = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  device.write(part, written.data());
  std::vector<float> read(written.size());
  device.read(part, read.data());
  if (read != written) throw Error("a strided view read back other values than were written");
  const auto all = matrix->hostRows(0, kRows);
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    const int64_t row = i / kColumns - 4;
    const int64_t column = i % kColumns - 5;
    if (all[i] != (row >= 0 && column >= 0 ? written[row * 2 + column] : 0)) {
      throw Error("element {} of a new matrix is {} after a strided write", i, all[i]);
    }
  }
}

// One program adds up many feeds, each with its own row count, from areas that are refilled.
void checkReplay(Device& device) {
  constexpr int kCapacity = 15;
  constexpr int kWindows = 12;
  constexpr int kWindowSize = 3;
  struct Staged {
    int32_t count;
    float values[kCapacity];
  };
  const auto feed = device.allocate(kWindowSize * sizeof(Staged));
  const auto sums = Matrix::create(device, kCapacity, 1);
  View target = sums->view();
  target.live = {feed.get(), 0};
  Recorder recorder;
  recorder.copy(addTo(target), {feed.get(), 1, kCapacity, 1, 1, target.live});
  const auto program = device.compile(recorder.finish(), {feed.get(), sizeof(Staged), kWindowSize});

  const std::unique_ptr<Staging> areas[] = {device.allocateStaging(kWindowSize * sizeof(Staged)),
                                            device.allocateStaging(kWindowSize * sizeof(Staged))};
  std::vector<float> wanted(kCapacity);
  for (int window = 0; window < kWindows; ++window) {
    Staging& area = *areas[window % 3 % 2];
    std::byte* memory = area.acquire();
    for (int i = 0; i < kWindowSize; ++i) {
      Staged staged{(window * kWindowSize + i) * 7 % (kCapacity + 1), {}};
      for (int row = 0; row < kCapacity; ++row) {
        staged.values[row] = static_cast<float>(window * 100 + i * 10 + row);
        if (row < staged.count) wanted[row] += staged.values[row];
      }
      std::memcpy(memory + i * sizeof staged, &staged, sizeof staged);
    }
    area.send(kWindowSize * sizeof(Staged));
    const int cut = 1 + window % kWindowSize;
    program->run(&area, 0, cut);
    if (cut < kWindowSize) program->run(&area, cut, kWindowSize - cut);
  }
  if (!std::ranges::equal(sums->hostRows(0, kCapacity), wanted)) {
    throw Error("a replayed program did not read each run's own feed");
  }
}

}  // namespace

void addMemoryChecks(Checks& checks) {
  checks.push_back({"copies", checkCopies});
  checks.push_back({"replay", checkReplay});
}

}  // namespace math::checks
