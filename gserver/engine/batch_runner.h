#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gserver/data/data_provider.h"
#include "gserver/engine/result_ring.h"
#include "math/operation.h"
#include "math/thread_choice.h"
#include "math/thread_pool.h"

namespace gserver {

class StateArchive;

// What is done with each batch.
class Routine {
 public:
  virtual ~Routine() = default;
  virtual const Schema& schema() const = 0;
  // Fills in the counts and tables of an assembled batch. Several threads call it at once.
  virtual void plan(BatchPlan& plan) const = 0;
  // The operations of one step. They serve every batch that fits the layout.
  virtual std::vector<math::Wave> record(Layout& layout, const ResultRing& results) = 0;
  virtual std::unique_ptr<math::Program> compile(math::Device& device,
                                                 std::vector<math::Wave> waves, math::Feed feed);
  // The clock of a batch that runs after `batchesBefore` others, of `weightBefore` in all.
  virtual Clock clock(BatchPlan& plan, int64_t batchesBefore, int64_t weightBefore) const = 0;
  virtual void consume(const BatchResults& results) = 0;
};

// Feeds a routine. It prepares a window of batches on all threads, sends it to the device, and
// replays one recorded program for each. A GPU runs one window while the next is prepared.
// The program is recorded again only when a batch outgrows its capacities.
class BatchRunner {
 public:
  BatchRunner(math::Device& device, math::ThreadPool& pool, DataProvider& provider,
              Routine& routine);

  void startPass(int64_t batchSize, uint64_t shuffleSeed);
  // Accepts the next batch and returns its weight, or nothing at the end of the pass. A GPU is
  // handed several at a time.
  std::optional<int64_t> runBatch();
  // Enqueues every accepted batch, so that other work can follow them.
  void flush();
  // Waits, and lets the routine consume every batch so far.
  void drain();

  // Capacities decide how products are divided, and so the rounding: they are training state.
  const std::vector<int64_t>& capacities() const { return capacities_; }
  void reserve(const std::vector<int64_t>& capacities);
  // The place in the pass, and the BatchStates. Restore them just after `startPass`.
  void transfer(StateArchive& archive);

 private:
  struct Recording {
    std::unique_ptr<Layout> layout;
    std::unique_ptr<ResultRing> results;
    std::unique_ptr<math::Program> program;
    std::vector<std::unique_ptr<math::Staging>> staging;
    int window = 0;  // how many batches each staging area holds
  };

  // The contents of each BatchState. Whatever is missing is written as zeros.
  using States = std::vector<std::vector<float>>;

  States readStates() const;
  void writeStates(States states) const;
  void skip(int64_t batches);
  bool stageWindow();
  void planBatch(int index);
  void growToFit();
  void recordStep();
  math::Staging& staging() const { return *recording_->staging[turn_]; }

  math::Device& device_;
  math::ThreadPool& pool_;
  math::ThreadChoice threads_;  // a repeat is a window
  DataProvider& provider_;
  Routine& routine_;
  std::vector<BatchPlan> plans_;
  std::vector<int64_t> capacities_;
  std::unique_ptr<Recording> recording_;
  uint64_t passKey_ = 0;
  int64_t batchesBeforeWindow_ = 0;
  size_t turn_ = 0;
  int staged_ = 0;
  int accepted_ = 0;
  int enqueued_ = 0;
  // Of the window in which a resumed pass was cut. Capacities grow by windows, so these must end
  // where they would have.
  int restOfWindow_ = 0;
};

}  // namespace gserver
