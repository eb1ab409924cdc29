#include <optional>

#include "math/cuda/capture.h"
#include "math/cuda/launch.h"
#include "math/cuda/nodes.h"
#include "math/error.h"

namespace math::cuda {
namespace {

// The algorithm that gives the same bytes on every run. It refuses a transposed operand, but the
// host has already transposed the rows for a weight gradient.
constexpr cusparseSpMMAlg_t kAlgorithm = CUSPARSE_SPMM_CSR_ALG3;
constexpr cusparseOperation_t kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;

using DenseMatrix = Owned<cusparseDnMatDescr_t, cusparseDestroyDnMat>;

// A graph freezes the number of entries, so the rows are first padded out to their capacity.
class SparseProductNode final : public Node {
 public:
  SparseProductNode(Context& context, const Operation& operation)
      : context_(context),
        product_(std::get<SparseProduct>(operation.work)),
        description_(operation.describe()),
        starts_((product_.a.rows() + 1) * kElementBytes),
        indices_(product_.a.entryCapacity * kElementBytes),
        values_(product_.a.entryCapacity * kElementBytes),
        b_(describe(product_.b)),
        c_(describe(product_.c.view)),
        kept_(product_.c.access == Access::kAdd ? 1 : 0) {
    check(
        cusparseCreateCsr(Into(a_), product_.a.rows(), product_.b.rows, product_.a.entryCapacity,
                          starts_.handle(), indices_.handle(), values_.handle(), CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F),
        description_);
    size_t bytes = 0;
    check(cusparseSpMM_bufferSize(context.sparse(), kPlain, kPlain, &kOne, a_.get(), b_.get(),
                                  &kept_, c_.get(), CUDA_R_32F, kAlgorithm, &bytes),
          description_);
    workspace_.emplace(bytes);
  }

  void enqueue(const Placement& placement) const override {
    const SparseView& a = product_.a;
    check(launchCsrPadding(
              {placement.of<int>(product_.c.view.liveCount()), placement.of<int>(a.starts),
               placement.of<int>(a.indices), placement.of<float>(a.values),
               static_cast<int>(a.rows()), static_cast<int>(a.entryCapacity),
               static_cast<int*>(starts_.handle()), static_cast<int*>(indices_.handle()),
               static_cast<float*>(values_.handle())},
              context_.stream()),
          description_);
    check(cusparseDnMatSetValues(b_.get(), placement.of(product_.b)), description_);
    check(cusparseSpMM(context_.sparse(), kPlain, kPlain, &kOne, a_.get(), b_.get(), &kept_,
                       c_.get(), CUDA_R_32F, kAlgorithm, workspace_->handle()),
          description_);
  }

 private:
  static constexpr float kOne = 1;

  DenseMatrix describe(const View& view) const {
    DenseMatrix matrix;
    check(cusparseCreateDnMat(Into(matrix), view.rows, view.columns, view.stride,
                              addressOf(view.buffer, view.offset), CUDA_R_32F, CUSPARSE_ORDER_ROW),
          description_);
    return matrix;
  }

  Context& context_;
  SparseProduct product_;
  std::string description_;
  DeviceBuffer starts_, indices_, values_;
  Owned<cusparseSpMatDescr_t, cusparseDestroySpMat> a_;
  DenseMatrix b_, c_;
  float kept_;
  std::optional<DeviceBuffer> workspace_;
};

// It reads four floats at a time without checking, and indexes in 32 bits.
bool suitsLibrary(const View& view) {
  return view.offset % 4 == 0 && view.stride % 4 == 0 && view.rows * view.stride <= INT32_MAX;
}

bool suitsLibrary(const SparseProduct& product) {
  const SparseView& a = product.a;
  // It refuses more entries than cells, which repeats allow.
  return a.indices && a.entryCapacity <= a.rows() * product.b.rows && suitsLibrary(product.b) &&
         suitsLibrary(product.c.view);
}

// For some shapes it waits for the device, which a graph cannot do.
bool canBeCaptured(Context& context, const Node& node) {
  Capture trial(context.stream());
  try {
    node.enqueue({});
    trial.finish();
    return true;
  } catch (const MachineError&) {
    return false;
  }
}

}  // namespace

std::unique_ptr<Node> makeSparseProduct(Context& context, const Operation& operation) {
  if (!suitsLibrary(std::get<SparseProduct>(operation.work))) return nullptr;
  auto node = std::make_unique<SparseProductNode>(context, operation);
  return canBeCaptured(context, *node) ? std::move(node) : nullptr;
}

}  // namespace math::cuda
