#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "gserver/engine/layer_stack.h"
#include "gserver/layer.h"
#include "gserver/network_parts.h"

namespace gserver {

class LoopStep;

// Its values, or its ids.
View contentsOf(Step& step, const Signal& signal);
// A signal that holds what `like` does, in other rows.
Signal& addSignalLike(NetworkParts& network, const Signal& like, const Rows& rows);

// Runs a small network once for each time step. A step is a batch of the samples that are still
// going, longest first, so a sample keeps its row from step to step.
// Declare inputs first, then memories and the body's layers, then outputs, and then call `close`.
class TimeLoop final : public Layer {
 public:
  enum class Use : uint8_t {
    kRows,    // a step for each row, straight across sub-sequences; the body may overwrite them
    kSteps,   // a step for each row, or for each sub-sequence
    kStatic,  // the whole sample at every step
  };
  // For generation: each sample has several rows, and all of them take the same steps.
  struct Search {
    int paths = 0;
    int mostSteps = 0;
    // Set before `forward`.
    View goesOn = {};
    View clock = {};
  };

  TimeLoop(NetworkParts& outer, std::string origin, bool reversed);
  TimeLoop(NetworkParts& outer, std::string origin, Search search);
  ~TimeLoop() override;

  NetworkParts& inner() { return inner_; }
  LayerStack& body() { return body_; }
  Search& search() { return search_; }
  LoopId id() const { return id_; }
  // Extent::kNone until there is an input or a boot layer.
  Extent samples() const { return sources_.empty() ? Extent::kNone : sources_.front().samples; }

  // Each returns what the body sees. `rows` says how to divide x, whatever its own structure is.
  Signal& addInput(const Signal& x, const Rows& rows, Use use);
  // It starts as the sample's part of `boot`, or as zeros, and then follows `remember`.
  Signal& addMemory(const std::string& name, int64_t width, const Signal* boot);
  void remember(const Signal& memory, const Signal& next);
  // A memory that starts from the last value of the same sample in the batch before.
  Signal& addCarriedMemory(const std::string& name, int64_t width);

  // Refuses batches in which a signal of the body has not one row or sequence for each sample.
  void requireUnitForEachSample(const Signal& y);
  // The outer rows that hold a signal of the body, each step's at the place that it read.
  Rows rowsOfOutput(const Signal& y);
  void addOutput(const Signal& y, const Signal& outer);
  // An outer signal in which the steps follow one another as further samples. No gradient flows
  // back from it, but if it is told to need one, it shows y's.
  Signal& addAllSteps(const Signal& y);
  void close();

  void plan(BatchPlan& plan) const override;
  void forward(Step& step) override;
  void backward(Step& step) override;
  void inspect(const BatchResults& results) override { body_.inspect(results); }
  void finishTrainingPass() override { body_.finishTrainingPass(); }

 private:
  struct Source {
    std::string name;
    Extent samples;
  };
  struct Input {
    const Signal* outer;
    Rows units;
    Table firstUnits;  // each sample's; absent if its one unit serves every step
    const Signal* inner;
    Table rowIds;
  };
  struct Memory {
    const Signal* now;
    const Signal* boot;
    Table bootRows;  // each row's in `boot` at the first step, and later -1
    const Signal* next = nullptr;
    Table endings = Table::kNone;  // for each row of `next`: its sample, or -1 if a step follows
    BatchState carried = BatchState::kNone;
  };
  // Where a sequence for each step becomes a nested sequence.
  struct Nesting {
    Rows inner;
    Rows outer;
    Table rowIds;
  };
  struct Output {
    const Signal* inner;
    const Signal* outer;
    Table rowIds;  // absent for addAllSteps
  };
  // The rows that the steps touch are entries of the outer network's use of the table.
  struct TableUse {
    const RowUse* inStep;
    RowUse* overall;
  };

  void addSource(const Signal& x, const Rows& rows);
  const Input& leadingInput() const;
  const Nesting& nestingOf(const Signal& y);

  void checkSources(const BatchPlan& plan) const;
  void planSequences(BatchPlan& plan) const;
  void planSearch(BatchPlan& plan) const;
  // The last of `steps`, for the given samples.
  void planStep(const BatchPlan& plan, std::span<BatchPlan> steps,
                std::span<const int32_t> samples) const;
  void planMemory(const Memory& memory, const BatchPlan& plan, std::span<BatchPlan> steps,
                  std::span<const int32_t> samples) const;
  void planNesting(const Nesting& nesting, BatchPlan& plan, std::span<BatchPlan> steps) const;

  // Memory of the outer step, through which a value or a gradient passes to the next time step.
  View newRelay(Step& outer, const Memory& memory) const;
  void startCarried(Step& outer, const Memory& memory) const;

  NetworkParts& outer_;
  std::string origin_;
  bool reversed_ = false;
  Search search_;
  NetworkParts inner_;
  LayerStack body_;
  LoopId id_;
  Table order_;   // outer: the samples, longest first
  Table units_;   // inner: room to list an input's units
  Table places_;  // inner: each sample's unit of the leading input
  Rows leadingRows_;
  std::vector<Source> sources_;
  std::vector<Input> inputs_;
  std::vector<Memory> memories_;
  std::deque<Nesting> nestings_;
  std::vector<Output> outputs_;
  std::vector<TableUse> tableUses_;
  std::unique_ptr<LoopStep> step_;
};

}  // namespace gserver
