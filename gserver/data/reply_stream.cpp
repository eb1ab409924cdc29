#include "gserver/data/reply_stream.h"

#include <fmt/core.h>

#include <algorithm>

#include "math/cluster/communicator.h"

namespace gserver {
namespace {

using enum Reply::Outcome;

constexpr size_t kChunksAhead = 2;
// A usual chunk stays in the cache and fits the pipe. One grows beyond that to hold a whole draw,
// since the child stops at a full pipe until we come back.
constexpr int64_t kUsualChunkSamples = 4096;
constexpr int64_t kUsualChunkWords = 64 << 10;
constexpr int64_t kMostChunkSamples = 64 << 10;
constexpr int64_t kMostChunkWords = 8 << 20;
// Of entries whose turn has not come, from all readers together.
constexpr int64_t kMostWaitingWords = 64 << 20;

// Replies are exchanged in rounds, to which every reader that is not too far ahead adds one. All
// ranks see all replies, so each can tell who those readers are.
class SharedReplies final : public ReplyStream {
 public:
  SharedReplies(std::unique_ptr<ChildReplies> own, int64_t entries, math::Communicator& ranks,
                int readers)
      : own_(std::move(own)), entries_(entries), ranks_(ranks), readerCount_(readers) {}

  void start(std::optional<uint64_t> mixingSeed) override {
    const bool divides = entries_ > 1 && readerCount_ > 1 && !mixingSeed;
    parts_ = divides ? entries_ : 1;
    part_ = 0;
    readers_.assign(std::min<int64_t>(parts_, readerCount_), {});
    for (int64_t part = 0; Reader & reader : readers_) reader.part = part++;
    if (ranks_.rank() >= std::ssize(readers_)) return;
    divides ? own_->startEntry(ranks_.rank()) : own_->start(mixingSeed);
  }

  Reply next(ReadAhead ahead) override {
    Reader& reader = readers_[part_ % readers_.size()];
    if (reader.waiting.empty()) exchangeRound(ahead);
    Reply reply = std::move(reader.waiting.front());
    reader.waiting.pop_front();
    reader.samples -= reply.header.samples;
    reader.words -= reply.header.words;
    if (reply.header.outcome == kEnd && ++part_ < parts_) reply.header.outcome = kMore;
    return reply;
  }

 private:
  struct Reader {
    int64_t part = 0;  // that it is reading
    std::deque<Reply> waiting;
    int64_t samples = 0;  // in those replies
    int64_t words = 0;
  };

  bool addsToRound(int rank, ReadAhead ahead) const {
    if (rank >= std::ssize(readers_)) return false;
    const Reader& reader = readers_[rank];
    const bool hasRoom = reader.samples < ahead.most / std::ssize(readers_) &&
                         reader.words < kMostWaitingWords / std::ssize(readers_);
    return reader.part < parts_ && (reader.waiting.empty() || ahead.takesAll || hasRoom);
  }

  void exchangeRound(ReadAhead ahead) {
    Reply own = addsToRound(ranks_.rank(), ahead) ? own_->next(ahead) : Reply();
    const std::vector<Reply::Header> headers = ranks_.fromEach(own.header);
    auto origins = ranks_.allGather<Reply::Origin>(own.origins);
    auto chunks = ranks_.allGather<Word>(own.chunk);
    const auto texts = ranks_.allGather<char>(own.text);
    for (int rank = 0; rank < std::ssize(readers_); ++rank) {
      if (!addsToRound(rank, ahead)) continue;
      Reader& reader = readers_[rank];
      const Reply::Header& header = headers[rank];
      reader.waiting.push_back({header, std::move(origins[rank]), std::move(chunks[rank]),
                                std::string(texts[rank].begin(), texts[rank].end())});
      reader.samples += header.samples;
      reader.words += header.words;
      if (header.outcome == kFailure) reader.part = parts_;
      if (header.outcome != kEnd) continue;
      reader.part += std::ssize(readers_);
      if (rank == ranks_.rank() && reader.part < parts_) own_->startEntry(reader.part);
    }
  }

  std::unique_ptr<ChildReplies> own_;
  const int64_t entries_;
  math::Communicator& ranks_;
  const int readerCount_;

  int64_t parts_ = 1;  // of this pass: each entry, or all of them as one
  int64_t part_ = 0;   // that is being handed out
  std::vector<Reader> readers_;
};

}  // namespace

ChildReplies::~ChildReplies() { channel_->tell(number_, "close"); }

void ChildReplies::start(std::optional<uint64_t> mixingSeed) {
  restart(",\"seed\":" + (mixingSeed ? std::to_string(*mixingSeed) : "null"));
  chunkSamples_ = sampleWords_ = 1;
}

void ChildReplies::startEntry(int64_t entry) {
  restart(fmt::format(",\"seed\":null,\"entry\":{}", entry));
}

void ChildReplies::restart(std::string_view fields) {
  while (channel_->owed(number_) > 0) channel_->take(number_);
  channel_->tell(number_, "start", fields);
}

Reply ChildReplies::next(ReadAhead ahead) {
  askAhead(ahead);
  Reply reply = channel_->take(number_);
  const Reply::Header& header = reply.header;
  if (header.samples > 0) sampleWords_ = header.words / header.samples + 1;
  if (header.outcome == kMore) askAhead(ahead);
  return reply;
}

// Chunks start small and double, which gets the first batch out early and shows the samples' size.
void ChildReplies::askAhead(ReadAhead ahead) {
  while (channel_->owed(number_) < kChunksAhead) {
    channel_->ask(number_, "read", fmt::format(",\"count\":{}", chunkSamples_));
    const int64_t usual = std::min(kUsualChunkSamples, kUsualChunkWords / sampleWords_);
    const int64_t wanted = std::min({std::max(usual, ahead.least), ahead.most, kMostChunkSamples,
                                     kMostChunkWords / sampleWords_});
    chunkSamples_ = std::clamp<int64_t>(wanted, 1, 2 * chunkSamples_);
  }
}

std::unique_ptr<ReplyStream> shareReplies(std::unique_ptr<ChildReplies> own, int64_t entries,
                                          math::Communicator& ranks, int readers) {
  if (ranks.size() == 1) return own;
  return std::make_unique<SharedReplies>(std::move(own), entries, ranks, readers);
}

}  // namespace gserver
