#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "gserver/bytes.h"

namespace gserver {

// Saves or restores the host's share of a training pass, so that one function describes both.
// It takes what has a `transfer(StateArchive&)`, structures without pointers or padding, and
// vectors of either. Checkpoints keep these bytes, so what a `transfer` lists must stay readable.
class StateArchive {
 public:
  StateArchive() = default;
  explicit StateArchive(std::string saved) : bytes_(std::move(saved)), reader_(bytes_) {}
  StateArchive(const StateArchive&) = delete;
  StateArchive& operator=(const StateArchive&) = delete;

  bool restores() const { return reader_.has_value(); }
  std::string takeBytes() { return std::move(bytes_); }

  template <class... T>
  void operator()(T&&... values) {
    (transfer(values), ...);
  }

  static void require(bool isSound) {
    if (!isSound) throw math::Error("it does not suit this network");
  }

 private:
  template <class T>
  void transfer(T& value) {
    if constexpr (requires { value.transfer(*this); }) {
      value.transfer(*this);
    } else if constexpr (!std::is_empty_v<T>) {
      transfer(std::span<T>(&value, 1));
    }
  }

  void transfer(bool& flag) {
    int32_t number = flag ? 1 : 0;
    transfer(number);
    flag = number != 0;
  }

  // Its length is fixed.
  template <class T>
  void transfer(std::span<T> values) {
    const std::span<const T> saved = exchange<T>(values);
    require(saved.size() == values.size());
    if (restores()) std::ranges::copy(saved, values.begin());
  }

  template <class T>
  void transfer(std::vector<T>& values) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      const std::span<const T> saved = exchange<T>(values);
      if (restores()) values.assign(saved.begin(), saved.end());
    } else if (reader_) {
      reader_->each(values, [this](T& value) { transfer(value); });
    } else {
      ByteWriter(bytes_).each(values, [this](T& value) { transfer(value); });
    }
  }

  // Writes the values and returns them, or returns those that were written in their place.
  template <class T>
  std::span<const T> exchange(std::span<const T> values) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (!reader_) {
      ByteWriter(bytes_).array(std::span<const std::byte>(std::as_bytes(values)));
      return values;
    }
    const std::span<const std::byte> saved = reader_->array<std::byte>();
    return {reinterpret_cast<const T*>(saved.data()), saved.size() / sizeof(T)};
  }

  std::string bytes_;
  std::optional<ByteReader> reader_;
};

}  // namespace gserver
