#include "math/cpu/blas.h"

#include <cblas.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <mutex>
#include <string_view>

#include "math/cpu/cpu_device.h"

// Only some builds of OpenBLAS have these.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] void gotoblas_dynamic_init();
[[gnu::weak]] void gotoblas_dynamic_quit();
[[gnu::weak]] int blas_thread_shutdown_();
}
// NOLINTEND(readability-identifier-naming)

namespace math {
namespace {

// OpenBLAS knows CPUs by their model numbers. It gives any that is newer than itself the kernels
// of a Pentium 4, which are several times slower.
void replaceFallbackKernels() {
  constexpr const char* kVariable = "OPENBLAS_CORETYPE";
  const int64_t targets = hwy::SupportedTargets();
  if (std::string_view(openblas_get_corename()) != "Prescott" || (targets & HWY_AVX2) == 0 ||
      std::getenv(kVariable) != nullptr || gotoblas_dynamic_init == nullptr ||
      gotoblas_dynamic_quit == nullptr) {
    return;
  }
  setenv(kVariable, (targets & HWY_AVX3) != 0 ? "SkylakeX" : "Haswell", 0);
  gotoblas_dynamic_quit();
  gotoblas_dynamic_init();
  unsetenv(kVariable);
}

}  // namespace

void prepareBlas() {
  static std::once_flag once;
  std::call_once(once, [] {
    openblas_set_num_threads(1);
    // Its own threads would otherwise spin through the first moments of training.
    if (blas_thread_shutdown_ != nullptr) blas_thread_shutdown_();
    replaceFallbackKernels();
  });
}

std::string cpuBlasDescription() {
  prepareBlas();
  return openblas_get_config();
}

}  // namespace math
