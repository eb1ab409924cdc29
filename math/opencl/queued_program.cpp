#include "math/opencl/queued_program.h"

#include <clblast.h>

#include <algorithm>
#include <mutex>

#include "math/convolution_by_products.h"
#include "math/error.h"
#include "math/opencl/kernel_source.h"
#include "math/opencl/memory.h"

namespace math::opencl {
namespace {

class Command {
 public:
  virtual ~Command() = default;
  virtual void enqueue(cl_command_queue queue) const = 0;
};

class KernelCommand final : public Command {
 public:
  KernelCommand(const Context& context, cl_program program, const KernelCall& call,
                std::string description)
      : description_(std::move(description)),
        kernel_(create(description_, clCreateKernel, program, kEntryName)) {
    setArguments(call);
    size_t allowed = 0;
    check(clGetKernelWorkGroupInfo(kernel_.get(), context.device, CL_KERNEL_WORK_GROUP_SIZE,
                                   sizeof allowed, &allowed, nullptr),
          description_);
    const auto rows = static_cast<size_t>(call.domain.rows);
    if (kernelShape(call.kernel) == KernelShape::kElements) {
      groupSize_ = std::min(kMostLanes, allowed);
      items_ = (rows * call.domain.columns + groupSize_ - 1) / groupSize_ * groupSize_;
    } else {
      groupSize_ = std::min(kMostLanes / 2, allowed);
      items_ = rows * groupSize_;
    }
  }

  void enqueue(cl_command_queue queue) const override {
    check(clEnqueueNDRangeKernel(queue, kernel_.get(), 1, nullptr, &items_, &groupSize_, 0, nullptr,
                                 nullptr),
          description_);
  }

 private:
  void setArguments(const KernelCall& call) {
    cl_uint index = 0;
    const auto append = [&](const auto&... values) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): a cl_mem is a pointer
      (check(clSetKernelArg(kernel_.get(), index++, sizeof values, &values), description_), ...);
    };
    const View& domain = call.domain;
    append(static_cast<cl_int>(domain.rows), static_cast<cl_int>(domain.columns),
           memoryOf(domain.live.buffer), cl_long{domain.live.offset});
    for (int i = 0; i < kMostClearedOperands; ++i) append(cl_int{call.clearedColumns(i)});
    for (const Operand& operand : call.operands) {
      const View& view = operand.view;
      append(memoryOf(view.buffer), cl_long{view ? view.offset : 0},
             static_cast<cl_int>(view.stride), cl_int{operand.access == Access::kAdd ? 1 : 0});
    }
    for (const auto& number : call.numbers) append(number);
  }

  std::string description_;
  Owned<cl_kernel, clReleaseKernel> kernel_;
  size_t groupSize_ = 0;
  size_t items_ = 0;
};

class ProductCommand final : public Command {
 public:
  ProductCommand(const DenseProduct& product, std::string description)
      : product_(product), description_(std::move(description)) {
    for (const View& view : {product.a, product.b, product.c.view}) {
      if (view.offset + view.rows * view.stride <= INT32_MAX) continue;
      throw MachineError(
          "{}: CLBlast reaches only the first 8 GiB of a weight or of a batch's memory; use a "
          "smaller batch or layer",
          description_);
    }
  }

  void enqueue(cl_command_queue queue) const override {
    const auto& [target, a, b, transposeA, transposeB] = product_;
    const View& c = target.view;
    const auto form = [](bool transposed) {
      return transposed ? clblast::Transpose::kYes : clblast::Transpose::kNo;
    };
    // Each GPU of a job has a thread, and CLBlast fills its global tables on first use.
    static std::mutex library;
    const std::lock_guard turn(library);
    const clblast::StatusCode status = clblast::Gemm<float>(
        clblast::Layout::kRowMajor, form(transposeA), form(transposeB), c.rows, c.columns,
        product_.depth(), 1, memoryOf(a.buffer), a.offset, a.stride, memoryOf(b.buffer), b.offset,
        b.stride, target.access == Access::kAdd ? 1 : 0, memoryOf(c.buffer), c.offset, c.stride,
        &queue);
    if (status != clblast::StatusCode::kSuccess) {
      throw MachineError("{}: CLBlast failed with status {}", description_,
                         static_cast<int>(status));
    }
  }

 private:
  DenseProduct product_;
  std::string description_;
};

class QueuedProgram final : public Program {
 public:
  QueuedProgram(const Context& context, KernelCache& kernels, const std::vector<Wave>& waves,
                Feed feed)
      : context_(context), feed_(feed) {
    for (const Wave& wave : waves) {
      for (const Chain& chain : wave.chains) {
        for (const Operation& operation : chain) add(kernels, operation);
      }
    }
  }

  void run(Staging* staging, int first, int count) override {
    constexpr const char* kDoing = "running a step";
    cl_command_queue queue = context_.queue.get();
    for (int i = first; i < first + count; ++i) {
      if (staging != nullptr) {
        check(clEnqueueCopyBuffer(queue, static_cast<OpenClStaging*>(staging)->twin(),
                                  memoryOf(feed_.buffer), i * feed_.bytes, 0, feed_.bytes, 0,
                                  nullptr, nullptr),
              kDoing);
      }
      for (const auto& command : commands_) command->enqueue(queue);
    }
    check(clFlush(queue), kDoing);
  }

 private:
  void add(KernelCache& kernels, const Operation& operation) {
    if (const auto* convolution = std::get_if<Convolution>(&operation.work)) {
      const ConvolutionByProducts products(*convolution);
      const Buffer& room = workspace_.atLeast(products.workspaceBytes(), context_);
      for (const Operation& step : products.operations(room, operation.origin)) add(kernels, step);
      return;
    }
    if (const auto* dense = std::get_if<DenseProduct>(&operation.work)) {
      commands_.push_back(std::make_unique<ProductCommand>(*dense, operation.describe()));
      return;
    }
    const KernelCall call = operation.asKernelCall();
    commands_.push_back(std::make_unique<KernelCommand>(context_, kernels.program(call.kernel),
                                                        call, operation.describe()));
  }

  const Context& context_;
  Feed feed_;
  ConvolutionWorkspace<DeviceBuffer> workspace_;
  std::vector<std::unique_ptr<Command>> commands_;
};

}  // namespace

std::unique_ptr<Program> compileQueued(const Context& context, KernelCache& kernels,
                                       const std::vector<Wave>& waves, Feed feed) {
  return std::make_unique<QueuedProgram>(context, kernels, waves, feed);
}

}  // namespace math::opencl
