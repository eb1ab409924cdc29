#include "math/discovery/select_device.h"

#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "math/discovery/backend.h"
#include "math/discovery/keep_signal_handlers.h"

namespace math {
namespace {

// The first back end that has a device decides. If an NVIDIA card is unusable, going on to reach it
// through OpenCL would only hide the reason.
std::unique_ptr<Backend> firstPresent(const GpuRequest& request, std::vector<Problem>& absences) {
  for (const auto& kind : kBackendKinds) {
    if (!request.backend.empty() && request.backend != kind.flagValue) continue;
    auto backend = kind.find(request);
    const auto absence = backend->absence();
    if (!absence) return backend;
    absences.push_back(*absence);
  }
  return nullptr;
}

int chosenGpu(const GpuRequest& request, const Backend& backend) {
  if (!request.turn) return request.gpuId;
  const auto offered = static_cast<int>(std::ssize(backend.deviceNames()) - request.gpuId);
  return request.gpuId + *request.turn % std::max(offered, 1);
}

}  // namespace

GpuChoice openGpu(const GpuRequest& request) {
  validate(request);
  // Ranks may be threads, and some drivers list no device while another thread starts them.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const KeepSignalHandlers handlers;
  std::vector<Problem> absences;
  try {
    // A driver's threads do not come along, and some drivers would wait for them for ever.
    static const pid_t firstToLook = getpid();
    if (getpid() != firstToLook) {
      throw MachineError(
          "this process was forked from one that had looked for a GPU; start it "
          "with spawn, or fork it earlier");
    }
    if (const auto backend = firstPresent(request, absences)) {
      return {backend->open(chosenGpu(request, *backend), request.precision), ""};
    }
  } catch (const MachineError& error) {
    if (request.required) throw MachineError("cannot use the GPU: {}", error.what());
    return {nullptr, error.what()};
  }

  std::string reasons;
  std::string advice;
  for (const auto& absence : absences) {
    reasons += (reasons.empty() ? "" : "; ") + absence.what;
    advice += "\n  " + absence.text();
  }
  if (request.required) {
    throw MachineError(
        "GPU {} was asked for, but this machine has no usable GPU:{}\n"
        "To run on the CPU, pass --use_gpu=false.",
        request.gpuId, advice);
  }
  return {nullptr, reasons};
}

}  // namespace math
