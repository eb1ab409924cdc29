#include "math/cuda/convolution.h"

#include <algorithm>
#include <cstdio>

#include "math/convolution_by_products.h"
#include "math/cuda/capture.h"
#include "math/cuda/cudnn.h"
#include "math/error.h"

namespace math::cuda {
namespace {

using CudnnObject = std::unique_ptr<void, int (*)(void*)>;

void checkCudnn(const Cudnn& cudnn, int status, std::string_view doing) {
  if (status != 0) throw MachineError("{}: cuDNN failed with {}", doing, cudnn.describe(status));
}

CudnnObject create(const Cudnn& cudnn, const Cudnn::Kind& kind) {
  void* object = nullptr;
  checkCudnn(cudnn, kind.create(&object), "starting the library");
  return {object, kind.destroy};
}

}  // namespace

struct ConvolutionNodes::Shared {
  explicit Shared(const Context& context) {
    if (!cudnn) return;
    try {
      handle = create(*cudnn, cudnn->handle);
      checkCudnn(*cudnn, cudnn->setStream(handle.get(), context.stream()), "setting the stream");
    } catch (const MachineError& failure) {
      // It was merely found on the machine, and may not know this card.
      std::fprintf(stderr, "paddle_trainer: warning: convolutions run without cuDNN. %s\n",
                   failure.what());
      handle.reset();
      cudnn.reset();
    }
  }

  std::unique_ptr<Cudnn> cudnn = Cudnn::find();
  CudnnObject handle{nullptr, nullptr};
  ConvolutionWorkspace<DeviceBuffer> workspace;
};

namespace {

using Shared = std::shared_ptr<ConvolutionNodes::Shared>;
using Pass = Convolution::Pass;

class ProductsNode final : public Node {
 public:
  ProductsNode(Context& context, Shared shared, const Operation& operation, const Buffer* feed)
      : shared_(std::move(shared)) {
    const ConvolutionByProducts products(std::get<Convolution>(operation.work));
    for (const Operation& step : products.operations(
             shared_->workspace.atLeast(products.workspaceBytes()), operation.origin)) {
      const Chain alone = {step};
      steps_.push_back(std::holds_alternative<DenseProduct>(step.work)
                           ? makeDenseProduct(context, step, {})
                           : makeInterpretedGroup(context, {&alone, 1}, feed));
      steps_.back()->finishPreparing();
    }
  }

  void enqueue(const Placement& placement) const override {
    Placement inOrder = placement;
    inOrder.startsEarly = false;
    for (const auto& step : steps_) step->enqueue(inOrder);
  }

  size_t launches() const override { return steps_.size(); }

 private:
  Shared shared_;
  std::vector<std::unique_ptr<Node>> steps_;
};

class CudnnNode final : public Node {
 public:
  CudnnNode(Shared shared, const Operation& operation)
      : shared_(std::move(shared)),
        cudnn_(*shared_->cudnn),
        work_(std::get<Convolution>(operation.work)),
        pass_(cudnn_.passes[static_cast<size_t>(work_.pass)]),
        description_(operation.describe()) {}

  // Says whether cuDNN can do the work. Its first fitting suggestion is taken untimed, so that
  // every run rounds alike.
  bool prepare(const Context& context) {
    constexpr size_t kMostWorkspaceBytes = 256 << 20;
    const bool isExact = context.precision() == Precision::kFloat32;
    if (!describe(isExact)) return false;
    const auto [first, second, result] = arguments();
    std::array<Cudnn::Suggestion, 16> suggestions{};
    int count = 0;
    if (pass_.suggest(shared_->handle.get(), first.descriptor, second.descriptor,
                      convolution_.get(), result.descriptor, suggestions.size(), &count,
                      suggestions.data()) != 0) {
      return false;
    }
    for (const Cudnn::Suggestion& suggestion : std::span(suggestions).first(count)) {
      algorithm_ = suggestion.algorithm;
      if (suggestion.status != 0 || suggestion.determinism != Cudnn::kDeterministic ||
          (isExact && algorithm_ == pass_.roughAlgorithm) ||
          pass_.workspaceBytes(shared_->handle.get(), first.descriptor, second.descriptor,
                               convolution_.get(), result.descriptor, algorithm_, &bytes_) != 0 ||
          bytes_ > kMostWorkspaceBytes) {
        continue;
      }
      workspace_ = shared_->workspace.atLeast(bytes_).handle();
      // A capture that is thrown away shows that it takes these addresses, and can be captured.
      const Capture rehearsal(context.stream());
      if (run({}) == 0) return true;
    }
    return false;
  }

