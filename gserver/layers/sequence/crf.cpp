// A linear-chain conditional random field over the K columns of x. The weight is [K + 2, K]: the
// start scores, the end scores, then in row 2 + i the scores of leaving class i.
#include "gserver/layers/recipes.h"
#include "gserver/layers/sequence/sequence_layers.h"
#include "gserver/layers/sequence/spans.h"

namespace gserver {
namespace {

// y = weight * -ln P(label), for each sequence.
class CrfCost final : public Layer {
 public:
  explicit CrfCost(LayerSetup& setup)
      : x_(setup.values(0)),
        classes_(x_.width),
        label_(setup.ids(1, classes_)),
        sequences_(sequencesOf(label_)),
        weight_(setup.inputCount() > 2 ? &setup.unmatchedInput(2) : nullptr),
        scores_(setup.weight(0, classes_ + 2, classes_)),
        y_(costOfSequences(setup, classes_, sequences_)),
        coefficient_(static_cast<float>(setup.config().coeff())) {
    if (weight_ == nullptr) return;
    requireValues(*weight_, 1);
    requireRowForEach(setup, *weight_, sequences_);
  }

  void forward(Step& step) override {
    const View scores = step.value(scores_);
    const View shifts = scratchRow(step, classes_);
    links_ = square(step);
    linksBack_ = square(step);
    step.launch(kernels::crfLinks, links_, assign(links_), assign(linksBack_), assign(shifts),
                scores);
    states_ = zeroedSteps(step);
    flows_ = zeroedSteps(step);
    step.launch(kernels::crfForward, step.shape(sequences_.count, classes_), assign(step.value(y_)),
                update(states_), update(flows_), step.value(x_), scores, links_, shifts,
                step.table(sequences_.starts), step.ids(label_), step.value(weight_));
  }

  void backward(Step& step) override {
    const View errors = step.scratchLike(states_);
    const View marks = zeroedSteps(step);
    const View nextMarks = zeroedSteps(step);
    step.launch(kernels::crfBackward, step.shape(sequences_.count, classes_), update(errors),
                update(flows_), update(marks), update(nextMarks), states_, linksBack_,
                step.table(sequences_.starts), step.ids(label_), step.value(weight_), coefficient_);
    if (x_.needsGradient) step.copy(step.toGradient(x_), errors);
    if (!scores_.isTrained) return;
    for (const int isStart : {1, 0}) {
      const View ends = step.scratch(sequences_.count, classes_);
      step.map(kernels::spanEndForward, assign(ends), errors, step.table(sequences_.starts),
               isStart);
      step.sumRows(addTo(scores_.gradient.rowRange(1 - isStart, 1)), ends);
    }
    const Target dTransitions = addTo(scores_.gradient.rowRange(2, classes_));
    const View dLinks = square(step);
    step.multiply(assign(dLinks), Transposed{states_}, flows_);
    step.multiply(dTransitions, Transposed{marks}, nextMarks);
    step.map(kernels::crfLinkGradient, dTransitions, links_, dLinks);
  }

 private:
  View square(Step& step) const {
    return step.scratchLike({.rows = classes_, .columns = classes_});
  }

  // The kernels write neither the padding nor every step, and products read both.
  View zeroedSteps(Step& step) const {
    const View steps = step.scratch(x_.rows.extent, classes_);
    if (step.isTraining()) step.map(kernels::fill, assign(steps), 0);
    return steps;
  }

  const Signal& x_;
  int64_t classes_;
  const Signal& label_;
  Spans sequences_;
  const Signal* weight_;
  const Parameter& scores_;
  const Signal& y_;
  float coefficient_;
  View links_, linksBack_, states_, flows_;
};

// The ids of the best path. With a label, its values are 1 where the two differ.
class CrfDecoding final : public Layer {
 public:
  explicit CrfDecoding(LayerSetup& setup)
      : x_(setup.values(0)),
        sequences_(sequencesOf(x_)),
        scores_(setup.weight(0, x_.width + 2, x_.width)),
        label_(setup.inputCount() > 1 ? &setup.ids(1, x_.width) : nullptr),
        y_(setup.output(x_.width, x_.rows, Signal::Kind::kIds)) {
    if (label_ != nullptr)
      setup.declaredOutput()->companion = &setup.internalSignal(1, x_.rows, false);
  }

  void forward(Step& step) override {
    const View x = step.value(x_);
    step.launch(kernels::crfBestPath, step.shape(sequences_.count, x_.width), update(step.ids(y_)),
                update(step.scratchLike(x)), x, step.value(scores_), step.table(sequences_.starts));
    if (label_ == nullptr) return;
    step.map(kernels::markDifferentIds, assign(step.value(*y_.companion)), step.ids(y_),
             step.ids(*label_));
  }

 private:
  const Signal& x_;
  Spans sequences_;
  const Parameter& scores_;
  const Signal* label_;
  const Signal& y_;
};

}  // namespace

std::unique_ptr<Layer> makeCrfCost(LayerSetup& setup) { return std::make_unique<CrfCost>(setup); }
std::unique_ptr<Layer> makeCrfDecoding(LayerSetup& setup) {
  return std::make_unique<CrfDecoding>(setup);
}

}  // namespace gserver
