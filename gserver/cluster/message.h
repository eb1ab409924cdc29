#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gserver {

// Lists of 32-bit words, one after another, each behind its length.
using Message = std::vector<int32_t>;

inline void appendList(Message& message, std::span<const int32_t> list) {
  message.push_back(static_cast<int32_t>(list.size()));
  message.insert(message.end(), list.begin(), list.end());
}

// Reads the messages of all ranks in step.
class MessageReader {
 public:
  explicit MessageReader(const std::vector<Message>& messages)
      : rests_(messages.begin(), messages.end()), lists_(messages.size()) {}

  // Each rank's next list. Valid until the next call.
  const std::vector<std::span<const int32_t>>& next() {
    for (size_t rank = 0; rank < rests_.size(); ++rank) {
      lists_[rank] = rests_[rank].subspan(1, rests_[rank].front());
      rests_[rank] = rests_[rank].subspan(1 + lists_[rank].size());
    }
    return lists_;
  }

  // The same, one after another. `starts` gets where each begins, and then their end.
  void joinNext(std::vector<int32_t>& joined, std::vector<int32_t>& starts) {
    joined.clear();
    starts.assign(1, 0);
    for (const auto list : next()) {
      joined.insert(joined.end(), list.begin(), list.end());
      starts.push_back(static_cast<int32_t>(joined.size()));
    }
  }

 private:
  std::vector<std::span<const int32_t>> rests_;
  std::vector<std::span<const int32_t>> lists_;
};

}  // namespace gserver
