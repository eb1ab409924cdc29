#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <random>
#include <thread>

#include "math/core_watch.h"
#include "math/error.h"
#include "math/matrix.h"
#include "math/recorder.h"
#include "math/thread_choice.h"
#include "tests/math/test_devices.h"

namespace math {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(ThreadPool, RunsEveryShareOnceInEveryRound) {
  ThreadPool pool(5);
  std::vector<int> counts(5);
  for (int round = 0; round < 20000; ++round) pool.run([&](int share) { ++counts[share]; });
  EXPECT_THAT(counts, testing::Each(20000));
}

TEST(ThreadPool, RethrowsTheFirstFailureAndGoesOn) {
  ThreadPool pool(4);
  const auto failFromTwo = [](int share) {
    if (share >= 2) throw Error("share {}", share);
  };
  EXPECT_THAT([&] { pool.run(failFromTwo); }, ThrowsMessage<Error>("share 2"));
  std::atomic<int64_t> sum = 0;
  pool.forEach(101, [&](int64_t i) { sum += i; });
  EXPECT_EQ(sum, 5050);
}

// How many of 10,000 repeats run alone, if they take these microseconds.
int repeatsAlone(ThreadChoice& choice, int alone, int shared) {
  int count = 0;
  for (int repeat = 0; repeat < 10000; ++repeat) {
    count += choice.isAlone() ? 1 : 0;
    choice.addTime(std::chrono::microseconds(choice.isAlone() ? alone : shared));
    choice.finishRepeat();
  }
  return count;
}

TEST(ThreadChoice, FollowsTheFasterWayAndNeverTriesLongWorkAlone) {
  ThreadChoice choice;
  EXPECT_LT(repeatsAlone(choice, 100, 60), 200);
  EXPECT_GT(repeatsAlone(choice, 100, 150), 8500);
  ThreadPool pool(4);
  {
    const ThreadChoice::Scope scope(choice);
    std::vector<std::thread::id> threads(4);
    pool.run([&](int share) { threads[share] = std::this_thread::get_id(); });
    EXPECT_THAT(threads, testing::Each(std::this_thread::get_id()));
  }
  EXPECT_FALSE(ThreadChoice::Scope::keepsThisThreadAlone());
  EXPECT_EQ(repeatsAlone(choice, 9000, 5000), 1);
}

TEST(ThreadChoice, SeldomWakesThreadsThatBringNothing) {
  ThreadChoice choice;
  repeatsAlone(choice, 2, 3);
  repeatsAlone(choice, 2, 2);
  EXPECT_GT(repeatsAlone(choice, 2, 2), 9980);
}

TEST(Rests, GrowWhileACoreIsSharedAndFadeAfterwards) {
  using namespace std::chrono_literals;
  Rests rests;
  EXPECT_EQ(rests.after(true), 2ms);
  for (int i = 0; i < 20; ++i) rests.after(true);
  EXPECT_EQ(rests.after(false), 0ms);
  EXPECT_EQ(rests.after(true), 512ms);
  for (int i = 0; i < 20; ++i) rests.after(false);
  EXPECT_EQ(rests.after(true), 2ms);
}

TEST(Recorder, ColumnRangesOfOneMatrixShareAWave) {
  std::string whyNot;
  const auto matrix = Matrix::create(*tests::findDevice("cpu", whyNot), 4, 6);
  Recorder recorder;
  recorder.map(kernels::fill, assign(matrix->view().columnRange(0, 2)), 1);
  recorder.map(kernels::fill, assign(matrix->view().columnRange(2, 4)), 2);
  recorder.map(kernels::fill, addTo(matrix->view().rowRange(1, 2).columnRange(1, 2)), 3);
  const auto waves = recorder.finish();
  ASSERT_EQ(waves.size(), 2U);
  EXPECT_THAT(waves[1].chains[0][0].after, testing::UnorderedElementsAre(0, 1));
}

TEST(Recorder, NamesTheShapesOfAnImpossibleProduct) {
  Recorder recorder;
  recorder.setOrigin("layer \"mix\"");
  const auto shape = [](int64_t rows, int64_t columns) {
    return View{nullptr, 0, rows, columns, columns};
  };
  EXPECT_THAT([&] { recorder.multiply(assign(shape(2, 5)), shape(2, 3), shape(4, 5)); },
              ThrowsMessage<Error>(HasSubstr("layer \"mix\": the product of 2 x 3 and 4 x 5")));
}

class Scheduling : public tests::DeviceTest, public testing::WithParamInterface<std::string> {
  void SetUp() override { useDevice(GetParam()); }
};

// Random copies between overlapping rectangles of two matrices.
TEST_P(Scheduling, WavesGiveTheResultOfRunningInOrder) {
  constexpr int kSide = 96;
  for (int seed = 0; seed < 5; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](int end) { return static_cast<int>(random() % end); };
    std::vector<float> wanted[2];
    std::unique_ptr<Matrix> matrices[2];
    for (int m = 0; m < 2; ++m) {
      for (int i = 0; i < kSide * kSide; ++i) wanted[m].push_back(static_cast<float>(below(9999)));
      matrices[m] = Matrix::create(*device_, kSide, kSide);
      device_->write(matrices[m]->view(), wanted[m].data());
    }
    Recorder recorder;
    for (int operation = 0; operation < 150; ++operation) {
      const int to = below(2);
      const int rows = 1 + below(operation % 9 == 0 ? kSide : 20);
      const int columns = 1 + below(operation % 9 == 0 ? kSide : 20);
      const auto somewhere = [&](int m) {
        const View someRows = matrices[m]->view().rowRange(below(kSide - rows + 1), rows);
        return someRows.columnRange(below(kSide - columns + 1), columns);
      };
      const View target = somewhere(to);
      const View source = somewhere(1 - to);
      recorder.map(kernels::scaleShift, assign(target), source, 1, 1);
      for (int i = 0; i < rows * columns; ++i) {
        const int place = i / columns * kSide + i % columns;
        wanted[to][target.offset + place] = wanted[1 - to][source.offset + place] + 1;
      }
    }
    device_->compile(recorder.finish(), {})->runOnce();
    for (int m = 0; m < 2; ++m) {
      EXPECT_TRUE(std::ranges::equal(matrices[m]->hostRows(0, kSide), wanted[m])) << seed;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Scheduling, tests::allDevices(),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace math
