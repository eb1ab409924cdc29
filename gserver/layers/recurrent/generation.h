#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gserver/engine/model_outline.h"
#include "gserver/layers/recurrent/packing.h"
#include "gserver/layers/recurrent/time_loop.h"

namespace gserver {

// Checks a generator's settings.
TimeLoop::Search searchOf(const paddle::GeneratorConfig& config);

// Beam search, wholly on the device. Every sample has a row for each of its paths at every step,
// whether that path is live or not. See math/kernels/recurrent/search.inc.
class Generation final : public Layer {
 public:
  // The loop has its inputs, memories and layers. The group's first output chooses the words.
  Generation(NetworkParts& outer, std::unique_ptr<TimeLoop> loop, const ModelOutline& outline,
             const ModelOutline::Group& group);

  // Each path gets the memory of the path that it grew from.
  void remember(const Signal& memory, const Signal& next);
  // For each result, a signal's rows along its path.
  Padded addOutput(const Signal& y);
  // Null if each sample has one result.
  const ResultList* results() const { return list_ ? &*list_ : nullptr; }

  void plan(BatchPlan& plan) const override;
  void forward(Step& step) override;
  void inspect(const BatchResults& results) override { loop_->inspect(results); }

 private:
  class Choice;
  // Rows of `from` that findPathRows finds for `to`.
  struct Followed {
    const Signal* from;
    const Signal* to;
    Table places;
    const Signal* marks = nullptr;  // an output's
    View history = {};              // an output's `from` at all steps
  };

  Rows declareResults();
  // `rowsOf(k)` gives the rows at place k of traceResults.
  template <class RowsOf>
  void planResults(BatchPlan& plan, const Rows& rows, const RowsOf& rowsOf) const;
  void planOutput(BatchPlan& plan, const Followed& output) const;
  void planChoice(BatchPlan& step) const;
  void recordChoice(Step& step);

  NetworkParts& outer_;
  std::unique_ptr<TimeLoop> loop_;
  int beam_;
  int resultCount_;
  int mostWords_;
  int endWord_ = 0;
  bool takesLog_;
  Extent samples_;
  Spans resultSpans_;  // the results of all samples; `starts` has each sample's first
  const Signal* candidates_ = nullptr;
  const Signal* probabilities_ = nullptr;
  const Signal* chosen_ = nullptr;
  Signal* words_ = nullptr;
  std::optional<ResultList> list_;
  std::vector<Followed> memories_;
  std::vector<Followed> outputs_;
  View scores_, finished_, trail_, progress_;
};

}  // namespace gserver
