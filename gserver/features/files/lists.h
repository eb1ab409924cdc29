#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Files that list things. Like tables they may be gzipped, and have any line ends.
namespace gserver {

// The lines that are not blank, trimmed.
std::vector<std::string> readLines(const std::string& path);

// One id a line, or else the distinct ones of a table that has this column. No line after an id
// that `isKnown` is taken for a header.
std::vector<std::string> readIds(const std::string& path, const std::string& column,
                                 const std::function<bool(std::string_view)>& isKnown);

// The files that paths, folders, globs and ".list" files name. Each must name at least one.
std::vector<std::string> expandFileNames(const std::vector<std::string>& patterns);

}  // namespace gserver
