#include "gserver/evaluation.h"

#include "gserver/random.h"
#include "gserver/routines.h"

namespace gserver {

struct Evaluation::Parts {
  explicit Parts(Setup& setup)
      : batchSize(setup.batchSize),
        shuffleSeed(streamOf(setup.seed, RandomUse::kShuffle)),
        settle(std::move(setup.settle)),
        network(setup.model, setup.parameters, setup.data, batchSize,
                setup.predictions ? Network::Purpose::kPredicting : Network::Purpose::kTesting,
                setup.device.traits(), setup.prefersSparseLibrary, setup.carriesStates,
                setup.rowMerging),
        testing(network, std::move(setup.predictions)),
        runner(setup.device, setup.pool, setup.data, testing) {}

  int64_t batchSize;
  uint64_t shuffleSeed;
  std::function<void()> settle;
  Network network;
  Testing testing;
  BatchRunner runner;
};

Evaluation::Evaluation(Setup setup) : parts_(std::make_unique<Parts>(setup)) {}

Evaluation::~Evaluation() = default;

void Evaluation::start() {
  parts_->settle();
  parts_->runner.startPass(parts_->batchSize, parts_->shuffleSeed);
  parts_->testing.startPass();
}

void Evaluation::continueFrom(Evaluation& other) {
  start();
  other.parts_->runner.drain();
  StateArchive saved;
  other.parts_->testing.transfer(saved);
  StateArchive restored(saved.takeBytes());
  parts_->testing.transfer(restored);
}

bool Evaluation::runBatch() { return parts_->runner.runBatch().has_value(); }

Summary Evaluation::progress() {
  parts_->runner.drain();
  return parts_->testing.summary();
}

const std::vector<int64_t>& Evaluation::capacities() const { return parts_->runner.capacities(); }

void Evaluation::reserve(const std::vector<int64_t>& capacities) {
  parts_->runner.reserve(capacities);
}

Summary Evaluation::run() {
  start();
  while (runBatch()) {
  }
  return progress();
}

}  // namespace gserver
