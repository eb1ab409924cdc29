// What is easier to check here than through the program; tests/cli has the rest.
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <random>

#include "math/cpu/cpu_device.h"
#include "math/error.h"
#include "trainer/checkpoint/array_file.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/save_dir.h"
#include "trainer/prediction_file.h"

namespace trainer {
namespace {

class Files : public testing::Test {
 protected:
  Files() { create_directories(folder); }
  ~Files() override { remove_all(folder); }

  const Path folder = Path(testing::TempDir()) / fmt::format("paddle-files-{}", getpid());
};

std::vector<float> anyFiniteFloats(size_t count) {
  std::mt19937 random(1);
  std::vector<float> values;
  while (values.size() < count) {
    const float value = std::bit_cast<float>(static_cast<uint32_t>(random()));
    if (std::isfinite(value)) values.push_back(value);
  }
  return values;
}

TEST_F(Files, PredictionsAreFormattedAsPrintfDoes) {
  std::vector<float> values = anyFiniteFloats(50'000);
  values.insert(values.end(), {0.0F, -0.0F, 1.0F, 1e-4F, 1e-5F, 999999.5F, 100000.0F, 0.5F});
  std::string expected;
  for (const float value : values) {
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "%g;\n", value);
    expected += text.data();
  }
  PredictionFile file(folder, 0);
  file.append({{{.rows = std::ssize(values), .width = 1, .values = values, .ids = {}}}});
  EXPECT_FALSE(exists(folder / "rank-00000"));
  file.finish();
  EXPECT_TRUE(readSmallFile(folder / "rank-00000") == expected);
}

TEST_F(Files, PredictionsNeedEqualRowCounts) {
  const std::vector<int32_t> ids{1, 2};
  const std::vector<gserver::OutputRows> layers{{2, 1, {}, ids}, {1, 1, {}, ids}};
  EXPECT_THROW(PredictionFile(folder, 0).append(layers), math::Error);
}

TEST_F(Files, AnArrayOfSeveralPiecesSurvivesAndSumsAsItsFile) {
  constexpr int64_t kRows = 100'003;
  constexpr int64_t kColumns = 7;
  math::ThreadPool pool(1);
  const auto device = math::openCpuDevice(pool);
  const auto buffer = device->allocate(kRows * kColumns * sizeof(float));
  const gserver::StoredArray array(*device, {buffer.get(), 0, kRows, kColumns, kColumns});
  const std::vector<float> values = anyFiniteFloats(kRows * kColumns);
  array.write(0, values);

  ArrayFile out(File::create(folder / "array"));
  out.write(array);
  const std::string bytes = readSmallFile(folder / "array");
  EXPECT_EQ(out.checksum(), fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size())));

  std::vector<float> restored(values.size(), 1);
  fillWithZeros(array);
  array.read(0, restored);
  EXPECT_TRUE(restored == std::vector<float>(values.size()));
  ArrayFile in(File::open(folder / "array"));
  ASSERT_TRUE(in.read(array));
  array.read(0, restored);
  EXPECT_TRUE(restored == values);
  EXPECT_EQ(in.checksum(), out.checksum());
  EXPECT_FALSE(in.read(array));
}

// Kills the process at its next write to a file.
void forbidWriting() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  setrlimit(RLIMIT_FSIZE, &none);
}

TEST_F(Files, DyingWhileMarkingAFolderDoneLeavesNoMark) {
  const auto saveAndDie = [&] {
    SaveDir(folder, {}).save(passName(0), [](const Path&) { forbidWriting(); });
  };
  EXPECT_EXIT(saveAndDie(), testing::KilledBySignal(SIGXFSZ), "");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    EXPECT_NE(entry.path().filename(), kDoneFile);
  }
  { const SaveDir tidied(folder, {}); }
  EXPECT_TRUE(is_empty(folder));
}

TEST(Layout, OnlyATrainersFoldersCountAsPasses) {
  for (const std::string& name :
       {passName(0), passName(1'234'567), passName(3, 1), passName(3, 12'345)}) {
    EXPECT_TRUE(isPassName(name)) << name;
  }
  for (const char* name : {"pass-1", "pass-00001.tar", "pass-00001-best", "my-pass-00001"}) {
    EXPECT_FALSE(isPassName(name)) << name;
  }
}

}  // namespace
}  // namespace trainer
