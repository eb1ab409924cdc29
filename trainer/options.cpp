#include "trainer/options.h"

#include <gflags/gflags.h>
#include <glog/logging.h>

#include <chrono>
#include <initializer_list>
#include <limits>
#include <string_view>
#include <utility>

#include "math/error.h"
#include "math/installation.h"
#include "math/thread_pool.h"
#include "trainer/flag_checks.h"
#include "trainer/legacy_flags.h"
#include "trainer/serving/serving_flags.h"

DEFINE_string(job, "train", "train, test, checkgrad, time or check; `paddle` names the others");
DEFINE_string(config, "", "A Python config, protobuf text (.pbtxt), or a ready-made one: deepfm");
DEFINE_string(config_args, "", "key=value,... for the config's get_config_arg");
DEFINE_bool(with_cost, true, "Handed to the config as an argument");
DEFINE_string(python_bin, "",
              "The interpreter for configs and providers; by default python3, or pip's own");
DEFINE_int64(seed, 1, "Seeds initial values, shuffling and dropout; 0 takes the clock");

DEFINE_bool(use_gpu, true, "Demand or forbid a GPU; if not given, use one if there is one");
DEFINE_string(gpu_backend, "", "cuda or opencl");
DEFINE_int32(gpu_id, 0, "Which GPU to use");
DEFINE_string(precision, "fp32", "Dense products in fp32, tf32 or bf16");
DEFINE_bool(use_cusparse, false, "Use cuSPARSE for every sparse product that it can take");
DEFINE_string(merge_rows, "auto", "Where to compute repeated rows once: auto, always or never");
DEFINE_string(cuda_dir, "", "Where to look for the CUDA libraries");
DEFINE_string(cudnn_dir, "", "Where to look for cuDNN");
DEFINE_int32(trainer_count, 1, "CPU threads (all the cores allowed); with --use_gpu=true, GPUs");

DEFINE_int32(num_passes, 100, "How many passes to train; one past the last pass to test");
DEFINE_int32(start_pass, 0, "The first pass's number; training resumes from the pass before");
DEFINE_bool(resume, false, "Carry on from the newest whole checkpoint in --save_dir, if any");
DEFINE_string(save_dir, "", "Where passes are saved");
DEFINE_string(init_model_path, "", "A model folder to start from, or to test");
DEFINE_string(load_missing_parameter_strategy, "fail", "fail, rand or zero");
DEFINE_bool(accept_edited_model, false, "Load parameter files that differ from their manifest");
DEFINE_int32(saving_period, 1, "Passes between saves; 0 saves only the last");
DEFINE_int32(saving_period_by_batches, 0, "Batches between saves within a pass");
DEFINE_double(saving_period_by_seconds, 600, "The most seconds of training between checkpoints");
DEFINE_bool(save_only_one, false, "Delete the previous pass once a new one is saved");
DEFINE_int32(test_period, 0, "Batches between tests within a pass");
DEFINE_int32(validation_period, 0, "Under keep_best: batches between validations within a pass");
DEFINE_int32(average_test_period, 0, "Batches between tests of the average on training batches");
DEFINE_int32(log_period, 100, "Batches between progress lines");
DEFINE_int32(dot_period, 1, "Batches between dots; 0 for neither dots nor a progress bar");

DEFINE_int32(show_parameter_stats_period, 0, "Batches between statistics of values and gradients");
DEFINE_bool(show_layer_stat, false, "Log statistics of each layer's output in each training batch");
DEFINE_bool(log_clipping, false, "Log each gradient of a parameter that is clipped");
DEFINE_bool(log_error_clipping, false, "Log each gradient of a layer that is clipped");

DEFINE_int32(test_pass, -1, "The first saved pass to test");
DEFINE_int32(test_wait, 0, "If not 0, wait for each pass to be saved");
DEFINE_string(model_list, "", "A file that names one model folder a line");
DEFINE_string(predict_output_dir, "", "Where to write the output layers' values");
DEFINE_string(feat_file, "", "A file to append the output layers' values to, as float32");
DEFINE_int32(beam_size, 1, "How many ids a maxid layer gives for each row");
DEFINE_bool(prev_batch_state, false, "Recurrent layers go on from the previous batch's state");
DEFINE_int32(trainer_id, 0, "If not 0, nothing is saved; it numbers the prediction file");

