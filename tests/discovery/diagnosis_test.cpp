#include "math/discovery/diagnosis.h"

#include <gmock/gmock.h>

namespace math {
namespace {

using testing::HasSubstr;

// An empty `what` means that nothing is wrong.
void expectProblem(const std::optional<Problem>& problem, const std::string& what,
                   const std::string& remedy) {
  if (what.empty()) {
    EXPECT_EQ(problem ? problem->text() : "", "");
    return;
  }
  ASSERT_TRUE(problem) << "expected: " << what;
  EXPECT_THAT(problem->what, HasSubstr(what));
  EXPECT_THAT(problem->remedy, HasSubstr(remedy));
}

CudaBuild buildOf(Version release, std::vector<Version> native = {},
                  std::vector<Version> ptx = {{6, 0}}) {
  return {release, std::move(native), std::move(ptx), {}};
}

TEST(Diagnosis, Driver) {
  const struct {
    const char* file;
    int status;
    size_t cards;
    const char *what, *remedy;
  } rows[] = {
      {"/libcuda.so.1", 0, 1, "", ""},
      {"", 0, 0, "no NVIDIA driver", "Install the driver"},
      {"/libcuda.so.1", 0, 0, "sees no GPU within CUDA_VISIBLE_DEVICES=\"7\"", "nvidia-smi"},
      {"/libcuda.so.1", 100, 0, "sees no GPU", "nvidia-smi"},
      {"/stubs/libcuda.so", 34, 0, "/stubs/libcuda.so is the toolkit's stub", "LD_LIBRARY_PATH"},
      {"/libcuda.so.1", 803, 0, "does not match the NVIDIA kernel module", "Reboot"},
      {"/libcuda.so.1", 802, 0, "not ready", "fabricmanager"},
      {"/libcuda.so.1", 999, 0, "CUDA error 999", "nvidia-smi"},
  };
  for (const auto& row : rows) {
    const DriverFacts driver = {
        row.file, {13, 0}, DriverStatus{row.status}, std::vector<Card>(row.cards), "7"};
    expectProblem(diagnoseDriver(driver), row.what, row.remedy);
  }
}

TEST(Diagnosis, GpuId) {
  expectProblem(diagnoseGpuId(1, {"A", "B"}, {}), "", "");
  expectProblem(diagnoseGpuId(2, {"A", "B"}, {}), "--gpu_id=2 names no GPU; found: 0 (A), 1 (B)",
                "");
  expectProblem(diagnoseGpuId(1, {"B"}, "1"), "within CUDA_VISIBLE_DEVICES=\"1\": 0 (B)", "");
}

TEST(Diagnosis, DriverRelease) {
  const struct {
    Version build, driver;
    const char *what, *remedy;
  } rows[] = {
      {{13, 0}, {13, 0}, "", ""},
      {{12, 4}, {13, 0}, "", ""},
      {{12, 8}, {12, 0}, "", ""},
      {{13, 0}, {12, 9}, "up to 12.9, which is older", "580 or newer, or use a CUDA 12 build"},
      {{12, 4}, {11, 8}, "up to 11.8, which is older", "525"},
  };
  for (const auto& row : rows) {
    expectProblem(diagnoseDriverRelease(buildOf(row.build), row.driver), row.what, row.remedy);
  }
}

TEST(Diagnosis, Libraries) {
  const struct {
    Version build, runtime, blasLt, blas, sparse;
    const char* what;
  } rows[] = {
      {{13, 0}, {13, 0}, {13, 1}, {13, 1}, {12, 6, 3}, ""},
      {{12, 4}, {12, 9}, {12, 9, 1}, {12, 9, 1}, {12, 5, 10}, ""},
      {{13, 0}, {12, 4}, {13, 1}, {13, 1}, {12, 6, 3}, "needs CUDA 13"},
      {{12, 4},
       {12, 4},
       {12, 8, 4},
       {12, 4, 5},
       {12, 3},
       "blas (version 12.4.5) and lt (version 12.8.4)"},
      {{13, 0}, {13, 0}, {12, 4}, {12, 4}, {12, 6, 3}, "mixed releases: runtime"},
      {{13, 0}, {13, 0}, {13, 1}, {13, 1}, {12, 5, 8}, "and sparse (version 12.5.8)"},
      {{12, 8}, {12, 8}, {12, 8}, {12, 8}, {12, 6, 3}, "and sparse (version 12.6.3)"},
  };
  for (const auto& row : rows) {
    const CudaLibraries libraries = {{"", "runtime", row.runtime, ""},
                                     {"", "lt", row.blasLt, ""},
                                     {"", "blas", row.blas, ""},
                                     {"", "sparse", row.sparse, ""},
                                     ""};
    expectProblem(diagnoseLibraries(buildOf(row.build), libraries), row.what, "--cuda_dir");
  }
}

TEST(Diagnosis, Card) {
  const struct {
    CudaBuild build;
    Version driver, runtime, card;
    const char *what, *remedy;
  } rows[] = {
      {buildOf({13, 0}, {{9, 0}}, {}), {13, 0}, {13, 0}, {9, 0}, "", ""},
      {buildOf({13, 0}, {{8, 0}}, {}), {13, 0}, {13, 0}, {8, 9}, "", ""},
      {buildOf({13, 0}, {}, {{7, 5}}), {13, 0}, {13, 0}, {12, 0}, "", ""},
      {buildOf({12, 4}), {12, 8}, {12, 8}, {12, 0}, "", ""},
      {buildOf({12, 8}, {{9, 0}}), {12, 2}, {12, 8}, {9, 0}, "", ""},
      {buildOf({13, 0}), {13, 2}, {13, 2}, {13, 0}, "", ""},
      // The original passed its self-check here, and then cuBLAS refused to work.
      {buildOf({10, 2}),
       {11, 4},
       {10, 2},
       {8, 0},
       "newer than the CUDA 10.2",
       "made with CUDA 11.0"},
      {buildOf({12, 4}), {12, 8}, {12, 4}, {12, 0}, "newer than the CUDA 12.4", "at CUDA 12.8"},
      {buildOf({13, 0}), {13, 2}, {13, 0}, {13, 0}, "newer than the CUDA 13.0", "13.1 or newer"},
      {buildOf({13, 0}), {13, 0}, {13, 0}, {7, 0}, "older than CUDA 13", "CUDA 12 build"},
      {buildOf({13, 0}, {{8, 0}}, {}), {13, 0}, {13, 0}, {9, 0}, "newer than this build", "=90"},
      {buildOf({13, 0}, {{8, 6}}, {{8, 6}}),
       {13, 0},
       {13, 0},
       {8, 0},
       "older than this build",
       "=80"},
      {buildOf({12, 8}), {12, 2}, {12, 8}, {9, 0}, "translates PTX only up to CUDA 12.2", "=90"},
  };
  for (const auto& row : rows) {
    expectProblem(
        diagnoseCard(row.build, row.driver, row.runtime, {"X", row.card}, Precision::kFloat32),
        row.what, row.remedy);
  }
}

TEST(Diagnosis, ReducedPrecisionNeedsCapability8) {
  for (const auto precision : {Precision::kTensorFloat32, Precision::kBFloat16}) {
    const auto on = [&](Version card) {
      return diagnoseCard(buildOf({13, 0}), {13, 0}, {13, 0}, {"X", card}, precision);
    };
    expectProblem(on({8, 0}), "", "");
    expectProblem(on({7, 5}), "neither TF32 nor bfloat16", "--precision=fp32");
  }
}

TEST(Diagnosis, Context) {
  const struct {
    int status;
    int64_t freeMebibytes;
    const char* what;
  } rows[] = {{0, 900, ""},
              {0, 30, "X is full: 30 of 1024 MiB"},
              {2, 0, "X is full"},
              {46, 0, "X is busy"},
              {214, 0, "CUDA error 214"}};
  for (const auto& row : rows) {
    const ContextFacts context = {DriverStatus{row.status}, row.freeMebibytes << 20};
    expectProblem(diagnoseContext({"X", {9, 0}, 1 << 30}, context), row.what, "nvidia-smi");
  }
}

}  // namespace
}  // namespace math
