#include "trainer/checkpoint/snapshot.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <vector>

#include "math/cgroup.h"
#include "math/cpu/cpu_device.h"
#include "math/error.h"

namespace trainer {
namespace {

using gserver::StoredArray;
using math::View;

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
    constexpr int64_t kPieceValues = int64_t{1} << 22;
    for (int64_t first = 0; first < source.size(); first += kPieceValues) {
      pieces.push_back(
          {source, first, std::min(kPieceValues, source.size() - first), size + first});
    }
    return std::exchange(size, size + source.size());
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

  std::vector<Piece> pieces;
  std::map<StoredArray*, View> copies;
  int64_t size = 0;
};

// Memory that is merely promised can still get the job killed, so a quarter stays free.
int64_t spareBytes(const math::Device& host) {
  auto bytes = static_cast<int64_t>(host.availableBytes());
  if (const std::optional<int64_t> limit = math::cgroupMemoryLimit()) {
    int64_t mappedPages = 0, residentPages = 0;
    std::ifstream("/proc/self/statm") >> mappedPages >> residentPages;
    bytes = std::min(bytes, *limit - residentPages * sysconf(_SC_PAGESIZE));
  }
  return bytes / 4 * 3;
}

}  // namespace

std::unique_ptr<Snapshot> Snapshot::take(std::span<StoredArray* const> arrays,
                                         math::ThreadPool& pool) {
  std::map<const math::Buffer*, std::vector<StoredArray*>> byBuffer;
  for (StoredArray* array : arrays) {
    if (array->size() > 0) byBuffer[array->view().buffer].push_back(array);
  }
  Plan plan;
  for (const auto& [buffer, neighbours] : byBuffer) plan.addNeighbours(neighbours);

  auto snapshot = std::make_unique<Snapshot>();
  snapshot->host_ = math::openCpuDevice(pool);
  if (plan.size * math::kElementBytes > spareBytes(*snapshot->host_)) return nullptr;
  try {
    snapshot->memory_ = snapshot->host_->allocate(plan.size * math::kElementBytes);
  } catch (const math::MachineError&) {
    return nullptr;
  }

  const std::span memory(static_cast<float*>(snapshot->memory_->handle()), plan.size);
  const auto copy = [&](int64_t index) {
    const Plan::Piece& piece = plan.pieces[index];
    piece.source.read(piece.first, memory.subspan(piece.to, piece.count));
  };
  const auto count = static_cast<int>(plan.pieces.size());
  if (count > 0 && plan.pieces.front().source.device().traits().isHost) {
    pool.forEachInTurn(count, copy);
  } else {
    for (int index = 0; index < count; ++index) copy(index);
  }
  for (auto& [array, view] : plan.copies) {
    view.buffer = snapshot->memory_.get();
    *array = {*snapshot->host_, view};
  }
  return snapshot;
}

}  // namespace trainer
