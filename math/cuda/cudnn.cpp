#include "math/cuda/cudnn.h"

#include <type_traits>

#include "math/cuda/loaded_symbol.h"

// Where the header is installed, the build checks our declarations against it.
#if __has_include(<cudnn.h>)
#include <cudnn.h>
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define CHECK_SIGNATURE CHECK_AGAINST_HEADER
#else
#define CHECK_SIGNATURE(member, name)
#endif

namespace math::cuda {
namespace {

#ifdef CUDNN_MAJOR
template <class Theirs>
constexpr bool kIsSuggestion = sizeof(Theirs) == sizeof(Cudnn::Suggestion) &&
                               offsetof(Theirs, status) == offsetof(Cudnn::Suggestion, status) &&
                               offsetof(Theirs, determinism) ==
                                   offsetof(Cudnn::Suggestion, determinism);

static_assert(kIsSuggestion<cudnnConvolutionFwdAlgoPerf_t> &&
              kIsSuggestion<cudnnConvolutionBwdDataAlgoPerf_t> &&
              kIsSuggestion<cudnnConvolutionBwdFilterAlgoPerf_t>);
static_assert(Cudnn::kFloat == CUDNN_DATA_FLOAT && Cudnn::kChannelsFirst == CUDNN_TENSOR_NCHW &&
              Cudnn::kUnflipped == CUDNN_CROSS_CORRELATION &&
              Cudnn::kTensorFloatMath == CUDNN_DEFAULT_MATH &&
              Cudnn::kFloatMath == CUDNN_FMA_MATH && Cudnn::kDeterministic == CUDNN_DETERMINISTIC);
static_assert(CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED == 7 &&
              CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED == 5 &&
              CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED == 5);
#endif

std::unique_ptr<Cudnn> findIn(const char* soname) {
  auto* release = loadedSymbol<size_t()>(soname, "cudnnGetCudartVersion");
  if (release == nullptr || release() / 1000 != CUDART_VERSION / 1000) return nullptr;
  auto cudnn = std::make_unique<Cudnn>();
  bool isComplete = true;
#define FIND(member, name)                                                                     \
  CHECK_SIGNATURE(cudnn->member, name);                                                        \
  cudnn->member = loadedSymbol<std::remove_pointer_t<decltype(cudnn->member)>>(soname, #name); \
  isComplete &= cudnn->member != nullptr
#define FIND_KIND(kind, name)           \
  FIND(kind.create, cudnnCreate##name); \
  FIND(kind.destroy, cudnnDestroy##name)
#define FIND_PASS(index, name, rough)                                           \
  FIND(passes[index].suggest, cudnnGetConvolution##name##Algorithm_v7);         \
  FIND(passes[index].workspaceBytes, cudnnGetConvolution##name##WorkspaceSize); \
  FIND(passes[index].run, cudnnConvolution##name);                              \
  cudnn->passes[index].roughAlgorithm = rough
  FIND_KIND(handle, );
  FIND_KIND(tensor, TensorDescriptor);
  FIND_KIND(filter, FilterDescriptor);
  FIND_KIND(convolution, ConvolutionDescriptor);
  FIND(setStream, cudnnSetStream);
  FIND(setTensor, cudnnSetTensor4dDescriptorEx);
  FIND(setFilter, cudnnSetFilter4dDescriptor);
  FIND(setConvolution, cudnnSetConvolution2dDescriptor);
  FIND(setGroups, cudnnSetConvolutionGroupCount);
  FIND(setMathType, cudnnSetConvolutionMathType);
  FIND(describe, cudnnGetErrorString);
  FIND_PASS(0, Forward, 7);
  FIND_PASS(1, BackwardData, 5);
  FIND_PASS(2, BackwardFilter, 5);
  return isComplete ? std::move(cudnn) : nullptr;
}

}  // namespace

std::unique_ptr<Cudnn> Cudnn::find() {
  auto latest = findIn("libcudnn.so.9");
  return latest ? std::move(latest) : findIn("libcudnn.so.8");
}

}  // namespace math::cuda
