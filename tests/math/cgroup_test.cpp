#include "math/cgroup.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace math {
namespace {

class Cgroup : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text << '\n';
  }

  const std::filesystem::path root = testing::TempDir() + "cgroup" + std::to_string(getpid());
};

TEST_F(Cgroup, Version2GivesTheTightestOfAGroupAndItsAncestors) {
  write("proc/self/cgroup", "0::/job/step");
  write("sys/fs/cgroup/job/cpu.max", "250000 100000");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000");
  write("sys/fs/cgroup/job/memory.max", "9000");
  write("sys/fs/cgroup/job/step/memory.max", "5000");
  EXPECT_EQ(cgroupCoreLimit(root), 3);
  EXPECT_EQ(cgroupMemoryLimit(root), 5000);
}

TEST_F(Cgroup, Version1HasAGroupForEachController) {
  write("proc/self/cgroup", "5:cpuset:/other\n4:memory:/slurm/job\n2:cpu,cpuacct:/job\n0::/");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "200000");
  write("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000");
  for (const std::string group : {"job", "other"}) {
    write("sys/fs/cgroup/cpu/" + group + "/cpu.cfs_period_us", "100000");
  }
  write("sys/fs/cgroup/memory/slurm/memory.limit_in_bytes", "7000");
  EXPECT_EQ(cgroupCoreLimit(root), 2);
  EXPECT_EQ(cgroupMemoryLimit(root), 7000);
}

TEST_F(Cgroup, AnUnconfinedProcessHasNoLimits) {
  write("proc/self/cgroup", "4:memory:/\n2:cpu:/");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(cgroupCoreLimit(root), std::nullopt);
  EXPECT_EQ(cgroupMemoryLimit(root), std::nullopt);
}

}  // namespace
}  // namespace math
