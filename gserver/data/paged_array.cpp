#include "gserver/data/paged_array.h"

#include <sys/mman.h>

#include <cerrno>

#include "math/error.h"

namespace gserver {
namespace {

constexpr size_t kSmallStep = 64 << 10;
constexpr size_t kHugePage = 2 << 20;
// From here on, the unused part of the last huge page is a small share of the whole.
constexpr size_t kLeastForHugePages = 4 * kHugePage;

}  // namespace

Pages::~Pages() {
  if (start_ != nullptr) munmap(start_, bytes_);
}

void Pages::grow(size_t bytes) {
  const size_t step = bytes < kLeastForHugePages ? kSmallStep : kHugePage;
  const size_t grown =
      (bytes + bytes / 4 + step - 1) / step * step;  // untouched pages cost nothing
  void* start = start_ == nullptr ? mmap(nullptr, grown, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                  : mremap(start_, bytes_, grown, MREMAP_MAYMOVE);
  if (start == MAP_FAILED) {
    throw math::MachineError(
        "cannot hold the samples in memory ({} bytes for one column): {}. Give the provider a "
        "pool_size and no cache",
        grown, std::strerror(errno));
  }
  start_ = start;
  bytes_ = grown;
  if (step == kHugePage) madvise(start_, bytes_, MADV_HUGEPAGE);
}

}  // namespace gserver
