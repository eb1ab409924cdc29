#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "gserver/repeats/row_merging.h"
#include "math/cluster/communicator.h"
#include "math/discovery/select_device.h"

namespace trainer {

enum class Job {
  kTrain,
  kTest,
  kCheckgrad,
  kTime,
  kMerge,
  kPredict,
  kRecommend,
  kEmbeddings,
  kCheck,
  kHelp,
  kVersion
};
enum class MissingParameters { kFail, kDraw, kZero };

struct LoadOptions {
  MissingParameters missing = MissingParameters::kFail;
  bool acceptEdits = false;
};

struct DeviceOptions {
  std::optional<math::GpuRequest> gpu;  // absent if no GPU library may be loaded
  int threads = 1;                      // on the CPU
  int gpus = 1;                         // each is a rank
};

struct StatisticsOptions {
  int parameterPeriod = 0;
  bool layers = false;
  bool clipping = false;
  bool errorClipping = false;
};

// The command line, checked. A period of 0 means never.
struct Options {
  Job job = Job::kTrain;
  math::Communicator* ranks = &math::Communicator::alone();  // this rank's link to the others
  DeviceOptions device;
  std::string pythonBin;
  bool useCusparse = false;
  uint64_t seed = 1;
  bool seedIsFromClock = false;
  int trainerId = 0;
  int beamSize = 1;
  bool prevBatchState = false;
  gserver::RowMerging rowMerging = gserver::RowMerging::kWhereItPays;

  std::string config;
  std::string configArgs;
  std::string flagArgs;  // the flags that a config can read, but for use_gpu

  // These three override the config's unless they are empty or 0.
  std::string saveDir;
  std::string initModelPath;
  int startPass = 0;
  LoadOptions load;
  bool resume = false;

  int numPasses = 1;
  int logPeriod = 0;
  int dotPeriod = 0;
  int testPeriod = 0;
  int savingPeriod = 0;
  int savingPeriodByBatches = 0;
  double savingPeriodBySeconds = 0;
  bool saveOnlyOne = false;
  bool savingWasAskedFor = false;  // by --saving_period or --save_only_one
  std::optional<int> validationPeriod;
  int averageTestPeriod = 0;
  StatisticsOptions statistics;

  double checkgradEps = 0;
  bool feedData = false;
  std::string modelDir;
  std::string modelFile;

  std::optional<int> testPass;
  bool testWait = false;
  std::string modelList;
  std::string predictOutputDir;
  std::string featFile;

  // The flags that shape a trained model's values, for its manifest.
  std::map<std::string, std::string> recordedArguments;
};

// Throws an Error for a flag that cannot take effect. For one that is unknown or malformed,
// gflags prints its own message and exits with status 1.
Options parseOptions(int argc, char** argv);

inline bool isDue(int64_t count, int period) { return period > 0 && count % period == 0; }

}  // namespace trainer
