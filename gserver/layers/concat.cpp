#include "gserver/layer_setup.h"
#include "gserver/layers/finishing.h"
#include "gserver/layers/layer_types.h"

namespace gserver {
namespace {

// y = the inputs side by side. An input that nothing else reads is computed in place.
class Concat final : public Layer {
 public:
  explicit Concat(LayerSetup& setup) : y_(setup.output(totalWidth(setup))) {
    // An activation would overwrite values that the inputs' own backward passes need.
    const bool keepsValues = isLinear(setup.config());
    int64_t column = 0;
    for (int i = 0; i < setup.inputCount(); ++i) {
      const Signal& x = setup.values(i);
      if (keepsValues && LayerSetup::isMovable(x)) {
        setup.moveInto(x, y_, column);
      } else {
        copied_.push_back({&x, column});
      }
      column += x.width;
    }
  }

  void forward(Step& step) override {
    for (const auto& [x, column] : copied_) {
      step.copy(assign(step.value(y_).columnRange(column, x->width)), step.value(*x));
    }
  }

  void backward(Step& step) override {
    for (const auto& [x, column] : copied_) {
      if (!x->needsGradient) continue;
      step.copy(step.toGradient(*x), step.gradient(y_).columnRange(column, x->width));
    }
  }

 private:
  struct Part {
    const Signal* x;
    int64_t column;
  };

  static int64_t totalWidth(LayerSetup& setup) {
    int64_t width = 0;
    for (int i = 0; i < setup.inputCount(); ++i) width += setup.values(i).width;
    return width;
  }

  const Signal& y_;
  std::vector<Part> copied_;
};

}  // namespace

std::unique_ptr<Layer> makeConcat(LayerSetup& setup) { return std::make_unique<Concat>(setup); }

}  // namespace gserver
