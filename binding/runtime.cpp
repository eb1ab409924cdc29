#include "binding/runtime.h"

#include <fmt/format.h>
#include <gflags/gflags.h>
#include <glog/logging.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <tuple>

#include "gserver/parameters/initial_values.h"
#include "math/cpu/cpu_device.h"
#include "math/error.h"
#include "proto/ParameterConfig.pb.h"
#include "trainer/legacy_flags.h"

namespace binding {
namespace {

constexpr auto kFlagsWithEffect = std::to_array<std::string_view>(
    {"use_gpu", "gpu_id", "gpu_backend", "trainer_count", "precision", "use_cusparse", "cuda_dir",
     "cudnn_dir", "seed", "prev_batch_state", "beam_size", "accept_edited_model",
     "load_missing_parameter_strategy"});
// Scripts pass these, though their own handlers do the logging.
constexpr auto kFlagsForLogs =
    std::to_array<std::string_view>({"log_period", "dot_period", "show_parameter_stats_period",
                                     "show_layer_stat", "log_clipping", "log_error_clipping"});
constexpr auto kFlagsWithoutEffect = std::to_array<std::string_view>({"use_mkldnn", "trainer_id"});

void setFlag(const std::string& name, const std::string& value) {
  const auto isAmong = [&](const auto& names) { return std::ranges::count(names, name) > 0; };
  gflags::CommandLineFlagInfo flag;
  if (!gflags::GetCommandLineFlagInfo(name.c_str(), &flag)) {
    throw math::Error("there is no flag \"{}\"; the usual ones are {}", name,
                      fmt::join(std::span(kFlagsWithEffect).first(4), ", "));
  }
  if (gflags::SetCommandLineOption(name.c_str(), value.c_str()).empty()) {
    throw math::Error("{}={} is not a valid {}", name, value, flag.type);
  }
  if (isAmong(kFlagsWithEffect) || isAmong(kFlagsWithoutEffect) ||
      flag.filename.ends_with("legacy_flags.cpp") || !trainer::differsFromDefault(name.c_str())) {
    return;
  }
  if (!isAmong(kFlagsForLogs)) {
    throw math::Error("{} is only for the command line, and would have no effect here", name);
  }
  LOG(WARNING) << name << " has no effect: in a script, the event handler does the logging";
}

trainer::Options parseFlags(const std::map<std::string, std::string>& flags) {
  static std::mutex flagsInUse;
  const std::lock_guard lock(flagsInUse);
  trainer::registerLegacyFlags();
  const gflags::FlagSaver restoresFlags;
  for (const auto& [name, value] : flags) setFlag(name, value);
  std::string program = "paddle";
  std::array<char*, 2> arguments = {program.data(), nullptr};
  return trainer::parseOptions(1, arguments.data());
}

class BorrowedBuffer final : public math::Buffer {
 public:
  explicit BorrowedBuffer(void* address) : address_(address) {}
  void* handle() const override { return address_; }

 private:
  void* address_;
};

}  // namespace

void startLogging() {
  if (google::IsGoogleLoggingInitialized()) return;
  FLAGS_logtostderr = true;
  google::InitGoogleLogging("paddle");
}

Runtime::Runtime(const std::map<std::string, std::string>& flags)
    : options_(parseFlags(flags)), process_(getpid()) {
  if (options_.device.gpus > 1) {
    throw math::Error(
        "trainer_count={0} asks for {0} GPUs, but a script runs on one GPU. Leave it out, pass "
        "use_gpu=False for {0} threads, or train a config with `paddle train --trainer_count={0}`",
        options_.device.gpus);
  }
  processors_ = std::make_unique<trainer::Processors>(options_.device);
}

// A forked process has none of the threads that the pool would wait for.
Runtime::~Runtime() {
  if (getpid() != process_) std::ignore = processors_.release();
}

bool Runtime::isUsable() const { return device().traits().isHost || getpid() == process_; }

void Runtime::drawInitialValues(const std::string& parameter, std::span<float> values) const {
  paddle::ParameterConfig config;
  if (!config.ParseFromString(parameter)) throw math::Error("a parameter's config is damaged");
  const BorrowedBuffer buffer(values.data());
  const auto size = std::ssize(values);
  gserver::drawInitialValues({*math::openCpuDevice(pool()), {&buffer, 0, 1, size, size}}, config,
                             options_.seed, pool());
}

}  // namespace binding
