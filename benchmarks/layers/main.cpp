// Times every layer type, forward and backward, beside what the device's memory or arithmetic
// allows.
#include <fmt/core.h>
#include <gflags/gflags.h>

#include <cstdio>
#include <regex>

#include "benchmarks/layers/timing.h"
#include "math/cpu/cpu_device.h"
#include "math/discovery/select_device.h"

DEFINE_string(filter, "", "Times only the cases whose name matches this regular expression.");
DEFINE_string(size, "", "small or large; both by default.");
DEFINE_int32(threads, 1, "CPU threads.");
DEFINE_bool(cpu_time, false,
            "Counts the CPU time of one thread, which a busy machine disturbs less.");
DEFINE_string(gpu_backend, "", "cuda or opencl; the CPU by default.");

namespace benchmarks {
namespace {

std::string describe(const PassTime& time) {
  if (time.seconds == 0) return fmt::format("{:>9} {:>14} {:>6}", "-", "", "");
  return fmt::format("{:9.1f} {:9.1f} {:<4} {:6.1f}", 1e6 * time.seconds, 1e6 * time.boundSeconds,
                     time.isBoundByMemory ? "mem" : "math", time.seconds / time.boundSeconds);
}

void timeAll() {
  if (FLAGS_threads < 1 || (FLAGS_cpu_time && (FLAGS_threads > 1 || !FLAGS_gpu_backend.empty()))) {
    throw std::invalid_argument("--threads must be 1 or more, and --cpu_time needs one CPU thread");
  }
  math::ThreadPool pool(FLAGS_threads);
  math::GpuRequest request;
  request.required = true;
  request.backend = FLAGS_gpu_backend;
  const auto device =
      request.backend.empty() ? math::openCpuDevice(pool) : math::openGpu(request).device;
  Meter meter(*device, FLAGS_cpu_time);
  fmt::print("{}; products reach {:.0f} GFLOP/s. Times are in microseconds.\n",
             device->traits().description, 1 / meter.secondsToCompute(1e9));
  const std::regex filter(FLAGS_filter);
  for (const Scale& scale : scales()) {
    if (!FLAGS_size.empty() && FLAGS_size != scale.name) continue;
    fmt::print("\n{0:<40} {1:>9} {2:>9} {3:>11} {4:>9} {2:>9} {3:>11}\n",
               fmt::format("{}: {} x {}", scale.name, scale.rows, scale.width), "forward", "bound",
               "ratio", "backward");
    for (const Case& test : casesAt(scale)) {
      const std::string name = test.type + (test.variant.empty() ? "" : ", ") + test.variant;
      if (!std::regex_search(name, filter)) continue;
      const LayerTimes times = timeCase(test, scale, meter, pool);
      fmt::print("{:<40} {} {}\n", name, describe(times.forward), describe(times.backward));
    }
  }
}

}  // namespace
}  // namespace benchmarks

int main(int argc, char** argv) {
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  gflags::SetCommandLineOption("minloglevel", "1");
  try {
    benchmarks::timeAll();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputc('\n', stderr);
    return 1;
  }
}
