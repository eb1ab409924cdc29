#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gserver/data/reply_stream.h"
#include "gserver/data/sample_source.h"
#include "gserver/data/slot_checker.h"

namespace gserver {

// The samples of a Python provider, checked.
class PythonSource final : public SampleSource {
 public:
  // Which samples it gives. One is held out by a seeded hash of its entry and number.
  struct Share {
    double heldOutFraction = 0;
    uint64_t seed = 0;
    bool givesHeldOut = false;

    bool has(Reply::Place place) const;
  };
  struct Description {
    std::string title;  // begins its messages
    std::vector<std::string> entries;
    std::vector<StoredSlot> slots;
    bool refusesRepeats = false;
    bool dropsBadSamples = false;
    Share share;
  };

  PythonSource(std::unique_ptr<ReplyStream> replies, Description description);

  void limitIds(const std::vector<IdLimit>& limits) override;
  void start(std::optional<uint64_t> mixingSeed) override;
  bool read(SampleTable& table, ReadAhead ahead) override;

 private:
  void checkSamples(const Reply& reply, SampleTable& table, size_t first);
  void reject(Reply::Place place, int64_t slot, const std::string& fault);
  std::string locate(Reply::Place place, const std::string& text) const;

  std::unique_ptr<ReplyStream> replies_;
  const Description description_;
  std::vector<SlotChecker> checkers_;
  int64_t dropped_ = 0;
};

// "title: text", for a text that may begin on a line of its own.
std::string entitle(std::string_view title, std::string_view text);

}  // namespace gserver