DEFINE_double(checkgrad_eps, 1e-5, "The relative change in the cost that checkgrad aims at");
DEFINE_bool(feed_data, false, "The time job reads a new batch for each step");

DEFINE_string(model_dir, "", "The model that merge_model reads");
DEFINE_string(model_file, "", "The file that merge_model writes");
DEFINE_string(config_file, "", "The config that merge_model stores; by default, the model's own");

DEFINE_bool(parallel_nn, false, "Only handed to the config");
DEFINE_bool(use_mkldnn, false, "Only handed to the config");

DECLARE_bool(help);
DECLARE_bool(version);

namespace trainer {
namespace {

constexpr int kMostThreads = 1024;

template <class Value>
Value choose(const char* flag, const std::string& word,
             std::initializer_list<std::pair<std::string_view, Value>> choices) {
  std::string valid;
  for (const auto& [name, value] : choices) {
    if (name == word) return value;
    valid += fmt::format("{}{}", valid.empty() ? "" : ", ", name);
  }
  throw math::Error("--{}={} is not available; the choices are {}", flag, word, valid);
}

math::GpuRequest gpuRequest() {
  math::GpuRequest gpu;
  gpu.required = wasGiven("use_gpu") && FLAGS_use_gpu;
  if (!FLAGS_gpu_backend.empty()) {
    gpu.backend = choose<std::string>("gpu_backend", FLAGS_gpu_backend,
                                      {{"cuda", "cuda"}, {"opencl", "opencl"}});
  }
  gpu.gpuId = within("gpu_id", FLAGS_gpu_id, 0);
  gpu.cudaDir = FLAGS_cuda_dir;
  gpu.cudnnDir = FLAGS_cudnn_dir;
  gpu.precision = choose<math::Precision>("precision", FLAGS_precision,
                                          {{"fp32", math::Precision::kFloat32},
                                           {"tf32", math::Precision::kTensorFloat32},
                                           {"bf16", math::Precision::kBFloat16}});
  if (gpu.precision != math::Precision::kFloat32) {
    if (!FLAGS_use_gpu || gpu.backend == "opencl") {
      throw math::Error("--precision={} needs a CUDA GPU; the CPU and OpenCL compute in fp32",
                        FLAGS_precision);
    }
    gpu.backend = "cuda";
    gpu.required = true;
  }
  return gpu;
}

DeviceOptions deviceOptions(Job job) {
  math::GpuRequest gpu = gpuRequest();
  const int threads = wasGiven("trainer_count")
                          ? within("trainer_count", FLAGS_trainer_count, 1, kMostThreads)
                          : math::allowedCores();
  const bool namesGpu = !gpu.backend.empty() || gpu.gpuId != 0;
  if (!FLAGS_use_gpu) {
    LOG_IF(WARNING, namesGpu) << "--gpu_backend and --gpu_id have no effect with --use_gpu=false";
    return {std::nullopt, threads};
  }
  if (FLAGS_trainer_count == 1 || job == Job::kCheck) return {gpu, threads};
  if (!gpu.required && !namesGpu) return {std::nullopt, threads};
  gpu.required = true;
  return {.gpu = gpu, .gpus = threads};
}

uint64_t seedOrClock() {
  if (FLAGS_seed != 0) return static_cast<uint64_t>(FLAGS_seed);
  const int64_t now = std::chrono::system_clock::now().time_since_epoch().count();
  LOG(INFO) << "The clock gives --seed=" << now;
  return static_cast<uint64_t>(now);
}

void readModelFlags(Options& options) {
  options.saveDir = FLAGS_save_dir;
  options.initModelPath = FLAGS_init_model_path;
  options.startPass = within("start_pass", FLAGS_start_pass, 0);
  options.load.acceptEdits = FLAGS_accept_edited_model;
  options.load.missing = choose<MissingParameters>("load_missing_parameter_strategy",
                                                   FLAGS_load_missing_parameter_strategy,
                                                   {{"fail", MissingParameters::kFail},
                                                    {"rand", MissingParameters::kDraw},
                                                    {"zero", MissingParameters::kZero}});
}

void readLoopFlags(Options& options) {
  options.numPasses = within("num_passes", FLAGS_num_passes, 1);
  options.logPeriod = within("log_period", FLAGS_log_period, 0);
  options.dotPeriod = within("dot_period", FLAGS_dot_period, 0);
  options.testPeriod = within("test_period", FLAGS_test_period, 0);
  options.savingPeriod = within("saving_period", FLAGS_saving_period, 0);
  options.savingPeriodByBatches =
      within("saving_period_by_batches", FLAGS_saving_period_by_batches, 0);
  options.saveOnlyOne = FLAGS_save_only_one;
  options.savingWasAskedFor = wasGiven("saving_period") || options.saveOnlyOne;
  if (wasGiven("validation_period")) {
    options.validationPeriod = within("validation_period", FLAGS_validation_period, 0);
  }
  options.averageTestPeriod = within("average_test_period", FLAGS_average_test_period, 0);
  if (options.averageTestPeriod > 0 && !isDue(options.averageTestPeriod, options.logPeriod)) {
    throw math::Error("--average_test_period={} must be a multiple of --log_period={}",
                      options.averageTestPeriod, options.logPeriod);
  }
}

StatisticsOptions statisticsOptions() {
  const int period = within("show_parameter_stats_period", FLAGS_show_parameter_stats_period, 0);
  return {FLAGS_trainer_id == 0 ? period : 0, FLAGS_show_layer_stat, FLAGS_log_clipping,
          FLAGS_log_error_clipping};
}

void refuseUnless(bool areUsed, const char* command, std::initializer_list<const char*> flags) {
  for (const char* flag : flags) {
    if (!areUsed && differsFromDefault(flag)) throw math::Error("--{} needs {}", flag, command);
  }
}

void readResumeFlags(Options& options) {
  refuseUnless(options.job == Job::kTrain, "--job=train", {"resume", "saving_period_by_seconds"});
  refuseUnless(options.trainerId == 0, "--trainer_id=0, since others save nothing", {"resume"});
  if (!(FLAGS_saving_period_by_seconds >= 0)) {
    throw math::Error("--saving_period_by_seconds is {}, but must be at least 0",
                      FLAGS_saving_period_by_seconds);
  }
  options.resume = FLAGS_resume;
  options.savingPeriodBySeconds = FLAGS_saving_period_by_seconds;
}

void readTestFlags(Options& options) {
  refuseUnless(options.job == Job::kTest, "--job=test",
               {"test_pass", "test_wait", "model_list", "predict_output_dir", "feat_file"});
  if (FLAGS_test_pass != -1) {
    options.testPass = within("test_pass", FLAGS_test_pass, 0);
  }
  options.testWait = FLAGS_test_wait != 0;
  options.modelList = FLAGS_model_list;
  options.predictOutputDir = FLAGS_predict_output_dir;
  options.featFile = FLAGS_feat_file;
}

void readToolFlags(Options& options) {
  refuseUnless(options.job == Job::kCheckgrad, "--job=checkgrad", {"checkgrad_eps"});
  refuseUnless(options.job == Job::kTime, "--job=time", {"feed_data"});
  refuseUnless(options.job == Job::kMerge, "paddle merge_model",
               {"model_dir", "model_file", "config_file"});
  if (!(FLAGS_checkgrad_eps > 0 && FLAGS_checkgrad_eps < 1)) {
    throw math::Error("--checkgrad_eps is {}, but must be between 0 and 1", FLAGS_checkgrad_eps);
  }
  options.checkgradEps = FLAGS_checkgrad_eps;
  options.feedData = FLAGS_feed_data;
  if (options.job == Job::kMerge && (FLAGS_model_dir.empty() || FLAGS_model_file.empty())) {
    throw math::Error(
        "usage: paddle merge_model --model_dir=DIR --model_file=OUT [--config_file=CONFIG]");
  }
  options.modelDir = FLAGS_model_dir;
  options.modelFile = FLAGS_model_file;
  if (!FLAGS_config_file.empty()) options.config = FLAGS_config_file;
}

}  // namespace

Options parseOptions(int argc, char** argv) {
  registerLegacyFlags();
  gflags::ParseCommandLineNonHelpFlags(&argc, &argv, /*remove_flags=*/true);
  FLAGS_logtostderr = true;
  Options options;
  if (FLAGS_help || FLAGS_version) {
    options.job = FLAGS_help ? Job::kHelp : Job::kVersion;
    return options;
  }
  gflags::HandleCommandLineHelpFlags();
  if (argc > 1) {
    throw math::Error("unexpected argument \"{}\"; write each flag as --name=value", argv[1]);
  }
  refuseUnavailableFlags();

  options.job = choose<Job>("job", FLAGS_job,
                            {{"train", Job::kTrain},
                             {"test", Job::kTest},
                             {"checkgrad", Job::kCheckgrad},
                             {"time", Job::kTime},
                             {"merge_model", Job::kMerge},
                             {"predict", Job::kPredict},
                             {"recommend", Job::kRecommend},
                             {"embeddings", Job::kEmbeddings},
                             {"check", Job::kCheck}});
  refuseStrayServingFlags(options.job);
  options.device = deviceOptions(options.job);
  options.pythonBin = FLAGS_python_bin.empty() ? math::defaultPython() : FLAGS_python_bin;
  options.useCusparse = FLAGS_use_cusparse;
  options.config = math::findConfig(FLAGS_config);
  options.configArgs = FLAGS_config_args;
  options.trainerId = within("trainer_id", FLAGS_trainer_id, 0);
  options.beamSize = within("beam_size", FLAGS_beam_size, 1);
  options.prevBatchState = FLAGS_prev_batch_state;
  options.rowMerging = choose<gserver::RowMerging>("merge_rows", FLAGS_merge_rows,
                                                   {{"auto", gserver::RowMerging::kWhereItPays},
                                                    {"always", gserver::RowMerging::kWhereverExact},
                                                    {"never", gserver::RowMerging::kNowhere}});
  options.flagArgs = fmt::format(
      "trainer_id={},local=1,with_cost={:d},parallel_nn={:d},use_mkldnn={:d},cudnn_version=0",
      options.trainerId, FLAGS_with_cost, FLAGS_parallel_nn, FLAGS_use_mkldnn);
  readModelFlags(options);
  readLoopFlags(options);
  readResumeFlags(options);
  options.statistics = statisticsOptions();
  readTestFlags(options);
  readToolFlags(options);
  options.seed = seedOrClock();
  options.seedIsFromClock = FLAGS_seed == 0;
  options.recordedArguments = {
      {"precision", FLAGS_precision},
      {"saving_period_by_batches", std::to_string(options.savingPeriodByBatches)},
      {"seed", std::to_string(static_cast<int64_t>(options.seed))},
      {"test_period", std::to_string(options.testPeriod)}};
  if (FLAGS_merge_rows != "auto") options.recordedArguments["merge_rows"] = FLAGS_merge_rows;
  if (options.prevBatchState) options.recordedArguments["prev_batch_state"] = "true";
  if (options.averageTestPeriod > 0) {  // the two say when lazy rows are settled
    options.recordedArguments["average_test_period"] = std::to_string(options.averageTestPeriod);
    options.recordedArguments["log_period"] = std::to_string(options.logPeriod);
  }
  if (options.validationPeriod) {
    options.recordedArguments["validation_period"] = std::to_string(*options.validationPeriod);
  }
  return options;
}

}  // namespace trainer
