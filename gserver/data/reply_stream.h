#pragma once

#include <memory>
#include <optional>

#include "gserver/data/provider_channel.h"
#include "gserver/data/sample_source.h"

namespace math {
class Communicator;
}

namespace gserver {

// A provider's samples, unchecked, as the replies that carry them.
class ReplyStream {
 public:
  virtual ~ReplyStream() = default;

  // As SampleSource::start.
  virtual void start(std::optional<uint64_t> mixingSeed) = 0;
  // Not to be called after a reply that ends the pass or fails.
  virtual Reply next(ReadAhead ahead) = 0;
};

// From a provider that has been opened on the channel, under that number.
class ChildReplies final : public ReplyStream {
 public:
  ChildReplies(std::shared_ptr<ProviderChannel> channel, int number)
      : channel_(std::move(channel)), number_(number) {}
  ~ChildReplies() override;

  void start(std::optional<uint64_t> mixingSeed) override;
  // Begins a pass over one entry of the list.
  void startEntry(int64_t entry);
  Reply next(ReadAhead ahead) override;

 private:
  void restart(std::string_view fields);
  void askAhead(ReadAhead ahead);

  std::shared_ptr<ProviderChannel> channel_;
  int number_;
  int64_t chunkSamples_ = 1;
  int64_t sampleWords_ = 1;  // on average, in the latest chunk
};

// Gives every rank the same replies, though only one runs the generator for each of the `entries`.
// The first `readers` ranks take the entries in turn; the others' `own` may be null. Entries that
// are mixed are all read by rank 0. Every call is collective.
std::unique_ptr<ReplyStream> shareReplies(std::unique_ptr<ChildReplies> own, int64_t entries,
                                          math::Communicator& ranks, int readers);

}  // namespace gserver