  void enqueue(const Placement& placement) const override {
    checkCudnn(cudnn_, run(placement), description_);
  }

 private:
  struct Argument {
    void* descriptor;
    View view;
  };

  std::array<Argument, 3> arguments() const {
    const auto& [pass, shape, c, adds, a, b] = work_;
    if (pass == Pass::kOutput)
      return {{{images_.get(), a}, {weights_.get(), b}, {outputs_.get(), c}}};
    if (pass == Pass::kImageGradient) {
      return {{{weights_.get(), b}, {outputs_.get(), a}, {images_.get(), c}}};
    }
    return {{{images_.get(), a}, {outputs_.get(), b}, {weights_.get(), c}}};
  }

  bool describe(bool isExact) {
    const ConvolutionShape& shape = work_.shape;
    const Slide &down = shape.down, &across = shape.across;
    const auto describeArgument = [&](const Argument& argument) {
      constexpr int64_t kAlignedElements = 4;
      const View& view = argument.view;
      if (view.offset % kAlignedElements != 0 || view.rows * view.stride > INT32_MAX) return false;
      if (argument.descriptor == weights_.get()) {
        return cudnn_.setFilter(weights_.get(), Cudnn::kFloat, Cudnn::kChannelsFirst, shape.filters,
                                shape.groupChannels(), down.window, across.window) == 0;
      }
      const bool isImage = argument.descriptor == images_.get();
      const int height = isImage ? down.size : down.positions;
      const int width = isImage ? across.size : across.positions;
      return cudnn_.setTensor(argument.descriptor, Cudnn::kFloat, static_cast<int>(view.rows),
                              isImage ? shape.channels : shape.filters, height, width,
                              static_cast<int>(view.stride), height * width, width, 1) == 0;
    };
    return std::ranges::all_of(arguments(), describeArgument) &&
           cudnn_.setConvolution(convolution_.get(), down.padding, across.padding, down.stride,
                                 across.stride, down.dilation, across.dilation, Cudnn::kUnflipped,
                                 Cudnn::kFloat) == 0 &&
           cudnn_.setGroups(convolution_.get(), shape.groups) == 0 &&
           cudnn_.setMathType(convolution_.get(),
                              isExact ? Cudnn::kFloatMath : Cudnn::kTensorFloatMath) == 0;
  }

  int run(const Placement& placement) const {
    const float one = 1;
    const float kept = work_.adds ? 1 : 0;
    const auto [first, second, result] = arguments();
    return pass_.run(shared_->handle.get(), &one, first.descriptor, placement.of(first.view),
                     second.descriptor, placement.of(second.view), convolution_.get(), algorithm_,
                     workspace_, bytes_, &kept, result.descriptor, placement.of(result.view));
  }

  Shared shared_;
  const Cudnn& cudnn_;
  Convolution work_;
  const Cudnn::Pass& pass_;
  std::string description_;
  CudnnObject images_ = create(cudnn_, cudnn_.tensor);
  CudnnObject outputs_ = create(cudnn_, cudnn_.tensor);
  CudnnObject weights_ = create(cudnn_, cudnn_.filter);
  CudnnObject convolution_ = create(cudnn_, cudnn_.convolution);
  int algorithm_ = 0;
  void* workspace_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<Node> ConvolutionNodes::makeNode(Context& context, Operation& operation,
                                                 const Buffer* feed) {
  if (!shared_) shared_ = std::make_shared<Shared>(context);
  if (previous_ >= 0) operation.after.push_back(previous_);
  previous_ = operation.id;
  if (shared_->cudnn) {
    auto node = std::make_unique<CudnnNode>(shared_, operation);
    if (node->prepare(context)) return node;
  }
  return std::make_unique<ProductsNode>(context, shared_, operation, feed);
}

}  // namespace math::cuda
