#include "math/cuda/nccl.h"

#include <optional>

#include "math/cuda/loaded_symbol.h"
#include "math/error.h"
#include "math/operation.h"

#if __has_include(<nccl.h>)
#include <nccl.h>
#define CHECK_SIGNATURE CHECK_AGAINST_HEADER
#else
#define CHECK_SIGNATURE(member, name)
#endif

namespace math::cuda {
namespace {

// The functions of NCCL 2 that we need, as nccl.h declares them; few toolkits have that header.
struct Nccl {
  struct Name {
    char bytes[128];
  };
  static constexpr int kFloat = 7;
  static constexpr int kSum = 0;

  int (*newName)(Name*);
  int (*join)(void** link, int ranks, Name, int rank);
  int (*allReduce)(const void*, void*, size_t count, int type, int how, void* link, cudaStream_t);
  int (*leave)(void* link);
  const char* (*describe)(int status);
};

#ifdef NCCL_MAJOR
static_assert(sizeof(Nccl::Name) == sizeof(ncclUniqueId) && Nccl::kFloat == ncclFloat32 &&
              Nccl::kSum == ncclSum);
#endif

std::optional<Nccl> findNccl() {
  Nccl nccl{};
  bool isComplete = true;
#define FIND(member, name)                                                                         \
  CHECK_SIGNATURE(nccl.member, name);                                                              \
  nccl.member = loadedSymbol<std::remove_pointer_t<decltype(nccl.member)>>("libnccl.so.2", #name); \
  isComplete &= nccl.member != nullptr
  FIND(newName, ncclGetUniqueId);
  FIND(join, ncclCommInitRank);
  FIND(allReduce, ncclAllReduce);
  FIND(leave, ncclCommAbort);  // unlike ncclCommDestroy, it waits for no other rank
  FIND(describe, ncclGetErrorString);
  return isComplete ? std::optional(nccl) : std::nullopt;
}

void checkNccl(const Nccl& nccl, int status, const char* doing) {
  if (status == 0) return;
  throw MachineError("{}: NCCL failed ({}); NCCL_DEBUG=WARN makes it say more", doing,
                     nccl.describe(status));
}

// Sums run on a stream of their own, beside the rest of the backward pass.
class NcclSums final : public DeviceSums {
 public:
  NcclSums(const Context& context, const std::string& name, int rank, int ranks)
      : context_(context), nccl_(findNccl().value()) {
    context_.makeCurrent();
    check(cudaStreamCreateWithFlags(Into(stream_), cudaStreamNonBlocking), "creating a stream");
    event_ = makeEvent();
    Nccl::Name shared{};
    name.copy(shared.bytes, sizeof shared.bytes);
    checkNccl(nccl_, nccl_.join(&link_, ranks, shared, rank), "linking the GPUs");
  }
  ~NcclSums() override {
    if (std::uncaught_exceptions() == 0) static_cast<void>(cudaStreamSynchronize(stream_.get()));
    nccl_.leave(link_);
  }

  void start(const View& view) override {
    follow(stream_.get(), context_.stream());
    void* values = addressOf(view.buffer, view.offset);
    checkNccl(nccl_,
              nccl_.allReduce(values, values, view.rows * view.columns, Nccl::kFloat, Nccl::kSum,
                              link_, stream_.get()),
              kSumming);
  }
  void finish() override { follow(context_.stream(), stream_.get()); }

 private:
  static constexpr const char* kSumming = "summing over the GPUs";

  void follow(cudaStream_t follower, cudaStream_t leader) {
    check(cudaEventRecord(event_.get(), leader), kSumming);
    check(cudaStreamWaitEvent(follower, event_.get()), kSumming);
  }

  const Context& context_;
  const Nccl nccl_;
  Stream stream_;
  Event event_;
  void* link_ = nullptr;
};

}  // namespace

std::string NcclLinks::identity() const {
  if (!findNccl()) return "";
  linked_.makeCurrent();
  int index = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&index), "describing the GPU");
  check(cudaGetDeviceProperties(&properties, index), "describing the GPU");
  return {properties.uuid.bytes, sizeof properties.uuid.bytes};
}

std::string NcclLinks::newLinkName() {
  const Nccl nccl = findNccl().value();
  Nccl::Name name{};
  checkNccl(nccl, nccl.newName(&name), "linking the GPUs");
  return {name.bytes, sizeof name.bytes};
}

std::unique_ptr<DeviceSums> NcclLinks::link(const std::string& name, int rank, int ranks) {
  return std::make_unique<NcclSums>(linked_, name, rank, ranks);
}

}  // namespace math::cuda
