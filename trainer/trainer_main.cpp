#include <glog/logging.h>

#include <csignal>
#include <cstdio>
#include <filesystem>

#include "gserver/interruption.h"
#include "trainer/about.h"
#include "trainer/check.h"
#include "trainer/cluster/run_on_ranks.h"
#include "trainer/exit_status.h"
#include "trainer/file.h"
#include "trainer/jobs.h"
#include "trainer/serving/serving_jobs.h"

namespace trainer {
namespace {

int runJob(const Options& options) try {
  switch (options.job) {
    case Job::kTrain:
      runTrainJob(options);
      break;
    case Job::kTest:
      runTestJob(options);
      break;
    case Job::kCheckgrad:
      runCheckgradJob(options);
      break;
    case Job::kTime:
      runTimeJob(options);
      break;
    case Job::kMerge:
      runMergeJob(options);
      break;
    case Job::kPredict:
    case Job::kRecommend:
    case Job::kEmbeddings:
      runServingJob(options);
      break;
    case Job::kCheck:
      return runCheck(options.device.gpu, options.device.threads);
    case Job::kHelp:
      std::fputs(helpText(), stdout);
      break;
    case Job::kVersion:
      std::fputs(versionText().c_str(), stdout);
      break;
  }
  return kSuccess;
} catch (const gserver::Interrupted&) {
  return kPreempted;
} catch (const std::filesystem::filesystem_error& error) {
  throwFileError(error.path2().empty() ? "use" : "rename", error.path1(), error.code());
}

}  // namespace
}  // namespace trainer

int main(int argc, char** argv) {
  using namespace trainer;
  // A file size limit is then an error like a full disk, and a closed log loses no training.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  FLAGS_logtostderr = true;
  google::InitGoogleLogging(argv[0]);
  return runOnRanks(argc, argv, runJob);
}
