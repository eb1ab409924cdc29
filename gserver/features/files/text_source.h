#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace gserver {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// A file's bytes, read once from start to end.
class TextSource {
 public:
  virtual ~TextSource() = default;

  // Fills `bytes` unless the text ends first, and returns how many it gave.
  virtual size_t read(std::span<char> bytes) = 0;
};

// Expands gzip, whatever the file's name.
std::unique_ptr<TextSource> openText(const std::string& path);
// As CSV with a header, from pyarrow in a child process.
std::unique_ptr<TextSource> openParquet(const std::string& path, const std::string& pythonBin);

// Throws an Error that says what the file is, if its start shows another kind.
void refuseWhatIsNotText(std::string_view start, const std::string& path);

}  // namespace gserver
