#include "gserver/data/python_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "tests/data/provider_fixture.h"

namespace gserver {
namespace {

using PythonProcessTest = InScratchFolder;

TEST_F(PythonProcessTest, KeepsPrintsOutOfTheReplyAndGivesTheStatus) {
  write("child.py", R"(
import sys, paddle
print(end="\n")
with open(sys.argv[1], "w") as out:
    out.write(open(3).readline().upper() + sys.argv[2] * 1000000)
sys.exit(3))");
  PythonProcess child("python3", "child", {PythonProcess::kReplyPath, "a b"});
  EXPECT_TRUE(child.send("hello\n"));
  const std::string reply = child.receiveToEnd();
  EXPECT_EQ(reply.substr(0, 12), "HELLO\na ba b");
  EXPECT_EQ(reply.size(), 3000006);
  EXPECT_EQ(child.wait().describe(), "exited with status 3");
  EXPECT_FALSE(child.send("more"));
}

TEST_F(PythonProcessTest, NamesAMissingInterpreter) {
  EXPECT_THAT(errorOf([] { PythonProcess("no-such-python", "child"); }),
              testing::ContainsRegex("\"no-such-python\": No such file.*--python_bin"));
  EXPECT_FALSE(hasChildProcess());
}

TEST_F(PythonProcessTest, LeaksNoDescriptorEitherWay) {
  const Descriptor inheritable(fcntl(STDERR_FILENO, F_DUPFD, 40));
  const auto countOpen = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  write("child.py", "import os, sys\nsys.exit(os.path.exists('/proc/self/fd/' + sys.argv[1]))");
  const auto before = countOpen();
  EXPECT_EQ(PythonProcess("python3", "child", {std::to_string(inheritable.number())}).wait().status,
            0);
  EXPECT_EQ(countOpen(), before);
}

TEST_F(PythonProcessTest, SeesADeathWhileAGrandchildHoldsTheChannel) {
  write("child.py", R"(
import os, select
if os.fork():
    os.kill(os.getpid(), 9)
until_hang_up = select.poll()
until_hang_up.register(3, 0)
until_hang_up.poll())");
  PythonProcess child("python3", "child");
  EXPECT_FALSE(child.send(std::string(16 << 20, 'x')));
  EXPECT_EQ(child.receiveToEnd(), "");
  EXPECT_EQ(child.wait().signal, SIGKILL);
}

TEST_F(PythonProcessTest, KillsAChildThatStays) {
  write("child.py", "import time\ntime.sleep(1000)");
  EXPECT_EQ(PythonProcess("python3", "child").stop().signal, SIGKILL);
  EXPECT_FALSE(hasChildProcess());
}

TEST_F(PythonProcessTest, TheChildDiesWithAKilledParent) {
  write("child.py", "import os, time\nos.write(4, b'!')\ntime.sleep(1000)");
  ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);  // the orphan becomes ours to wait for
  if (fork() == 0) {
    PythonProcess child("python3", "child");
    std::byte started{};
    child.receive({&started, 1});
    raise(SIGKILL);
  }
  for (int process = 0; process < 2; ++process) {
    int status = 0;
    EXPECT_GT(::wait(&status), 0);
    EXPECT_EQ(WTERMSIG(status), SIGKILL);
  }
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

}  // namespace
}  // namespace gserver
