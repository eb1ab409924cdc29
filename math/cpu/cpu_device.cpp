#include "math/cpu/cpu_device.h"

#include <sys/mman.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

#include <algorithm>
#include <cstring>
#include <fstream>
#include <limits>

#include "math/cgroup.h"
#include "math/cpu/blas.h"
#include "math/cpu/cpu_program.h"
#include "math/error.h"

namespace math {
namespace {

// Zero pages straight from the kernel. Huge pages spare a table's random reads most TLB misses.
class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(size_t bytes) {
    constexpr size_t kSpareVector = 64;  // see `load` in vector_dialect-inl.h
    constexpr size_t kHugePage = 2 << 20;
    // Buffers that start alike would compete for the same cache sets when swept together.
    static std::atomic<size_t> made = 0;
    const size_t stagger = made++ % 8 * 512;
    const size_t used = stagger + bytes + kSpareVector;
    const size_t alignment = used >= kHugePage ? kHugePage : 1;
    mappedBytes_ = used + alignment;
    mapping_ =
        mmap(nullptr, mappedBytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) throw MachineError("cannot allocate {} bytes of memory", bytes);
    void* start = mapping_;
    size_t space = mappedBytes_;
    std::align(alignment, used, start, space);
    if (alignment == kHugePage) madvise(start, used, MADV_HUGEPAGE);
    data_ = static_cast<std::byte*>(start) + stagger;
    // AddressSanitizer knows the bounds of heap blocks only.
    ASAN_POISON_MEMORY_REGION(mapping_, mappedBytes_);
    ASAN_UNPOISON_MEMORY_REGION(data_, bytes + kSpareVector);
  }
  ~HostBuffer() override {
    ASAN_UNPOISON_MEMORY_REGION(mapping_, mappedBytes_);
    munmap(mapping_, mappedBytes_);
  }
  HostBuffer(const HostBuffer&) = delete;
  HostBuffer& operator=(const HostBuffer&) = delete;

  void* handle() const override { return data_; }

 private:
  void* mapping_;
  size_t mappedBytes_;
  std::byte* data_;
};

class HostStaging final : public Staging {
 public:
  explicit HostStaging(size_t bytes) : buffer_(bytes) {}
  std::byte* acquire() override { return static_cast<std::byte*>(buffer_.handle()); }
  void send(size_t /*bytes*/) override {}  // programs read it where it is

 private:
  HostBuffer buffer_;
};

void copyRows(float* to, int64_t toStride, const float* from, int64_t fromStride,
              const View& shape) {
  if (shape.isContiguous()) {
    std::copy_n(from, shape.rows * shape.columns, to);
    return;
  }
  for (int64_t row = 0; row < shape.rows; ++row) {
    std::copy_n(from + row * fromStride, shape.columns, to + row * toStride);
  }
}

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(ThreadPool& pool)
      : pool_(pool),
        traits_{fmt::format("the CPU ({} thread{}, {})", pool.shares(),
                            pool.shares() == 1 ? "" : "s", cpuVectorLevel()),
                true} {
    prepareBlas();
  }

  const DeviceTraits& traits() const override { return traits_; }

  size_t availableBytes() const override {
    int64_t bytes = cgroupMemoryLimit().value_or(std::numeric_limits<int64_t>::max());
    std::ifstream memoryInfo("/proc/meminfo");
    for (std::string word; memoryInfo >> word;) {
      int64_t kilobytes = 0;
      if (word == "MemAvailable:" && memoryInfo >> kilobytes) {
        bytes = std::min(bytes, kilobytes * 1024);
      }
    }
    return bytes;
  }

  std::unique_ptr<Buffer> allocate(size_t bytes) override {
    return std::make_unique<HostBuffer>(bytes);
  }
  std::unique_ptr<Staging> allocateStaging(size_t bytes) override {
    return std::make_unique<HostStaging>(bytes);
  }

  void write(const View& to, const void* from) override {
    copyRows(static_cast<float*>(addressOf(to.buffer, to.offset)), to.stride,
             static_cast<const float*>(from), to.columns, to);
  }
  void read(const View& from, void* to) override {
    copyRows(static_cast<float*>(to), from.columns,
             static_cast<const float*>(addressOf(from.buffer, from.offset)), from.stride, from);
  }

  std::unique_ptr<Program> compile(std::vector<Wave> waves, Feed feed) override {
    return compileForCpu(waves, feed, pool_);
  }

 private:
  ThreadPool& pool_;
  DeviceTraits traits_;
};

}  // namespace

std::unique_ptr<Device> openCpuDevice(ThreadPool& pool) {
  return std::make_unique<CpuDevice>(pool);
}

}  // namespace math
