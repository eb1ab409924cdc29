#include "gserver/layers/core/chosen_rows.h"

#include <numeric>

#include "gserver/cluster/across_ranks.h"
#include "gserver/engine/row_groups.h"
#include "math/kernels/core/kernels.h"

namespace gserver {

ChosenRows::ChosenRows(LayerSetup& setup, int inputs, int64_t classes, const HostEntries& chosen)
    : chosen_{chosen.count, chosen.ids, chosen.starts, setup.schema().addColumn(chosen.count)},
      rowOf_(setup.schema().addColumn(chosen.count)) {
  for (int i = 0; i < inputs; ++i) {
    const Signal& x = setup.values(i);
    Parameter& weight = setup.table(i, classes, x.width);
    terms_.push_back(
        {&x, &weight, readRows(setup, weight, chosen_).ids, setup.useRows(weight, chosen_)});
  }
  bias_ = setup.biasTable(classes);
  if (bias_ == nullptr) return;
  biasIds_ = readRows(setup, *bias_, chosen_).ids;
  biasUse_ = setup.useRows(*bias_, {chosen.count, chosen.ids});
}

void ChosenRows::plan(BatchPlan& plan) const {
  invertStarts(plan.read(chosen_.starts), plan.table(rowOf_));
  std::vector<int32_t>& numbers = plan.table(chosen_.weights);
  numbers.resize(plan.count(chosen_.count));
  std::iota(numbers.begin(), numbers.end(), 0);
}

void ChosenRows::forward(Step& step, const View& scores) const {
  // The kernel can add the bias only if the same ids name its rows.
  const bool addsBiasApart = bias_ != nullptr && biasIds_ != terms_.front().ids;
  for (const Term& term : terms_) {
    const bool isFirst = &term == terms_.data();
    step.launch(kernels::dotPairs, scores.columnRange(0, term.x->width),
                isFirst ? assign(scores) : addTo(scores), step.value(*term.x), step.table(rowOf_),
                step.value(*term.weight), step.table(term.ids),
                step.value(isFirst && !addsBiasApart ? bias_ : nullptr));
  }
  if (addsBiasApart) {
    step.map(kernels::gatherRows, addTo(scores), step.value(bias_), step.table(biasIds_), {});
  }
}

void ChosenRows::backward(Step& step, const View& dScores) const {
  for (const auto& [x, weight, ids, use] : terms_) {
    math::SparseView gradients = step.sparse({chosen_.count, ids, chosen_.starts});
    gradients.values = dScores;
    if (x->needsGradient) step.multiply(step.toGradient(*x), gradients, step.value(*weight));
    if (use != nullptr) use->backward(step, step.value(*x), dScores);
  }
  if (biasUse_ != nullptr) biasUse_->backward(step, dScores);
}

}  // namespace gserver
