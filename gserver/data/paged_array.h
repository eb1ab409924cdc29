#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <utility>

namespace gserver {

// Memory that grows by remapping its pages, so that growth neither copies nor doubles it.
class Pages {
 public:
  static constexpr size_t kSlackBytes = 64;  // always readable past what was reserved

  Pages() = default;
  Pages(Pages&& other) noexcept
      : start_(std::exchange(other.start_, nullptr)), bytes_(std::exchange(other.bytes_, 0)) {}
  Pages& operator=(Pages&& other) noexcept {
    std::swap(start_, other.start_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Pages();

  void* start() const { return start_; }
  void reserve(size_t bytes) {
    if (bytes + kSlackBytes > bytes_) grow(bytes + kSlackBytes);
  }

 private:
  void grow(size_t bytes);

  void* start_ = nullptr;
  size_t bytes_ = 0;
};

// A vector of plain numbers that may fill most of the machine's memory.
template <class T>
class PagedArray {
 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() const { return static_cast<T*>(pages_.start()); }
  T& operator[](size_t i) const { return data()[i]; }

  // New elements are zero only where the array never reached before.
  void resize(size_t size) {
    pages_.reserve(size * sizeof(T));
    size_ = size;
  }
  void append(std::span<const T> values) {
    resize(size_ + values.size());
    if (values.empty()) return;
    std::memcpy(data() + size_ - values.size(), values.data(), values.size_bytes());
  }

 private:
  Pages pages_;
  size_t size_ = 0;
};

}  // namespace gserver
