#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "gserver/engine/layout.h"
#include "math/matrix.h"

namespace gserver {

class ResultRing;

// One result of a batch, from all ranks.
struct JoinedResult {
  int64_t rows = 0;
  std::vector<float> values;
};

// What one batch left for the host. With several ranks, each sees the whole batch's.
class BatchResults {
 public:
  int64_t weight() const { return weight_; }
  int64_t rows(Result result) const;
  // Its rows, packed. Ids come as their bits.
  std::span<const float> values(Result result) const;
  double total(Result result) const;

 private:
  friend class ResultRing;

  const ResultRing* ring_ = nullptr;
  int64_t weight_ = 0;
  std::vector<int32_t> counts_;
  const float* record_ = nullptr;
  const JoinedResult* joined_ = nullptr;  // one for each result
};

using ResultSink = std::function<void(const BatchResults&)>;

// Keeps the results of the latest batches on the device, one row each, so that the host waits
// only when it wants figures or when the ring is full.
class ResultRing {
 public:
  ResultRing(math::Device& device, const Layout& layout, ResultSink sink);

  // A result's columns of the ring, for kernels::keepResult. A computed count is the last.
  math::View field(Result result) const;
  // How many partial sums stand for a total.
  int64_t partialSums(Result result) const;

  // The slot of the batch that will run after `batchesBefore` others.
  int32_t slotAfter(int64_t batchesBefore) const;
  bool isFull() const { return expected_ - drained_ == std::ssize(slots_); }
  // Call before each batch is run. The ring must not be full.
  void expect(const BatchPlan& plan);
  // Waits, and hands the sink every outstanding batch in order.
  void drain();

 private:
  friend class BatchResults;

  const Layout& layout_;
  ResultSink sink_;
  std::vector<int64_t> fieldStarts_;
  std::unique_ptr<math::Matrix> records_;
  std::vector<BatchResults> slots_;
  std::vector<JoinedResult> joined_;
  int64_t expected_ = 0;
  int64_t drained_ = 0;
};

}  // namespace gserver
