#pragma once

#include <xxhash.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "gserver/parameters/stored_array.h"
#include "trainer/file.h"

namespace trainer {

// The start of a parameter file.
struct ParameterHeader {
  int32_t layout = 0;
  uint32_t valueBytes = sizeof(float);
  uint64_t values = 0;
};

// Moves arrays between a device and a file, a piece at a time, and sums the bytes that pass.
class ArrayFile {
 public:
  explicit ArrayFile(File file);

  void write(const ParameterHeader& header);
  void write(std::span<const float> values);
  void write(std::span<const int32_t> indices) { writeBytes(std::as_bytes(indices)); }
  // Of a sharded one, the other ranks must serve their pieces.
  void write(const gserver::StoredArray& array);
  // These return false if the file ends too soon.
  bool read(ParameterHeader& header);
  bool read(std::span<int32_t> indices) { return readBytes(std::as_writable_bytes(indices)); }
  bool read(int64_t count, const gserver::PieceVisitor& sink);
  bool read(const gserver::StoredArray& array);
  // Only sums it.
  void skipRest();

  // Whether every element so far, taken as a float, was finite.
  bool allFinite() const { return allFinite_; }
  // XXH3 (64 bits) of the bytes so far, in hexadecimal.
  std::string checksum() const;
  File& file() { return file_; }

 private:
  void writeBytes(std::span<const std::byte> bytes);
  bool readBytes(std::span<std::byte> bytes);
  void checkFinite(std::span<const float> values);

  File file_;
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash_;
  bool allFinite_ = true;
  size_t unsyncedBytes_ = 0;
};

// As ArrayFile::checksum gives it.
std::string checksumOf(std::string_view bytes);
std::string checksumOfFile(const Path& path);

void fillWithZeros(const gserver::StoredArray& array);

}  // namespace trainer
