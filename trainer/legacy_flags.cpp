#include "trainer/legacy_flags.h"

#include <gflags/gflags.h>
#include <glog/logging.h>

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "math/error.h"

namespace trainer {
namespace {

using namespace std::string_literals;

struct LegacyFlag {
  const char* name;
  std::variant<bool, int64_t, double, std::string> defaultValue;
  const char* missingFeature = nullptr;  // if set, any value but the default is refused
};

constexpr const char* kCluster =
    "parameter servers (to train on N machines, run `mpirun -np N paddle train ...`; see "
    "docs/clusters.md)";

std::span<const LegacyFlag> legacyFlags() {
  static const std::vector<LegacyFlag> flags = {
      {"diy_beam_search_prob_so", ""s, "rescoring beam search with a library"},
      {"predict_file", ""s, "output from validation layers (but see --predict_output_dir)"},
      {"distribute_test", false, kCluster},
      {"loadsave_parameters_in_pserver", false, kCluster},
      {"local", true, kCluster},
      {"start_pserver", false, kCluster},

      // These tuned the original's internals, or did nothing even there.
      {"allow_only_one_model_on_one_gpu", true},
      {"comment", ""s},
      {"cudnn_conv_workspace_limit_in_mb", 4096},
      {"enable_grad_share", 104857600},
      {"enable_parallel_vector", 0},
      {"grad_share_block_num", 64},
      {"lapack_dir", ""s},
      {"layer_stack_error_only_current_thread", true},
      {"nnpack_allocate_outside", true},
      {"nnpack_num_threads", 0},
      {"pool_limit_size", 536870912},
      {"profile_data_file", "gperf.prof"s},
      {"profile_signal", 12},
      {"python_path", ""s},
      {"rnn_use_batch", false},
      {"test_all_data_in_one_period", false},
      {"thread_local_rand_use_global_seed", false},
      {"use_nnpack", false},
      {"warpctc_dir", ""s},
  };
  return flags;
}

// These mattered only with parameter servers.
std::span<const LegacyFlag> serverFlags() {
  static const std::vector<LegacyFlag> flags = {
      {"async_lagged_ratio_default", 1.5},
      {"async_lagged_ratio_min", 1.0},
      {"check_sparse_distribution_batches", 100},
      {"check_sparse_distribution_in_pserver", false},
      {"check_sparse_distribution_ratio", 0.6},
      {"check_sparse_distribution_unbalance_degree", 2.0},
      {"log_period_server", 500},
      {"nics", "xgbe0,xgbe1"s},
      {"num_gradient_servers", 1},
      {"parallel_thread_num", 1},
      {"port", 20134},
      {"ports_num", 1},
      {"ports_num_for_sparse", 0},
      {"pserver_num_threads", 1},
      {"pservers", "127.0.0.1"s},
      {"rdma_tcp", "tcp"s},
      {"show_check_sparse_distribution_log", false},
      {"small_messages", false},
      {"sock_listen_queue_size", 1024},
      {"sock_recv_buf_size", 41943040},
      {"sock_send_buf_size", 41943040},
      {"use_old_updater", false},
  };
  return flags;
}

void registerFlags(std::span<const LegacyFlag> flags) {
  for (const LegacyFlag& flag : flags) {
    const char* help = flag.missingFeature ? "Refused unless it has its default" : "Has no effect";
    std::visit(
        [&]<class Value>(const Value& value) {
          // gflags keeps both values until the process ends.
          const gflags::FlagRegisterer registered(flag.name, help, __FILE__, new Value(value),
                                                  new Value(value));
        },
        flag.defaultValue);
  }
}

}  // namespace

void registerLegacyFlags() {
  static bool isDone = false;  // a script may call paddle.init again
  if (std::exchange(isDone, true)) return;
  registerFlags(legacyFlags());
  registerFlags(serverFlags());
}

void refuseUnavailableFlags() {
  for (const LegacyFlag& flag : legacyFlags()) {
    if (flag.missingFeature && differsFromDefault(flag.name)) {
      throw math::Error("--{}={} is refused: this version does not support {}; leave the flag out",
                        flag.name, gflags::GetCommandLineFlagInfoOrDie(flag.name).current_value,
                        flag.missingFeature);
    }
  }
  for (const LegacyFlag& flag : serverFlags()) {
    LOG_IF(WARNING, differsFromDefault(flag.name))
        << "--" << flag.name << " has no effect: there are no " << kCluster;
  }
}

bool differsFromDefault(const char* flag) {
  const auto info = gflags::GetCommandLineFlagInfoOrDie(flag);
  return info.current_value != info.default_value;
}

}  // namespace trainer
