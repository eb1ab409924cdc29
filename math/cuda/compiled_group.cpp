#include <cuda.h>

#include <cstdio>
#include <mutex>

#include "math/cuda/group_source.h"
#include "math/cuda/loaded_symbol.h"
#include "math/cuda/nodes.h"
#include "math/error.h"

namespace math::cuda {
namespace {

#define PADDLE_DRIVER(function) loadedSymbol<decltype(function)>("libcuda.so.1", #function)

void checkDriver(CUresult status, std::string_view doing) {
  if (status == CUDA_SUCCESS) return;
  const char* name = "an unknown status";
  PADDLE_DRIVER(cuGetErrorName)(status, &name);
  throw MachineError("{}: the CUDA driver failed with {}", doing, name != nullptr ? name : "?");
}

CUresult unload(CUmodule module) {
  // An enqueued graph may still be running its code.
  static_cast<void>(cudaDeviceSynchronize());
  return PADDLE_DRIVER(cuModuleUnload)(module);
}

class CompiledGroup final : public Node {
 public:
  CompiledGroup(Context& context, std::span<const Chain> chains, GroupSource source,
                unsigned blocks, std::unique_ptr<Node> fallback)
      : context_(context),
        description_(describeChains(chains)),
        arguments_(std::move(source.arguments)),
        blocks_(blocks),
        binary_(context.compiler()->compile(source.text)),
        fallback_(std::move(fallback)) {}

  void finishPreparing() override {
    try {
      checkDriver(PADDLE_DRIVER(cuModuleLoadData)(Into(module_), binary_.get().data()),
                  description_);
      checkDriver(PADDLE_DRIVER(cuModuleGetFunction)(&function_, module_.get(), kEntryName),
                  description_);
      fallback_.reset();
    } catch (const MachineError& error) {
      static std::once_flag warned;
      std::call_once(warned, [&] {
        std::fprintf(stderr, "paddle_trainer: warning: using slower, general GPU kernels. %s\n",
                     error.what());
      });
    }
  }

  void enqueue(const Placement& placement) const override {
    if (fallback_) return fallback_->enqueue(placement);
    std::vector<int64_t> items;
    for (const auto& [buffer, value] : arguments_) {
      items.push_back(buffer != nullptr ? reinterpret_cast<int64_t>(placement.of({buffer, value}))
                                        : value);
    }
    CUlaunchAttribute early{};
    early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    early.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{blocks_, 1,
                                1,       kBlockThreads,
                                1,       1,
                                0,       context_.stream(),
                                &early,  placement.startsEarly ? 1U : 0U};
    void* parameter = items.data();
    static const auto launch = PADDLE_DRIVER(cuLaunchKernelEx);
    checkDriver(launch(&config, function_, &parameter, nullptr), description_);
  }

 private:
  Context& context_;
  std::string description_;
  std::vector<GroupSource::Argument> arguments_;
  unsigned blocks_;
  std::shared_future<std::string> binary_;
  std::unique_ptr<Node> fallback_;
  Owned<CUmodule, unload> module_;
  CUfunction function_ = nullptr;
};

}  // namespace

std::unique_ptr<Node> makeCompiledGroup(Context& context, std::span<const Chain> chains,
                                        const Buffer* feed) {
  auto interpreted = makeInterpretedGroup(context, chains, feed);
  if (context.compiler() == nullptr) return interpreted;
  const auto divided = divideChains(chains, /*allowsWide=*/true);
  GroupSource source = writeGroupSource(divided);
  if (source.arguments.size() > kMostArguments) return interpreted;
  return std::make_unique<CompiledGroup>(context, chains, std::move(source),
                                         divided.back().endBlock, std::move(interpreted));
}

}  // namespace math::cuda
