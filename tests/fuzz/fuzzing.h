#pragma once

#include <glog/logging.h>

#include <cstdint>
#include <fstream>
#include <string_view>
#include <system_error>
#include <utility>

#include "math/error.h"

namespace tests {

// A refusal is a right answer. Any other exception is what users would see as an internal error,
// and ends the fuzzer.
template <class Work>
void doOrRefuse(const Work& work) {
  FLAGS_minloglevel = google::GLOG_FATAL;
  try {
    work();
  } catch (const math::Error&) {        // NOLINT(bugprone-empty-catch)
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
  }
}

// An input is a line that says how to read a file, and then the file.
inline std::pair<std::string, std::string> lineAndFile(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const size_t end = input.find('\n');
  if (end == std::string_view::npos) return {};
  return {std::string(input.substr(0, end)), std::string(input.substr(end + 1))};
}

inline void writeFile(const std::string& path, const std::string& contents) {
  std::ofstream(path, std::ios::binary) << contents;
}

}  // namespace tests
