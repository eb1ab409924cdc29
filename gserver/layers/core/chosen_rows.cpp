#include "gserver/layers/core/chosen_rows.h"

#include <numeric>

#include "gserver/engine/row_groups.h"
#include "math/kernels/core/kernels.h"

namespace gserver {

ChosenRows::ChosenRows(LayerSetup& setup, int inputs, int64_t classes, const HostEntries& chosen)
    : chosen_{chosen.count, chosen.ids, chosen.starts, setup.schema().addColumn(chosen.count)},
      rowOf_(setup.schema().addColumn(chosen.count)) {
  for (int i = 0; i < inputs; ++i) {
    const Signal& x = setup.values(i);
    Parameter& weight = setup.table(i, classes, x.width);
    terms_.push_back({&x, &weight, setup.useRows(weight, chosen_)});
  }
  bias_ = setup.biasTable(classes);
  if (bias_ != nullptr) biasUse_ = setup.useRows(*bias_, {chosen.count, chosen.ids});
}

void ChosenRows::plan(BatchPlan& plan) const {
  invertStarts(plan.read(chosen_.starts), plan.table(rowOf_));
  std::vector<int32_t>& numbers = plan.table(chosen_.weights);
  numbers.resize(plan.count(chosen_.count));
  std::iota(numbers.begin(), numbers.end(), 0);
}

void ChosenRows::forward(Step& step, const View& scores) const {
  for (const Term& term : terms_) {
    const bool isFirst = &term == terms_.data();
    step.launch(kernels::dotPairs, scores.columnRange(0, term.x->width),
                isFirst ? assign(scores) : addTo(scores), step.value(*term.x), step.table(rowOf_),
                step.value(*term.weight), step.table(chosen_.ids),
                step.value(isFirst ? bias_ : nullptr));
  }
}

void ChosenRows::backward(Step& step, const View& dScores) const {
  math::SparseView gradients = step.sparse({chosen_.count, chosen_.ids, chosen_.starts});
  gradients.values = dScores;
  for (const auto& [x, weight, use] : terms_) {
    if (x->needsGradient) step.multiply(step.toGradient(*x), gradients, step.value(*weight));
    if (use != nullptr) use->backward(step, step.value(*x), dScores);
  }
  if (biasUse_ != nullptr) biasUse_->backward(step, dScores);
}

}  // namespace gserver
