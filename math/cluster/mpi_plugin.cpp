#include "math/cluster/mpi_plugin.h"

#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <unordered_map>
#include <vector>

#include "math/error.h"

namespace math {
namespace {

constexpr size_t kMostBytesInMessage = 1 << 30;  // MPI counts in an int

void check(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw MachineError("the link between the ranks failed: {}", text);
}

class Mpi final : public MpiTransport {
 public:
  Mpi() {
    // Our children only ever start Python.
    setenv("OMPI_MCA_mpi_warn_on_fork", "0", /*replace=*/0);
    int support = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &support));
    if (support < MPI_THREAD_SERIALIZED) throw MachineError("this MPI was built without threads");
    check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
    check(MPI_Comm_size(MPI_COMM_WORLD, &size_));
    MPI_Comm machine = MPI_COMM_NULL;
    check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
    check(MPI_Comm_size(machine, &ranksOnMachine_));
    check(MPI_Comm_free(&machine));
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  bool isOnOneMachine() const override { return ranksOnMachine_ == size_; }

  void send(int channel, int to, std::span<const std::byte> bytes) override {
    start(MPI_Isend, channel, to, bytes);
  }
  void receive(int channel, int from, std::span<std::byte> room) override {
    start(MPI_Irecv, channel, from, room);
  }

  bool isDone(int channel) override {
    std::vector<MPI_Request>& requests = requests_[channel];
    int isDone = 0;
    check(MPI_Testall(static_cast<int>(requests.size()), requests.data(), &isDone,
                      MPI_STATUSES_IGNORE));
    if (isDone != 0) requests.clear();
    return isDone != 0;
  }

  void wait(int channel) override {
    while (!isDone(channel)) {
    }
  }

  void finish() override { check(MPI_Finalize()); }

 private:
  template <class Call, class Span>
  void start(Call call, int channel, int other, Span bytes) {
    for (size_t done = 0; done < bytes.size(); done += kMostBytesInMessage) {
      const auto count = static_cast<int>(std::min(bytes.size() - done, kMostBytesInMessage));
      check(call(bytes.data() + done, count, MPI_BYTE, other, std::max(channel + 1, 0),
                 MPI_COMM_WORLD, &requests_[channel].emplace_back(MPI_REQUEST_NULL)));
    }
  }

  int rank_ = 0;
  int size_ = 1;
  int ranksOnMachine_ = 1;
  std::unordered_map<int, std::vector<MPI_Request>> requests_;
};

}  // namespace
}  // namespace math

extern "C" math::MpiTransport* paddleStartMpi1() { return new math::Mpi(); }
