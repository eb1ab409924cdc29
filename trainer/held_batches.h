#pragma once

#include <algorithm>
#include <utility>

#include "gserver/data/data_provider.h"
#include "math/error.h"

// Providers that let a job handle single batches of another provider.
namespace trainer {

class ProviderWrapper : public gserver::DataProvider {
 public:
  explicit ProviderWrapper(gserver::DataProvider& source) : source_(source) {}

  const std::vector<gserver::SlotType>& slotTypes() const override { return source_.slotTypes(); }
  void limitIds(std::vector<gserver::IdLimit> limits) override {
    source_.limitIds(std::move(limits));
  }
  std::optional<int64_t> passWeight() const override { return source_.passWeight(); }

 protected:
  // Returns false at the end of the source's pass.
  bool fetch(gserver::Batch& batch) {
    if (source_.draw(1) == 0) return false;
    source_.assemble(0, batch);
    return true;
  }

  gserver::DataProvider& source_;
};

// Gives the batch that it holds again and again, `mostAtOnce` times in a draw.
class RepeatedBatch final : public ProviderWrapper {
 public:
  explicit RepeatedBatch(gserver::DataProvider& source, int mostAtOnce = 1)
      : ProviderWrapper(source), mostAtOnce_(mostAtOnce) {}

  gserver::Batch& held() { return held_; }
  // Starts a pass of the source.
  void holdFirst(int64_t batchSize, uint64_t shuffleSeed) {
    source_.startPass(batchSize, shuffleSeed);
    if (!holdNext()) throw math::Error("there are no training samples; check the training list");
  }
  // Returns false at the end of the source's pass.
  bool holdNext() { return fetch(held_); }

  void startPass(int64_t /*batchSize*/, uint64_t /*shuffleSeed*/) override {}
  int draw(int most) override { return std::min(most, mostAtOnce_); }
  void assemble(int /*drawn*/, gserver::Batch& batch) const override { batch = held_; }

 private:
  int mostAtOnce_;
  gserver::Batch held_;
};

// Gives the source's batches one at a time, and shows each beforehand.
class Lookahead final : public ProviderWrapper {
 public:
  using ProviderWrapper::ProviderWrapper;

  // Null at the end of the pass.
  const gserver::Batch* peek() {
    if (!hasNext_) hasNext_ = fetch(next_);
    return *hasNext_ ? &next_ : nullptr;
  }

  void startPass(int64_t batchSize, uint64_t shuffleSeed) override {
    source_.startPass(batchSize, shuffleSeed);
    hasNext_.reset();
  }
  int draw(int /*most*/) override {
    if (peek() == nullptr) return 0;
    std::swap(drawn_, next_);
    hasNext_.reset();
    return 1;
  }
  void assemble(int /*drawn*/, gserver::Batch& batch) const override { batch = drawn_; }

 private:
  std::optional<bool> hasNext_;  // absent until the source has been asked
  gserver::Batch next_;
  gserver::Batch drawn_;
};

}  // namespace trainer
