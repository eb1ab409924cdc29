#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "gserver/gradient_machine.h"
#include "trainer/serving/held_samples.h"
#include "trainer/serving/output.h"

namespace trainer {

// Networks of one machine may run side by side, but building one writes to what they share. A
// builder that waits keeps further runs out, lest it wait for ever.
class NetworksLock {
 public:
  [[nodiscard]] std::unique_lock<std::shared_mutex> toBuild() {
    const std::lock_guard turn(gate_);
    return std::unique_lock(networks_);
  }
  [[nodiscard]] std::shared_lock<std::shared_mutex> toRun() {
    const std::lock_guard turn(gate_);
    return std::shared_lock(networks_);
  }

 private:
  std::mutex gate_;
  std::shared_mutex networks_;
};

// The outputs of a part of a model for no samples.
std::vector<Output> blankOutputs(const paddle::ModelConfig& part);

// A part of a model, built and recorded once for any number of requests.
class Predictor {
 public:
  struct Place {
    gserver::GradientMachine& machine;
    math::Device& device;
    math::ThreadPool& pool;
    std::shared_ptr<NetworksLock> lock;
  };

  Predictor(const Place& place, paddle::ModelConfig part, std::unique_ptr<HeldSamples> samples);

  HeldSamples& samples() { return *samples_; }
  // Each output's rows for the samples. They are one for each sample, or else sequences.
  std::vector<Output> run();

 private:
  void collect(std::span<const gserver::OutputRows> batch);

  std::shared_ptr<NetworksLock> lock_;
  paddle::ModelConfig part_;
  std::unique_ptr<HeldSamples> samples_;
  std::unique_ptr<gserver::Evaluation> evaluation_;
  std::vector<Output> blank_;  // for no samples
  std::vector<Output> outputs_;
};

}  // namespace trainer
