#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace gserver {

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

// The files that paths, folders, globs and ".list" files name. Each must name at least one.
std::vector<std::string> expandFileNames(const std::vector<std::string>& patterns);

}  // namespace gserver
