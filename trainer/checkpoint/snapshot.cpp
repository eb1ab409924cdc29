#include "trainer/checkpoint/snapshot.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "math/cgroup.h"
#include "math/cpu/cpu_device.h"
#include "math/error.h"
#include "trainer/cluster/placement.h"

namespace trainer {
namespace {

using gserver::StoredArray;
using math::View;

constexpr int64_t kLeastPieceValues = 1 << 18;

// What goes where in the snapshot's memory.
struct Plan {
  struct Piece {
    StoredArray source;
    int64_t first;
    int64_t count;
    int64_t to;
  };

  // Returns the place of the copy.
  int64_t add(const StoredArray& source) {
    // One long piece for each thread, since only a long memcpy goes past the caches.
    const int64_t length = std::max(kLeastPieceValues, (source.size() + threads - 1) / threads);
    for (int64_t first = 0; first < source.size(); first += length) {
      pieces.push_back({source, first, std::min(length, source.size() - first), size + first});
    }
    return std::exchange(size, size + source.size());
  }

  // It is copied by the caller.
  void addSharded(StoredArray* array) {
    const int64_t columns = array->view().columns;
    copies[array] = {nullptr, size, array->size() / columns, columns, columns};
    size += array->size();
  }

  // A table's rows lie among their state. If all of that is wanted, one sweep copies it faster.
  void addNeighbours(const std::vector<StoredArray*>& arrays) {
    int64_t begin = INT64_MAX, end = 0, wanted = 0;
    for (const StoredArray* array : arrays) {
      const View& view = array->view();
      begin = std::min(begin, view.offset);
      end = std::max(end, view.offset + (view.rows - 1) * view.stride + view.columns);
      wanted += array->size();
    }
    const View whole{arrays.front()->view().buffer, begin, 1, end - begin, end - begin};
    const bool isSwept = whole.columns <= wanted;
    const int64_t shift = isSwept ? add({arrays.front()->device(), whole}) - begin : 0;
    for (StoredArray* array : arrays) {
      const View& view = array->view();
      copies[array] = {nullptr, isSwept ? view.offset + shift : add(*array), view.rows,
                       view.columns, isSwept ? view.stride : view.columns};
    }
  }

  int threads;
  std::vector<Piece> pieces = {};
  std::map<StoredArray*, View> copies = {};
  int64_t size = 0;
};

// Memory that is merely promised can still get the job killed, so a quarter stays free. A machine's
// other ranks may share our limit, and hold about as much as we do.
int64_t spareBytes(const math::Device& host, int processes) {
  auto bytes = static_cast<int64_t>(host.availableBytes());
  if (const std::optional<int64_t> limit = math::cgroupMemoryLimit()) {
    int64_t heldKilobytes = 0;
    std::ifstream usage("/proc/self/smaps_rollup");
    for (std::string word; usage >> word;) {
      int64_t kilobytes = 0;
      if ((word == "Rss:" || word == "LazyFree:") && usage >> kilobytes) {
        heldKilobytes += word == "Rss:" ? kilobytes : -kilobytes;
      }
    }
    bytes = std::min(bytes, *limit - processes * heldKilobytes * 1024);
  }
  return bytes / 4 * 3;
}

void offerBack(const math::Buffer& buffer, size_t bytes) {
  const size_t page = sysconf(_SC_PAGESIZE);
  void* start = buffer.handle();
  if (std::align(page, page, start, bytes)) madvise(start, bytes / page * page, MADV_FREE);
}

}  // namespace

Snapshots::Snapshots(math::ThreadPool& pool, math::Communicator& ranks)
    : pool_(pool),
      processesOnMachine_(Placement(ranks).processesOnMachine),
      host_(math::openCpuDevice(pool)) {}

std::shared_ptr<math::Buffer> Snapshots::borrow(int64_t bytes) try {
  if (bytes > spareBytes(*host_, processesOnMachine_)) return nullptr;
  std::unique_lock lock(mutex_);
  std::unique_ptr<math::Buffer> buffer = std::move(spare_[bytes]);
  lock.unlock();
  if (!buffer) buffer = host_->allocate(bytes);
  return {buffer.release(), [this, bytes](math::Buffer* used) {
            offerBack(*used, bytes);
            const std::lock_guard held(mutex_);
            spare_[bytes].reset(used);
          }};
} catch (const math::MachineError&) {
  return nullptr;
}

std::shared_ptr<math::Buffer> Snapshots::take(std::span<StoredArray* const> arrays) {
  std::map<const math::Buffer*, std::vector<StoredArray*>> byBuffer;
  Plan plan{pool_.shares()};
  for (StoredArray* array : arrays) {
    if (!array->isLocal()) {
      plan.addSharded(array);
    } else if (array->size() > 0) {
      byBuffer[array->view().buffer].push_back(array);
    }
  }
  for (const auto& [buffer, neighbours] : byBuffer) plan.addNeighbours(neighbours);

  std::shared_ptr<math::Buffer> snapshot = borrow(plan.size * math::kElementBytes);
  if (!snapshot) return nullptr;
  const std::span memory(static_cast<float*>(snapshot->handle()), plan.size);
  const auto copy = [&](int64_t index) {
    const Plan::Piece& piece = plan.pieces[index];
    piece.source.read(piece.first, memory.subspan(piece.to, piece.count));
  };
  const auto count = static_cast<int>(plan.pieces.size());
  if (count > 0 && plan.pieces.front().source.device().traits().isHost) {
    pool_.forEachInTurn(count, copy);
  } else {
    for (int index = 0; index < count; ++index) copy(index);
  }
  for (StoredArray* array : arrays) {
    if (array->isLocal()) continue;
    array->gatherPieces([to = &memory[plan.copies[array].offset]](int64_t first, auto piece) {
      std::ranges::copy(piece, to + first);
    });
  }
  for (auto& [array, view] : plan.copies) {
    view.buffer = snapshot.get();
    *array = {*host_, view};
  }
  return snapshot;
}

}  // namespace trainer
