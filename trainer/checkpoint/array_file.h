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
  void write(const gserver::StoredArray& array);
  // Both return false if the file ends too soon.
  bool read(ParameterHeader& header);
  bool read(const gserver::StoredArray& array);

  // Whether every element so far, taken as a float, was finite.
  bool allFinite() const { return allFinite_; }
  // XXH3 (64 bits) of the bytes so far, in hexadecimal.
  std::string checksum() const;
  File& file() { return file_; }

 private:
  void note(std::span<const float> piece);

  File file_;
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash_;
  bool allFinite_ = true;
};

void fillWithZeros(const gserver::StoredArray& array);

}  // namespace trainer
