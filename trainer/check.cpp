#include "trainer/check.h"

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "math/cpu/cpu_device.h"
#include "math/discovery/backend.h"
#include "math/primitive_checks.h"
#include "trainer/check_training.h"
#include "trainer/exit_status.h"

namespace trainer {
namespace {

constexpr const char* kReportFault =
    "Report this output as a fault of this program; until then, use another device";
// After a GPU fault every later call fails, and the first few say all there is to say.
constexpr size_t kMostFailuresShown = 5;

class Checkup {
 public:
  explicit Checkup(int threads) : pool_(threads) {}

  void examineCpu() {
    heading("CPU");
    show("vectors", math::cpuVectorLevel());
    show("cores", fmt::format("{} allowed, {} threads", math::allowedCores(), pool_.shares()));
    show("BLAS", math::cpuBlasDescription());
    attempt("CPU", [&] {
      const auto device = math::openCpuDevice(pool_);
      runPrimitives("CPU", *device);
      onCpu_ = runTrial(*device, pool_);
      show("training", "the cost falls, with sparse input");
    });
  }

  void examineGpus(const math::GpuRequest& request) {
    std::vector<std::pair<std::string, math::Problem>> absences;
    bool foundAny = false;
    for (const auto& kind : math::kBackendKinds) {
      if (!request.backend.empty() && request.backend != kind.flagValue) continue;
      heading(kind.title);
      attempt(kind.title, [&] {
        const auto backend = kind.find(request);
        for (const auto& [label, value] : backend->inventory()) show(label, value);
        if (const auto absence = backend->absence()) {
          show("no device", absence->what);
          absences.emplace_back(kind.title, *absence);
          return;
        }
        const bool wouldBeChosen = !std::exchange(foundAny, true);
        const auto count = static_cast<int>(backend->deviceNames().size());
        for (int id = 0; id < count; ++id) examineGpu(kind.title, *backend, id, request.precision);
        // The back end words the refusal, as it would at the start of a run.
        if (wouldBeChosen && request.gpuId >= count) {
          backend->open(request.gpuId, request.precision);
        }
      });
    }
    if (request.required && !foundAny) {
      failures_.insert(failures_.end(), absences.begin(), absences.end());
    }
  }

  int verdict() const {
    if (failures_.empty()) {
      fmt::print("\nVerdict: healthy. {}\n", gpusTested_ == 0
                                                 ? "Training will run on the CPU."
                                                 : "The CPU and every device tested above work.");
      return kSuccess;
    }
    fmt::print("\nVerdict: not healthy.\n");
    for (const auto& [subject, problem] : failures_) {
      fmt::print("  {}: {}.\n    Remedy: {}.\n", subject, problem.what, problem.remedy);
    }
    return kMachineFault;
  }

 private:
  // Lines are flushed so that a driver's crash still leaves what came before it.
  static void heading(const std::string& title) {
    fmt::print("{}\n", title);
    std::fflush(stdout);
  }
  static void show(const std::string& label, const std::string& value) {
    heading(fmt::format("  {:<12}{}", label, value));
  }

  template <class Work>
  void attempt(const std::string& subject, const Work& work) {
    try {
      work();
      return;
    } catch (const math::UnusableGpu& unusable) {
      failures_.emplace_back(subject, unusable.problem());
    } catch (const math::MachineError& error) {
      failures_.emplace_back(subject, math::Problem{sentence(error),
                                                    "Check the device and its "
                                                    "driver, or use another device"});
    } catch (const math::Error& error) {
      failures_.emplace_back(subject, math::Problem{sentence(error), kReportFault});
    }
    show("FAILED", failures_.back().second.what);
  }

  static std::string sentence(const math::Error& error) {
    std::string text = error.what();
    if (text.ends_with('.')) text.pop_back();
    return text;
  }

  void runPrimitives(const std::string& subject, math::Device& device) {
    const auto checks = math::primitiveChecks();
    size_t failed = 0;
    for (const auto& check : checks) {
      try {
        check.run(device);
      } catch (const math::Error& error) {
        if (++failed <= kMostFailuresShown) show("FAILED", check.name + ": " + error.what());
      }
    }
    show("primitives", fmt::format("{} of {} checks pass", checks.size() - failed, checks.size()));
    if (failed > 0) {
      failures_.emplace_back(
          subject, math::Problem{fmt::format("{} primitive checks fail", failed), kReportFault});
    }
  }

  void examineGpu(const std::string& title, math::Backend& backend, int id,
                  math::Precision precision) {
    const auto subject = fmt::format("{} device {}", title, id);
    heading(subject);
    ++gpusTested_;
    attempt(subject, [&] {
      // The primitives' tolerances are those of float32.
      auto device = backend.open(id, math::Precision::kFloat32);
      runPrimitives(subject, *device);
      if (precision != math::Precision::kFloat32) {
        device.reset();
        device = backend.open(id, precision);
      }
      if (!onCpu_) return show("training", "not run, since the CPU gave nothing to compare with");
      compareTrials(runTrial(*device, pool_), *onCpu_, precision);
      show("training", "matches the CPU, with sparse input");
    });
  }

  math::ThreadPool pool_;
  std::optional<TrialResult> onCpu_;
  int gpusTested_ = 0;
  std::vector<std::pair<std::string, math::Problem>> failures_;
};

}  // namespace

int runCheck(const std::optional<math::GpuRequest>& request, int threads) {
  if (request) math::validate(*request);
  Checkup checkup(threads);
  checkup.examineCpu();
  if (request) checkup.examineGpus(*request);
  return checkup.verdict();
}

}  // namespace trainer
