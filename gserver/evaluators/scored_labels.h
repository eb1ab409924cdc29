#pragma once

#include <cmath>

#include "gserver/evaluators/evaluator_types.h"
#include "gserver/evaluators/kept_rows.h"

namespace gserver {

// Each row's score, label and weight, for evaluators that rank rows on the host.
class ScoredLabels {
 public:
  struct Batch {
    std::span<const float> scores;
    ColumnOfBatch labels;
    ColumnOfBatch weights;
  };

  explicit ScoredLabels(const EvaluatorSetup& setup)
      : evaluator_(setup.config.name()),
        scoresName_(setup.inputs[0]->name),
        scores_(setup.network, &setup.values(0)),
        labels_(setup.network, &setup.idsOrColumn(1)),
        weights_(setup.network, setup.weight) {}

  void record(Step& step) const {
    for (const KeptColumn* column : {&scores_, &labels_, &weights_}) column->record(step);
  }

  // It refuses a score outside the range, and a negative weight.
  Batch read(const BatchResults& results, float lowest = -INFINITY,
             float highest = INFINITY) const {
    const Batch batch{scores_.read(results).elements, labels_.read(results),
                      weights_.read(results)};
    for (const float score : batch.scores) {
      if (score >= lowest && score <= highest) continue;
      throw math::Error(R"(evaluator "{}": "{}" gave the score {}, outside {} to {})", evaluator_,
                        scoresName_, score, lowest, highest);
    }
    for (const float weight : batch.weights.elements) {
      if (weight >= 0) continue;
      throw math::Error(R"(evaluator "{}": a row has the weight {}, but it must be 0 or more)",
                        evaluator_, weight);
    }
    return batch;
  }

 private:
  std::string evaluator_;
  std::string scoresName_;
  KeptColumn scores_, labels_, weights_;
};

}  // namespace gserver
