#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "math/device.h"

namespace math {

class Transport;  // math/cluster/transport.h

// Sums views of one device over all ranks.
class DeviceSums {
 public:
  virtual ~DeviceSums() = default;
  // Starts to replace a contiguous view by its sum, as the work enqueued so far leaves it. Work
  // that is enqueued before `finish` may run meanwhile, and must not touch the view.
  virtual void start(const View& view) = 0;
  // Work that is enqueued from now on sees all the sums.
  virtual void finish() = 0;
};

// One rank's link to the others of a job. Every call but `rank`, `size` and `bytesSent` is
// collective: all ranks make the same calls in the same order, each from one thread at a time.
// Sums are taken in rank order, so every rank and every run gets the same bytes.
//
// A rank whose code throws simply leaves: whatever started the ranks then ends the others.
class Communicator {
 public:
  using Bytes = std::span<const std::byte>;
  using Room = std::span<std::byte>;

  // The only rank of a job. Nothing waits, and any number of threads may share it.
  static Communicator& alone();

  explicit Communicator(std::unique_ptr<Transport> transport);
  ~Communicator();

  int rank() const { return rank_; }
  int size() const { return size_; }
  // To other ranks, so far, including the sums of devices.
  int64_t bytesSent() const;

  // Sends to[r] to rank r and fills from[r] with what rank r sent, which must have that length.
  // Both have an entry for each rank, this one included. Empty entries cost nothing.
  void exchange(std::span<const Bytes> to, std::span<const Room> from);
  // The lengths of what the other ranks are about to send, for a receiver that cannot know them.
  // Valid until the next call.
  std::span<const int64_t> lengthsFrom(std::span<const Bytes> to);

  // Starts to replace the values by their sums. Until `finishSums` they must be left alone, but
  // further sums may start and other calls be made.
  void startSum(std::span<float> values);
  void finishSums();
  // By NCCL, in an order of its own, where the devices have it, and otherwise through host memory.
  // Both this communicator and the device must outlive the result.
  std::unique_ptr<DeviceSums> sumsOn(Device& device);

  // The rest is built on `exchange`, for any T that can be copied as bytes.

  // from[r] becomes rank r's to[rank()]. It allocates only to grow.
  template <class T>
  void allToAll(const std::vector<std::vector<T>>& to, std::vector<std::vector<T>>& from) {
    exchangeVarying([&](int r) { return std::span(to[r]); }, from);
  }

  // Each rank's values, in rank order. Their number may differ.
  template <class T>
  std::vector<std::vector<T>> allGather(std::span<const T> mine) {
    std::vector<std::vector<T>> all;
    exchangeVarying([&](int) { return mine; }, all);
    return all;
  }
  // The same on `root`. The other ranks get empty vectors.
  template <class T>
  std::vector<std::vector<T>> gather(std::span<const T> mine, int root = 0) {
    std::vector<std::vector<T>> all;
    exchangeVarying([&](int r) { return r == root ? mine : std::span<const T>(); }, all);
    return all;
  }
  // One value of each rank.
  template <class T>
  std::vector<T> fromEach(const T& mine) {
    std::vector<T> all(size_);
    collect(std::as_bytes(std::span(&mine, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }

  // For a few numbers of any type.
  template <class T>
  void sum(std::span<T> values) {
    if (size_ == 1) return;
    std::vector<T> all(values.size() * size_);
    collect(std::as_bytes(values), std::as_writable_bytes(std::span(all)));
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = all[i];
      for (int r = 1; r < size_; ++r) values[i] += all[r * values.size() + i];
    }
  }

  // The length must be the same everywhere.
  void broadcastBytes(Room bytes, int root = 0);
  // For a std::string or std::vector, which takes the root's length.
  template <class Container>
  void broadcast(Container& values, int root = 0) {
    size_t length = values.size();
    broadcastBytes(std::as_writable_bytes(std::span(&length, 1)), root);
    values.resize(length);
    broadcastBytes(std::as_writable_bytes(std::span(values)), root);
  }

  void barrier() { fromEach(char{}); }
  // For a rank that has caught an exception: whether all the others have too, so that they can go
  // on together. If not, it must make no further call.
  bool allMeetWithin(std::chrono::seconds limit);

 private:
  struct Parts;
  class LinkedSums;

  template <class BytesFor, class RoomFor>
  void transfer(const BytesFor& bytesFor, const RoomFor& roomFor);
  // `all` gets each rank's bytes, which have one length.
  void collect(Bytes mine, Room all);

  template <class T, class ValuesFor>
  void exchangeVarying(const ValuesFor& valuesFor, std::vector<std::vector<T>>& from) {
    thread_local std::vector<Bytes> sent;
    thread_local std::vector<Room> received;
    sent.resize(size_);
    received.resize(size_);
    from.resize(size_);
    for (int r = 0; r < size_; ++r) sent[r] = std::as_bytes(valuesFor(r));
    const std::span<const int64_t> lengths = lengthsFrom(sent);
    for (int r = 0; r < size_; ++r) {
      from[r].resize(lengths[r] / sizeof(T));
      received[r] = std::as_writable_bytes(std::span(from[r]));
    }
    exchange(sent, received);
  }

  int rank_;
  int size_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace math
