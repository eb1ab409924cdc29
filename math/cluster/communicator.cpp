#include "math/cluster/communicator.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <set>
#include <thread>
#include <utility>

#include "math/cluster/linkable_device.h"
#include "math/cluster/transport.h"

namespace math {
namespace {

enum Channel { kExchange, kMeeting, kFirstSum };

// Up to this many values from all ranks together, a second round costs more than its bytes save.
constexpr size_t kMostValuesInOneRound = 16 << 10;

// A transport that counts, and leaves out what is empty.
struct Links {
  void send(int channel, int to, Communicator::Bytes bytes) {
    if (bytes.empty()) return;
    transport->send(channel, to, bytes);
    bytesSent += std::ssize(bytes);
  }
  void receive(int channel, int from, Communicator::Room room) const {
    if (!room.empty()) transport->receive(channel, from, room);
  }
  // Each rank begins with its neighbour, so that they do not all turn to the same one.
  template <class Work>
  void forOthers(const Work& work) const {
    const int size = transport->size();
    for (int step = 1; step < size; ++step) work((transport->rank() + step) % size);
  }

  std::unique_ptr<Transport> transport;
  int64_t bytesSent = 0;
};

// Each rank adds up one part of the values, and then hands that part to the others. With two ranks
// or few values, each adds up all of them.
class Sum {
 public:
  Sum(Links& links, int channel) : links_(links), channel_(channel) {}

  void start(std::span<float> values) {
    values_ = values;
    isAdded_ = false;
    const size_t count = partOf(rank()).size();
    received_.resize(count * (size() - 1));
    links_.forOthers([&](int other) {
      links_.receive(channel_, other, std::as_writable_bytes(termOf(other)));
      links_.send(channel_, other, std::as_bytes(partOf(other)));
    });
  }

  void addIfArrived() {
    if (!isAdded_ && links_.transport->isDone(channel_)) add();
  }
  void add() {
    if (std::exchange(isAdded_, true)) return;
    links_.transport->wait(channel_);
    addTerms();
    if (takesOneRound()) return;
    links_.forOthers([&](int other) {
      links_.receive(channel_, other, std::as_writable_bytes(partOf(other)));
      links_.send(channel_, other, std::as_bytes(partOf(rank())));
    });
  }
  void wait() { links_.transport->wait(channel_); }

 private:
  int rank() const { return links_.transport->rank(); }
  int size() const { return links_.transport->size(); }
  bool takesOneRound() const {
    return size() == 2 || values_.size() * size() <= kMostValuesInOneRound;
  }
  std::span<float> partOf(int rank) const {
    if (takesOneRound()) return values_;
    const size_t first = values_.size() * rank / size();
    return values_.subspan(first, values_.size() * (rank + 1) / size() - first);
  }
  std::span<float> termOf(int other) {
    const std::span<float> own = partOf(rank());
    if (other == rank()) return own;
    return std::span(received_).subspan((other - (other > rank())) * own.size(), own.size());
  }

  // A fixed length lets the compiler use vectors.
  template <size_t kLength>
  void addBlock(std::span<const float* const> terms, size_t first, float* total) {
    std::array<float, kLength> block;
    std::copy_n(terms[0] + first, kLength, block.begin());
    for (const float* term : terms.subspan(1)) {
      for (size_t i = 0; i < kLength; ++i) block[i] += term[first + i];
    }
    std::ranges::copy(block, total + first);
  }
  void addTerms() {
    constexpr size_t kBlock = 32;
    terms_.clear();
    for (int r = 0; r < size(); ++r) terms_.push_back(termOf(r).data());
    const std::span<float> own = partOf(rank());
    size_t i = 0;
    for (; i + kBlock <= own.size(); i += kBlock) addBlock<kBlock>(terms_, i, own.data());
    for (; i < own.size(); ++i) addBlock<1>(terms_, i, own.data());
  }

  Links& links_;
  int channel_;
  std::span<float> values_;
  std::vector<float> received_;
  std::vector<const float*> terms_;
  bool isAdded_ = false;
};

class SumsThroughHost final : public DeviceSums {
 public:
  SumsThroughHost(Communicator& ranks, Device& device) : ranks_(ranks), device_(device) {}

  void start(const View& view) override {
    const auto count = static_cast<size_t>(view.rows * view.columns);
    if (device_.traits().isHost) {
      return ranks_.startSum({static_cast<float*>(view.buffer->handle()) + view.offset, count});
    }
    if (started_ == copies_.size()) copies_.emplace_back();
    Copy& copy = copies_[started_++];
    copy.view = view;
    copy.values.resize(count);
    device_.read(view, copy.values.data());
    ranks_.startSum(copy.values);
  }

  void finish() override {
    ranks_.finishSums();
    for (const Copy& copy : std::span(copies_).first(std::exchange(started_, 0))) {
      device_.write(copy.view, copy.values.data());
    }
  }

 private:
  struct Copy {
    View view;
    std::vector<float> values;
  };

