#pragma once

#include <vector>

#include "gserver/layer_setup.h"

namespace gserver {

// The scores of a few classes out of many, for each row of a batch. For an entry that names class
// c:
//   score = the sum over the inputs i of x_i . W_i[c], plus bias[c]
// The work follows the entries, not the number of classes.
class ChosenRows {
 public:
  // Takes the layer's first `inputs` inputs, their weights and its bias. The host must fill the
  // tables of `chosen`, whose weights are ignored.
  ChosenRows(LayerSetup& setup, int inputs, int64_t classes, const HostEntries& chosen);

  // Call once `chosen` is planned.
  void plan(BatchPlan& plan) const;
  // Both are columns with a row for each entry.
  void forward(Step& step, const View& scores) const;
  void backward(Step& step, const View& dScores) const;

 private:
  struct Term {
    const Signal* x;
    const Parameter* weight;
    Table ids;  // by which it is read
    RowUse* use;
  };

  HostEntries chosen_;  // with each entry's number as its weight
  Table rowOf_;
  std::vector<Term> terms_;
  Parameter* bias_ = nullptr;
  Table biasIds_ = Table::kNone;
  RowUse* biasUse_ = nullptr;
};

}  // namespace gserver
