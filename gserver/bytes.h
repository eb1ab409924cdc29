#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "math/error.h"

// Plain values and arrays as bytes, each padded to eight. The two classes have the same calls, so
// one function template can describe a structure for both.
namespace gserver {

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::has_unique_object_representations_v<T>;

inline constexpr size_t paddedSize(size_t bytes) { return (bytes + 7) / 8 * 8; }

class ByteWriter {
 public:
  explicit ByteWriter(std::string& bytes) : bytes_(bytes) {}

  template <class... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }

  template <Plain T>
  void array(std::span<const T> values) {
    put(uint64_t{values.size()});
    append(values.data(), values.size_bytes());
  }

  template <class T, class Transfer>
  void each(std::vector<T>& items, const Transfer& transfer) {
    put(uint64_t{items.size()});
    for (T& item : items) transfer(item);
  }

 private:
  template <Plain T>
  void put(const T& value) {
    append(&value, sizeof(T));
  }
  template <Plain T>
  void put(const std::vector<T>& values) {
    array<T>(values);
  }
  void put(const std::string& text) { array<char>(text); }

  void append(const void* data, size_t size) {
    if (size > 0) bytes_.append(static_cast<const char*>(data), size);
    bytes_.append(paddedSize(size) - size, '\0');
  }

  std::string& bytes_;
};

// Throws an Error rather than read past the end. The bytes must be aligned to eight.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : bytes_(bytes) {}

  template <class... T>
  void operator()(T&... values) {
    (get(values), ...);
  }

  template <Plain T>
  std::span<const T> array() {
    const size_t size = count(sizeof(T));
    return {reinterpret_cast<const T*>(take(size * sizeof(T))), size};
  }

  template <class T, class Transfer>
  void each(std::vector<T>& items, const Transfer& transfer) {
    items.clear();
    for (size_t left = count(sizeof(uint64_t)); left > 0; --left) transfer(items.emplace_back());
  }

 private:
  template <Plain T>
  void get(T& value) {
    std::memcpy(&value, take(sizeof(T)), sizeof(T));
  }
  void get(bool& value) { value = *take(1) != 0; }
  template <Plain T>
  void get(std::vector<T>& values) {
    const std::span<const T> stored = array<T>();
    values.assign(stored.begin(), stored.end());
  }
  void get(std::string& text) {
    const std::span<const char> stored = array<char>();
    text.assign(stored.begin(), stored.end());
  }

  size_t count(size_t leastItemBytes) {
    uint64_t items = 0;
    get(items);
    require(items <= bytes_.size() / leastItemBytes);
    return items;
  }
  const char* take(size_t size) {
    require(paddedSize(size) <= bytes_.size());
    return std::exchange(bytes_, bytes_.substr(paddedSize(size))).data();
  }
  static void require(bool fits) {
    if (!fits) throw math::Error("it ends too soon");
  }

  std::string_view bytes_;
};

}  // namespace gserver