  Communicator& ranks_;
  Device& device_;
  std::vector<Copy> copies_;
  size_t started_ = 0;
};

void copyBytes(Communicator::Bytes from, Communicator::Room to) {
  if (!from.empty() && from.data() != to.data()) std::memcpy(to.data(), from.data(), from.size());
}

}  // namespace

struct Communicator::Parts {
  Links links;
  std::vector<int64_t> lengthsSent;
  std::vector<int64_t> lengthsReceived;
  std::deque<Sum> sums;
  size_t sumsStarted = 0;
  std::vector<std::byte> greetings;  // they outlive a meeting that fails
  bool hasMissedMeeting = false;
};

// Counts what a ring would send.
class Communicator::LinkedSums final : public DeviceSums {
 public:
  LinkedSums(Communicator& ranks, std::unique_ptr<DeviceSums> sums)
      : ranks_(ranks), sums_(std::move(sums)) {}

  void start(const View& view) override {
    ranks_.parts_->links.bytesSent +=
        2 * view.rows * view.columns * kElementBytes * (ranks_.size() - 1) / ranks_.size();
    sums_->start(view);
  }
  void finish() override { sums_->finish(); }

 private:
  Communicator& ranks_;
  std::unique_ptr<DeviceSums> sums_;
};

Communicator& Communicator::alone() {
  static Communicator only(nullptr);
  return only;
}

Communicator::Communicator(std::unique_ptr<Transport> transport)
    : rank_(transport ? transport->rank() : 0),
      size_(transport ? transport->size() : 1),
      parts_(std::make_unique<Parts>()) {
  parts_->links.transport = std::move(transport);
  parts_->lengthsSent.resize(size_);
  parts_->lengthsReceived.resize(size_);
  parts_->greetings.resize(size_);
}

Communicator::~Communicator() = default;

int64_t Communicator::bytesSent() const { return parts_->links.bytesSent; }

template <class BytesFor, class RoomFor>
void Communicator::transfer(const BytesFor& bytesFor, const RoomFor& roomFor) {
  if (size_ == 1) return copyBytes(bytesFor(0), roomFor(0));
  Links& links = parts_->links;
  links.forOthers([&](int other) { links.receive(kExchange, other, roomFor(other)); });
  links.forOthers([&](int other) { links.send(kExchange, other, bytesFor(other)); });
  copyBytes(bytesFor(rank_), roomFor(rank_));
  links.transport->wait(kExchange);
}

void Communicator::exchange(std::span<const Bytes> to, std::span<const Room> from) {
  transfer([&](int r) { return to[r]; }, [&](int r) { return from[r]; });
}

std::span<const int64_t> Communicator::lengthsFrom(std::span<const Bytes> to) {
  if (size_ == 1) {
    thread_local int64_t length;  // threads may share the lone rank
    length = std::ssize(to[0]);
    return {&length, 1};
  }
  const std::span sent(parts_->lengthsSent);
  const std::span received(parts_->lengthsReceived);
  for (int r = 0; r < size_; ++r) sent[r] = std::ssize(to[r]);
  transfer([&](int r) { return std::as_bytes(sent.subspan(r, 1)); },
           [&](int r) { return std::as_writable_bytes(received.subspan(r, 1)); });
  return received;
}

void Communicator::collect(Bytes mine, Room all) {
  transfer([&](int) { return mine; },
           [&](int r) { return all.subspan(r * mine.size(), mine.size()); });
}

void Communicator::broadcastBytes(Room bytes, int root) {
  transfer([&](int) { return rank_ == root ? bytes : Room(); },
           [&](int r) { return r == root ? bytes : Room(); });
}

bool Communicator::allMeetWithin(std::chrono::seconds limit) {
  if (size_ == 1) return true;
  if (parts_->hasMissedMeeting) return false;
  Links& links = parts_->links;
  const std::span greetings(parts_->greetings);
  links.forOthers([&](int other) {
    links.receive(kMeeting, other, greetings.subspan(other, 1));
    links.send(kMeeting, other, greetings.subspan(rank_, 1));
  });
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!links.transport->isDone(kMeeting)) {
    parts_->hasMissedMeeting = std::chrono::steady_clock::now() > deadline;
    if (parts_->hasMissedMeeting) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

void Communicator::startSum(std::span<float> values) {
  if (size_ == 1) return;
  auto& sums = parts_->sums;
  const size_t index = parts_->sumsStarted++;
  if (index == sums.size()) sums.emplace_back(parts_->links, kFirstSum + static_cast<int>(index));
  sums[index].start(values);
  for (size_t i = 0; i < index; ++i) sums[i].addIfArrived();
  parts_->links.transport->advanceMeanwhile();
}

void Communicator::finishSums() {
  if (size_ == 1) return;
  const size_t started = std::exchange(parts_->sumsStarted, 0);
  for (size_t i = 0; i < started; ++i) parts_->sums[i].add();
  for (size_t i = 0; i < started; ++i) parts_->sums[i].wait();
}

std::unique_ptr<DeviceSums> Communicator::sumsOn(Device& device) {
  auto* linkable = size_ > 1 ? dynamic_cast<LinkableDevice*>(&device) : nullptr;
  const std::string identity = linkable != nullptr ? linkable->identity() : "";
  const std::vector<std::vector<char>> all = allGather<char>(identity);
  // NCCL cannot link ranks that share a device.
  const std::set distinct(all.begin(), all.end());
  if (linkable == nullptr || distinct.contains({}) || distinct.size() < all.size()) {
    return std::make_unique<SumsThroughHost>(*this, device);
  }
  std::string name = rank_ == 0 ? linkable->newLinkName() : "";
  broadcast(name);
  return std::make_unique<LinkedSums>(*this, linkable->link(name, rank_, size_));
}

}  // namespace math
