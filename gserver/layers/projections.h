#pragma once

#include <memory>
#include <vector>

#include "gserver/layer_setup.h"

namespace gserver {

// One term of a layer that is a sum of terms.
class Projection {
 public:
  virtual ~Projection() = default;
  virtual void plan(BatchPlan& /*plan*/) const {}
  virtual void forward(Step& step, const Target& y) = 0;
  virtual void backward(Step& step, const View& dy) = 0;
};

using Projections = std::vector<std::unique_ptr<Projection>>;

// y = the sum of the terms
std::unique_ptr<Layer> makeSumOfTerms(const Signal& y, Projections terms);

// Each makes the term of input number `input`, for a layer of the given width.
std::unique_ptr<Projection> makeMatrix(LayerSetup& setup, int input, int64_t width);
std::unique_ptr<Projection> makeSparseMatrix(LayerSetup& setup, int input, int64_t width);
std::unique_ptr<Projection> makeTransposedMatrix(LayerSetup& setup, int input, int64_t width);
std::unique_ptr<Projection> makeLookUp(LayerSetup& setup, int input, int64_t width);
std::unique_ptr<Projection> makeIdentity(LayerSetup& setup, int input, int64_t width);
std::unique_ptr<Projection> makeColumnRange(LayerSetup& setup, int input, int64_t width);
std::unique_ptr<Projection> makeSlices(LayerSetup& setup, int input, int64_t width);
std::unique_ptr<Projection> makeColumnWeights(LayerSetup& setup, int input, int64_t width);
std::unique_ptr<Projection> makeOneWeight(LayerSetup& setup, int input, int64_t width);
std::unique_ptr<Projection> makeContextWindow(LayerSetup& setup, int input, int64_t width);

std::unique_ptr<Projection> makeElementProduct(LayerSetup& setup,
                                               const paddle::OperatorConfig& config, int64_t width);

// The terms x W of several inputs. Where it can, it lays the inputs side by side and their
// weights one under another, so that one large product replaces several thin ones.
void appendMatrixTerms(LayerSetup& setup, const std::vector<int>& inputs, int64_t width,
                       Projections& terms);

}  // namespace gserver
