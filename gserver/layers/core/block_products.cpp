// Layers that multiply each row of one input with blocks of the same row of another.
#include "gserver/layers/core/core_layers.h"

namespace gserver {
namespace {

int widthOf(const View& view) { return static_cast<int>(view.columns); }

// y's block k = factors[k] * x
void outerProduct(Step& step, const Target& y, const View& factors, const View& x) {
  step.launch(kernels::outerProduct, x, y, factors, x, widthOf(factors));
}

// y[k] = x . block k
void dotBlocks(Step& step, const Target& y, const View& x, const View& blocks) {
  step.launch(kernels::dotBlocks, x, y, x, blocks, widthOf(y.view), widthOf(x));
}

// y = the sum of weights[k] * block k
void combineBlocks(Step& step, const Target& y, const View& weights, const View& blocks) {
  step.map(kernels::combineBlocks, y, weights, blocks, widthOf(weights), 0, widthOf(y.view));
}

int64_t countBlocks(const Signal& whole, const Signal& block) {
  if (whole.width % block.width != 0) {
    throw math::Error(R"("{}" has width {}, which is no multiple of {}, the width of "{}")",
                      whole.name, whole.width, block.width, block.name);
  }
  return whole.width / block.width;
}

class OfTwo : public Layer {
 protected:
  OfTwo(LayerSetup& setup, int64_t width)
      : a_(setup.values(0)), b_(setup.values(1)), y_(setup.output(width)) {}

  const Signal &a_, &b_, &y_;
};

// y[i * width(b) + j] = a[i] b[j]
class OuterProduct final : public OfTwo {
 public:
  explicit OuterProduct(LayerSetup& setup)
      : OfTwo(setup, setup.values(0).width * setup.values(1).width) {}

  void forward(Step& step) override {
    outerProduct(step, assign(step.value(y_)), step.value(a_), step.value(b_));
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    if (a_.needsGradient) dotBlocks(step, step.toGradient(a_), step.value(b_), dy);
    if (b_.needsGradient) combineBlocks(step, step.toGradient(b_), step.value(a_), dy);
  }
};

// y = the sum of a[k] * block k of b
class LinearCombination final : public OfTwo {
 public:
  explicit LinearCombination(LayerSetup& setup)
      : OfTwo(setup, countBlocks(setup.values(1), setup.values(0))) {}

  void forward(Step& step) override {
    combineBlocks(step, assign(step.value(y_)), step.value(a_), step.value(b_));
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    if (a_.needsGradient) dotBlocks(step, step.toGradient(a_), dy, step.value(b_));
    if (b_.needsGradient) outerProduct(step, step.toGradient(b_), step.value(a_), dy);
  }
};

// y[k] = scale * the cosine of a and block k of b, and 0 if either is all zeros.
class Cosines final : public OfTwo {
 public:
  explicit Cosines(LayerSetup& setup)
      : OfTwo(setup, countBlocks(setup.values(1), setup.values(0))),
        scale_(setup.config().has_cos_scale() ? static_cast<float>(setup.config().cos_scale())
                                              : 1) {}

  void forward(Step& step) override {
    const View a = step.value(a_), y = step.value(y_);
    terms_ = step.scratch(y_.rows.extent, 3 * y_.width);
    step.launch(kernels::cosinesForward, a, assign(y), assign(terms_), a, step.value(b_),
                widthOf(y), scale_);
  }

  void backward(Step& step) override {
    const View a = step.value(a_), dy = step.gradient(y_);
    for (const auto& [side, own] : {std::pair(0, &a_), std::pair(1, &b_)}) {
      if (!own->needsGradient) continue;
      step.launch(kernels::cosinesBackward, a, step.toGradient(*own), a, step.value(b_), terms_, dy,
                  widthOf(dy), side, scale_);
    }
  }

 private:
  float scale_;
  View terms_;
};

// y[i] = the sum of a[(i + j - reach) mod width(a)] * b[j], where b has 2 * reach + 1 columns.
class CircularShift final : public OfTwo {
 public:
  explicit CircularShift(LayerSetup& setup) : OfTwo(setup, setup.values(0).width) {
    if (b_.width % 2 == 0) {
      throw math::Error("\"{}\" must have an odd width, but has {}", b_.name, b_.width);
    }
  }

  void forward(Step& step) override {
    const View b = step.value(b_);
    wrapped_ = wrap(step, step.value(a_));
    step.map(kernels::combineBlocks, assign(step.value(y_)), b, wrapped_, widthOf(b), 0, 1);
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_), b = step.value(b_);
    const int taps = widthOf(b);
    if (a_.needsGradient) {
      step.map(kernels::combineBlocks, step.toGradient(a_), b, wrap(step, dy), taps, taps - 1, -1);
    }
    if (b_.needsGradient) {
      step.launch(kernels::dotBlocks, dy, step.toGradient(b_), dy, wrapped_, taps, 1);
    }
  }

 private:
  // x with `reach` more columns at each end, so that every shift of it is a block.
  View wrap(Step& step, const View& x) const {
    const View wrapped = step.scratchLike(x.columnRange(0, x.columns + b_.width - 1));
    const auto shift = static_cast<int>(x.columns - b_.width / 2 % x.columns);
    step.map(kernels::tileRow, assign(wrapped), x, widthOf(x), shift);
    return wrapped;
  }

  View wrapped_;
};

// y[k] = a W[k] b. With the matrices W[k] one under another, all of W[k] b is one product.
class Tensor final : public OfTwo {
 public:
  explicit Tensor(LayerSetup& setup)
      : OfTwo(setup, setup.statedSize()), weight_(setup.weight(0, stackedRows(), b_.width)) {}

  void forward(Step& step) override {
    products_ = step.scratch(y_.rows.extent, weight_.rows);
    step.multiply(assign(products_), step.value(b_), Transposed{step.value(weight_)});
    dotBlocks(step, assign(step.value(y_)), step.value(a_), products_);
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    if (a_.needsGradient) combineBlocks(step, step.toGradient(a_), dy, products_);
    const View dProducts = step.scratchLike(products_);
    outerProduct(step, assign(dProducts), dy, step.value(a_));
    if (b_.needsGradient) step.multiply(step.toGradient(b_), dProducts, step.value(weight_));
    if (!weight_.isTrained) return;
    step.multiply(Step::toGradient(weight_), Transposed{dProducts}, step.value(b_));
  }

 private:
  int64_t stackedRows() const {
    if (y_.width * a_.width > INT32_MAX) {
      throw math::Error("its size times the width of \"{}\" may be {} at most", a_.name, INT32_MAX);
    }
    return y_.width * a_.width;
  }

  const Parameter& weight_;
  View products_;
};

}  // namespace

std::unique_ptr<Layer> makeOuterProduct(LayerSetup& setup) {
  return std::make_unique<OuterProduct>(setup);
}
std::unique_ptr<Layer> makeLinearCombination(LayerSetup& setup) {
  return std::make_unique<LinearCombination>(setup);
}
std::unique_ptr<Layer> makeCosines(LayerSetup& setup) { return std::make_unique<Cosines>(setup); }
std::unique_ptr<Layer> makeCircularShift(LayerSetup& setup) {
  return std::make_unique<CircularShift>(setup);
}
std::unique_ptr<Layer> makeTensor(LayerSetup& setup) { return std::make_unique<Tensor>(setup); }

}  // namespace gserver
