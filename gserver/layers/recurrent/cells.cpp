#include "gserver/layers/recurrent/cells.h"

#include "math/error.h"
#include "math/kernels/recurrent/kernels.h"

namespace gserver {
namespace {

bool isTrained(const Parameter* parameter) { return parameter != nullptr && parameter->isTrained; }

// The backward pass of z += h * weight. Either gradient may be absent.
void backThroughWeight(Step& step, const View& dz, const View& h, const Target& dh,
                       const View& weight, const View& dWeight) {
  if (dh.view) step.multiply(dh, dz, Transposed{weight});
  if (dWeight) step.multiply(addTo(dWeight), Transposed{h}, dz);
}

View gradientOf(const Parameter& weight) { return weight.isTrained ? weight.gradient : View{}; }

Target toGradientIfNeeded(Step& step, const Signal& x) {
  return x.needsGradient ? step.toGradient(x) : Target{};
}

class LstmCell final : public Layer, LstmOperands {
 public:
  explicit LstmCell(const LstmOperands& operands) : LstmOperands(operands) {}

  void forward(Step& step) override {
    const View z = step.value(x);
    if (weight != nullptr) step.multiply(addTo(z), step.value(*hBefore), step.value(*weight));
    gates_ = weight != nullptr ? z : step.scratchLike(z);
    step.map(kernels::lstmForward, assign(step.value(h)), assign(step.value(cell)), update(gates_),
             z, step.value(cellBefore), gateBias(step.value(bias)), peepholes(step.value(bias)),
             activations.candidate, activations.gates, activations.state);
  }

  void backward(Step& step) override {
    const View dh = step.gradient(h);
    const View dCell = step.gradient(cell);
    const Target dz = x.needsGradient ? step.toGradient(x) : assign(step.scratchLike(gates_));
    const View dPeepholes = isTrained(bias) ? step.scratch(h.rows.extent, 3 * h.width) : View{};
    step.launch(kernels::lstmBackward, dh, dz, toGradientIfNeeded(step, cellBefore),
                update(dPeepholes), gates_, step.value(cellBefore), dh, dCell,
                peepholes(step.value(bias)), activations.candidate, activations.gates,
                activations.state);
    if (dPeepholes) step.sumRows(addTo(peepholes(bias->gradient)), dPeepholes);
    if (weight == nullptr) return;
    if (dPeepholes) step.sumRows(addTo(gateBias(bias->gradient)), dz.view);
    backThroughWeight(step, dz.view, step.value(*hBefore), step.toGradient(*hBefore),
                      step.value(*weight), gradientOf(*weight));
  }

 private:
  View gateBias(const View& all) const {
    return all && weight != nullptr ? all.columnRange(0, 4 * h.width) : View{};
  }
  View peepholes(const View& all) const {
    return all ? all.columnRange(all.columns - 3 * h.width, 3 * h.width) : View{};
  }

  View gates_;
};

class GruCell final : public Layer, GruOperands {
 public:
  explicit GruCell(const GruOperands& operands) : GruOperands(operands), n_(h.width) {}

  void forward(Step& step) override {
    const View before = step.value(hBefore);
    const View weights = step.value(weight);
    gates_ = step.scratch(h.rows.extent, 3 * n_);
    reset_ = step.scratch(h.rows.extent, n_);
    step.copy(assign(gates_), step.value(x));
    step.multiply(addTo(gates_.columnRange(0, 2 * n_)), before, gateWeight(weights));
    step.map(kernels::gruGatesForward, assign(reset_), update(gates_), before, step.value(bias),
             activations.gates);
    step.multiply(addTo(gates_.columnRange(2 * n_, n_)), reset_, candidateWeight(weights));
    step.map(kernels::gruBlendForward, assign(step.value(h)), update(gates_), before,
             step.value(bias), activations.candidate);
  }

  void backward(Step& step) override {
    const View before = step.value(hBefore);
    const View weights = step.value(weight);
    const View dh = step.gradient(h);
    const View dz = step.scratchLike(gates_);
    const View dReset = step.scratchLike(reset_);
    step.launch(kernels::gruBlendBackward, dh, assign(dz), gates_, before, dh,
                activations.candidate, activations.gates);
    backThroughWeight(step, dz.columnRange(2 * n_, n_), reset_, assign(dReset),
                      candidateWeight(weights), candidateWeight(gradientOf(weight)));
    step.map(kernels::gruGatesBackward,
             hBefore.needsGradient ? step.toGradient(hBefore) : assign(step.scratchLike(reset_)),
             update(dz), gates_, before, dh, dReset, activations.gates);
    backThroughWeight(step, dz.columnRange(0, 2 * n_), before, toGradientIfNeeded(step, hBefore),
                      gateWeight(weights), gateWeight(gradientOf(weight)));
    if (isTrained(bias)) step.sumRows(Step::toGradient(*bias), dz);
    if (x.needsGradient) step.copy(step.toGradient(x), dz);
  }

 private:
  // The weight is two matrices, one after the other.
  View matrixAt(const View& all, int64_t first, int64_t columns) const {
    if (!all.isContiguous())
      throw math::Error("a GRU cannot share \"{}\" with a table", weight.name);
    return all ? View{all.buffer, all.offset + first, n_, columns, columns} : View{};
  }
  View gateWeight(const View& all) const { return matrixAt(all, 0, 2 * n_); }
  View candidateWeight(const View& all) const { return matrixAt(all, 2 * n_ * n_, n_); }

  int64_t n_;
  View gates_;
  View reset_;
};

class LinearCell final : public Layer, LinearCellOperands {
 public:
  explicit LinearCell(const LinearCellOperands& operands) : LinearCellOperands(operands) {}

  void forward(Step& step) override {
    step.multiply(addTo(step.value(x)), step.value(hBefore), step.value(weight));
  }

  void backward(Step& step) override {
    View dz = step.gradient(x);
    if (learns != nullptr) {
      const View kept = step.scratchLike(dz);
      step.map(kernels::scaleRows, assign(kept), dz, step.value(*learns));
      dz = kept;
    }
    backThroughWeight(step, dz, step.value(hBefore), step.toGradient(hBefore), step.value(weight),
                      gradientOf(weight));
  }
};

}  // namespace

std::unique_ptr<Layer> makeCell(const LstmOperands& operands) {
  return std::make_unique<LstmCell>(operands);
}
std::unique_ptr<Layer> makeCell(const GruOperands& operands) {
  return std::make_unique<GruCell>(operands);
}
std::unique_ptr<Layer> makeCell(const LinearCellOperands& operands) {
  return std::make_unique<LinearCell>(operands);
}

}  // namespace gserver
