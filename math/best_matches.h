#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "math/matrix.h"

namespace math {

struct Match {
  int32_t candidate;
  float score;
};

// Of equal scores, the lower candidate comes first.
inline bool isBetter(const Match& a, const Match& b) {
  return a.score > b.score || (a.score == b.score && a.candidate < b.candidate);
}

// Finds, for each query, the k candidates whose dot product with it is largest. Scores exist only
// a tile at a time.
class BestMatches {
 public:
  static constexpr int64_t kBlockOfGpu = 4096;  // queries

  // The candidates that a query must not get, in ascending order. It is valid until the next call.
  using Barred = std::function<std::span<const int32_t>(int64_t query)>;
  // Best first. There are fewer than k only if no more are allowed.
  using Sink = std::function<void(int64_t query, std::span<const Match>)>;

  // `candidates` are rows of `width`, and are copied. `threads` is how many the device has.
  BestMatches(Device& device, int threads, std::span<const float> candidates, int64_t width, int k);
  ~BestMatches();

  // `queries` are rows of `width`; `sink` gets them in order.
  void search(std::span<const float> queries, const Barred& barred, const Sink& sink);

 private:
  void sendCandidates(std::span<const float> candidates, int64_t width, int64_t tileColumns);
  void sendBarred(int64_t first, int64_t count, const Barred& barred);
  void record();

  Device& device_;
  int64_t count_;  // of candidates
  int64_t blockRows_;
  int k_;
  std::unique_ptr<Matrix> candidates_, queries_, scores_, range_, best_, bestIds_;
  std::unique_ptr<Matrix> barredStarts_, barred_;
  std::vector<std::unique_ptr<Program>> programs_;
};

}  // namespace math
