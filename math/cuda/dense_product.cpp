#include <algorithm>
#include <optional>

#include "math/cuda/nodes.h"
#include "math/error.h"

namespace math::cuda {
namespace {

using MatrixLayout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

cublasComputeType_t computeType(Precision precision, const DenseProduct& product) {
  switch (precision) {
    case Precision::kTensorFloat32:
      return CUBLAS_COMPUTE_32F_FAST_TF32;
    case Precision::kBFloat16:
      // Under this type cuBLAS does not divide a weight gradient's long sum, which is very slow.
      return product.transposeA ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F_FAST_16BF;
    case Precision::kFloat32:
      break;
  }
  return CUBLAS_COMPUTE_32F;
}

// Taken from the offset, since buffers themselves start on such a boundary.
uint32_t alignmentOf(const View& view) {
  constexpr int64_t kLargest = 256;
  const int64_t bits = view.offset * kElementBytes | view.stride * kElementBytes | kLargest;
  return static_cast<uint32_t>(bits & -bits);
}

// cuBLAS is column-major and so sees every matrix transposed: it is asked for c' = b' a'.
class DenseProductNode final : public Node {
 public:
  DenseProductNode(Context& context, const Operation& operation, const Epilogue& epilogue)
      : context_(context),
        product_(std::get<DenseProduct>(operation.work)),
        description_(operation.describe()),
        left_(layoutOf(product_.b)),
        right_(layoutOf(product_.a)),
        result_(layoutOf(product_.c.view)) {
    check(cublasLtMatmulDescCreate(Into(matmul_), computeType(context.precision(), product_),
                                   CUDA_R_32F),
          description_);
    set(CUBLASLT_MATMUL_DESC_TRANSA, product_.transposeB ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, product_.transposeA ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (!epilogue.bias) return;
    set(CUBLASLT_MATMUL_DESC_EPILOGUE,
        epilogue.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, addressOf(epilogue.bias.buffer, epilogue.bias.offset));
  }

  // The library's first suggestion is taken untimed, so that every run rounds alike.
  cublasStatus_t chooseAlgorithm() {
    Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference;
    check(cublasLtMatmulPreferenceCreate(Into(preference)), description_);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(preference.get(), attribute, &value, sizeof value),
            description_);
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{32} << 20);
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignmentOf(product_.b));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignmentOf(product_.a));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignmentOf(product_.c.view));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignmentOf(product_.c.view));
    int found = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        context_.blas(), matmul_.get(), left_.get(), right_.get(), result_.get(), result_.get(),
        preference.get(), 1, &choice_, &found);
    if (status != CUBLAS_STATUS_SUCCESS) return status;
    if (found == 0) return CUBLAS_STATUS_NOT_SUPPORTED;
    // Products run side by side, so none shares a workspace.
    if (choice_.workspaceSize > 0) workspace_.emplace(choice_.workspaceSize);
    return choice_.state;
  }

  void enqueue(const Placement& placement) const override {
    const float one = 1;
    const float kept = product_.c.access == Access::kAdd ? 1 : 0;
    float* c = placement.of(product_.c.view);
    check(
        cublasLtMatmul(context_.blas(), matmul_.get(), &one, placement.of(product_.b), left_.get(),
                       placement.of(product_.a), right_.get(), &kept, c, result_.get(), c,
                       result_.get(), &choice_.algo, workspace_ ? workspace_->handle() : nullptr,
                       choice_.workspaceSize, context_.stream()),
        description_);
  }

 private:
  MatrixLayout layoutOf(const View& view) const {
    MatrixLayout layout;
    check(
        cublasLtMatrixLayoutCreate(Into(layout), CUDA_R_32F, view.columns, view.rows, view.stride),
        description_);
    return layout;
  }

  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): one of the values is a pointer
    check(cublasLtMatmulDescSetAttribute(matmul_.get(), attribute, &value, sizeof value),
          description_);
  }

  Context& context_;
  DenseProduct product_;
  std::string description_;
  MatrixLayout left_, right_, result_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> matmul_;
  cublasLtMatmulHeuristicResult_t choice_{};
  std::optional<DeviceBuffer> workspace_;
};

}  // namespace

std::unique_ptr<Node> makeDenseProduct(Context& context, const Operation& operation,
                                       const Epilogue& epilogue) {
  auto node = std::make_unique<DenseProductNode>(context, operation, epilogue);
  const cublasStatus_t status = node->chooseAlgorithm();
  if (status == CUBLAS_STATUS_NOT_SUPPORTED && epilogue.bias) return nullptr;
  check(status, operation.describe());
  return node;
}

}  // namespace math::cuda
