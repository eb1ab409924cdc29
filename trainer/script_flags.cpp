#include "trainer/script_flags.h"

#include <fmt/format.h>
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <span>
#include <string_view>

#include "math/error.h"
#include "trainer/legacy_flags.h"

namespace trainer {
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
      flag.filename.ends_with("legacy_flags.cpp") || !differsFromDefault(name.c_str())) {
    return;
  }
  if (!isAmong(kFlagsForLogs)) {
    throw math::Error("{} is only for the command line, and would have no effect here", name);
  }
  LOG(WARNING) << name << " has no effect: in a script, the event handler does the logging";
}

}  // namespace

Options parseScriptFlags(const std::map<std::string, std::string>& flags) {
  static std::mutex flagsInUse;
  const std::lock_guard lock(flagsInUse);
  registerLegacyFlags();
  const gflags::FlagSaver restoresFlags;
  for (const auto& [name, value] : flags) setFlag(name, value);
  std::string program = "paddle";
  std::array<char*, 2> arguments = {program.data(), nullptr};
  return parseOptions(1, arguments.data());
}

}  // namespace trainer
