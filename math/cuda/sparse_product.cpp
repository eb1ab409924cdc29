#include <cstdlib>
#include <optional>

#include "math/cuda/launch.h"
#include "math/cuda/nodes.h"

namespace math::cuda {
namespace {

// The algorithm that gives the same bytes on every run. It refuses a transposed operand, but the
// host has already transposed the rows for a weight gradient.
constexpr cusparseSpMMAlg_t kAlgorithm = CUSPARSE_SPMM_CSR_ALG3;
constexpr cusparseOperation_t kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;

using DenseMatrix = Owned<cusparseDnMatDescr_t, cusparseDestroyDnMat>;

template <class Element>
Element* elementsOf(const View& view) {
  return static_cast<Element*>(addressOf(view.buffer, view.offset));
}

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

  void enqueue(bool /*startsEarly*/) const override {
    const SparseView& a = product_.a;
    check(launchCsrPadding(
              {elementsOf<int>(product_.c.view.liveCount()), elementsOf<int>(a.starts),
               elementsOf<int>(a.indices), elementsOf<float>(a.values), static_cast<int>(a.rows()),
               static_cast<int>(a.entryCapacity), static_cast<int*>(starts_.handle()),
               static_cast<int*>(indices_.handle()), static_cast<float*>(values_.handle())},
              context_.stream()),
          description_);
    check(cusparseSpMM(context_.sparse(), kPlain, kPlain, &kOne, a_.get(), b_.get(), &kept_,
                       c_.get(), CUDA_R_32F, kAlgorithm, workspace_->handle()),
          description_);
  }

 private:
  static constexpr float kOne = 1;

  DenseMatrix describe(const View& view) const {
    DenseMatrix matrix;
    check(cusparseCreateDnMat(Into(matrix), view.rows, view.columns, view.stride,
                              elementsOf<float>(view), CUDA_R_32F, CUSPARSE_ORDER_ROW),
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

bool suitsLibrary(const SparseProduct& product) {
  const SparseView& a = product.a;
  // It refuses more entries than cells, which repeats allow, and indexes in 32 bits.
  if (!a.indices || a.entryCapacity > a.rows() * product.b.rows ||
      product.b.rows * product.b.stride > INT32_MAX) {
    return false;
  }
  if (getenv("X_SPARSE")) return atoi(getenv("X_SPARSE"));  // EXPERIMENT
  return product.b.columns > 1 && a.entryCapacity >= 64 * a.rows();
}

}  // namespace

std::unique_ptr<Node> makeSparseProduct(Context& context, const Operation& operation) {
  if (!suitsLibrary(std::get<SparseProduct>(operation.work))) return nullptr;
  return std::make_unique<SparseProductNode>(context, operation);
}

}  // namespace math::cuda
