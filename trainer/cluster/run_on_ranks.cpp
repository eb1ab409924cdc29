#include "trainer/cluster/run_on_ranks.h"

#include <glog/logging.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>
#include <mutex>
#include <thread>

#include "math/cluster/agreement.h"
#include "math/cluster/process_ranks.h"
#include "math/cluster/thread_ranks.h"
#include "math/release.h"
#include "trainer/about.h"
#include "trainer/cluster/failure.h"
#include "trainer/cluster/placement.h"
#include "trainer/exit_status.h"
#include "trainer/flag_checks.h"
#include "trainer/training/stop_signals.h"

DEFINE_int32(rank_timeout, 120, "Seconds after which a silent or absent rank ends the whole job");

namespace trainer {
namespace {

using RunJob = std::function<int(const Options&)>;

// These may differ from rank to rank.
constexpr std::array kLocalFlags = {"cuda_dir", "cudnn_dir", "gpu_id", "minloglevel", "python_bin"};
constexpr std::chrono::seconds kTimeForThreadsToLeave{10};

// glog writes to standard error for all threads or none.
class RankZeroLog final : public google::LogSink {
 public:
  static inline thread_local bool isMuted = false;

  RankZeroLog() {
    FLAGS_logtostderr = false;
    FLAGS_stderrthreshold = google::GLOG_FATAL;
    for (int level = 0; level < google::NUM_SEVERITIES; ++level)
      google::SetLogDestination(level, "");
    google::AddLogSink(this);
  }
  ~RankZeroLog() override {
    google::RemoveLogSink(this);
    FLAGS_logtostderr = true;
  }

  void send(google::LogSeverity level, const char* /*path*/, const char* file, int line,
            const google::LogMessageTime& time, const char* text, size_t length) override {
    if (!isMuted)
      std::fputs((ToString(level, file, line, time, text, length) + '\n').c_str(), stderr);
  }
};

bool speaksOfOneMachine(Job job) {
  return job == Job::kHelp || job == Job::kVersion || job == Job::kCheck;
}

void requireJobForRanks(const Options& options, const char* remedy) {
  if (options.job == Job::kTrain || options.job == Job::kTest) return;
  throw math::Error("only training and --job=test run on several ranks; for this job, {}", remedy);
}

void requireSameFlags(math::Communicator& ranks) {
  if (const auto rank = math::firstToDiffer(ranks, math::kProgramAndVersion)) {
    throw math::Error("rank {} runs another version of this program than rank 0", *rank);
  }
  std::vector<gflags::CommandLineFlagInfo> flags;
  gflags::GetAllFlags(&flags);
  std::ranges::sort(flags, {}, &gflags::CommandLineFlagInfo::name);
  for (const gflags::CommandLineFlagInfo& flag : flags) {
    if (std::ranges::count(kLocalFlags, flag.name) > 0) continue;
    if (const auto rank =
            math::firstToDiffer(ranks, flag.is_default ? "" : "=" + flag.current_value)) {
      throw math::Error("rank {} was given another --{} than rank 0; give all ranks the same flags",
                        *rank, flag.name);
    }
  }
}

int runAsRank(Options options, math::Communicator& ranks, const RunJob& job) {
  options.ranks = &ranks;
  options.seed = ranks.fromEach(options.seed).front();  // it may be from a clock
  options.recordedArguments["seed"] = std::to_string(static_cast<int64_t>(options.seed));
  const Placement placement(ranks);
  DeviceOptions& device = options.device;
  if (!wasGiven("trainer_count") || device.gpus > 1) device.threads = placement.cores;
  if (device.gpu) device.gpu->turn = placement.placeOnMachine;
  if (device.gpus > 1) {  // each has a GPU of its own, or it is an error
    device.gpu->gpuId += ranks.rank();
    device.gpu->turn = 0;
  }
  LOG(INFO) << fmt::format("This job has {} ranks on {} machine{}", ranks.size(),
                           placement.machines, placement.machines == 1 ? "" : "s");
  return job(options);
}

// A rank that waits inside NCCL for one that has failed can only be ended with the process.
int runOnGpus(const Options& options, const RunJob& job) {
  requireJobForRanks(options, "leave --trainer_count out");
  const RankZeroLog log;
  std::once_flag hasFailed;
  std::jthread deadline;
  std::promise<void> allHaveLeft;  // by its destruction
  int status = kSuccess;
  math::runThreadRanks(options.device.gpus, [&](math::Communicator& ranks) {
    RankZeroLog::isMuted = ranks.rank() > 0;
    try {
      const int own = runAsRank(options, ranks, job);
      if (ranks.rank() == 0) status = own;
    } catch (const std::exception&) {
      std::call_once(hasFailed, [&] {
        deadline = std::jthread([failure = Failure::current(), left = allHaveLeft.get_future()] {
          if (left.wait_for(kTimeForThreadsToLeave) == std::future_status::ready) return;
          failure.show();
          _exit(failure.status);
        });
      });
      throw;
    }
  });
  return status;
}

int runAsProcess(const math::Launch& launch, const std::function<Options()>& checkedOptions,
                 const RunJob& job) {
  const auto showLoss = [](const std::string& message) {
    std::fputc('\n', stderr);  // it may come amid a line of dots
    Failure{kMachineFault, message + "; --rank_timeout sets that limit"}.show();
  };
  math::ProcessRanks process(
      launch, {std::chrono::seconds(std::max(FLAGS_rank_timeout, 1)), kMachineFault, showLoss});
  try {
    requireSameFlags(process.communicator());
    const Options options = checkedOptions();
    requireJobForRanks(options, "start one task");
    if (options.device.gpus > 1) {
      throw math::Error(
          "under mpirun or srun each rank takes one GPU; leave --trainer_count out, and start a "
          "task for each GPU");
    }
    const int status = runAsRank(options, process.communicator(), job);
    process.finish();
    return status;
  } catch (const std::exception&) {
    Failure failure = Failure::current();
    if (launch.rank > 0) failure.message = fmt::format("rank {}: {}", launch.rank, failure.message);
    process.fail(failure.status, [&] { failure.show(); });
  }
}

}  // namespace

int runOnRanks(int argc, char** argv, const RunJob& job) try {
  const std::optional<math::Launch> launch = math::Launch::find();
  if (launch && launch->rank > 0) FLAGS_minloglevel = google::GLOG_ERROR;
  // A bad flag is held back until the ranks have met, so that only one of them shows it.
  std::optional<Options> options;
  std::exception_ptr mistake;
  try {
    options = parseOptions(argc, argv);
    within("rank_timeout", FLAGS_rank_timeout, 1);
  } catch (const math::Error&) {
    mistake = std::current_exception();
  }
  const auto checkedOptions = [&] {
    if (mistake) std::rethrow_exception(mistake);
    return *options;
  };
  if (options && speaksOfOneMachine(options->job)) return job(checkedOptions());
  if (options && options->job == Job::kTrain) exitOnStopSignals();
  if (launch) return runAsProcess(*launch, checkedOptions, job);
  return checkedOptions().device.gpus > 1 ? runOnGpus(*options, job) : job(*options);
} catch (const std::exception&) {
  const Failure failure = Failure::current();
  failure.show();
  return failure.status;
}

}  // namespace trainer
