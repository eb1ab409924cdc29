#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gserver/features/files/values.h"

namespace gserver {

// What the config says of some files.
struct FileRules {
  enum class Type : int32_t { kDelimited, kCriteo, kLibsvm, kLibffm, kParquet };

  Type type = Type::kDelimited;
  std::string separator;
  std::vector<std::string> columns;
  bool quoting = true;
  NumberStyle numbers;
  std::string landmark;        // a column that the header has, which tells it from a title
  std::string optionalColumn;  // files with no header may lack this one
  bool keepsEmptyRows = false;

  bool hasEntries() const { return type == Type::kLibsvm || type == Type::kLibffm; }
};

// How one file is laid out.
struct Dialect {
  std::string separator;  // " " stands for any run of blanks
  bool quoting = false;
  std::vector<std::string> columns;
  char decimalMark = 0;  // if the first rows leave no doubt
  size_t headBytes = 0;  // before the first row
  int64_t headLines = 0;
};

// A fault of the line that is `line` after a chunk's first.
struct LineFault {
  int64_t line = 0;
  std::string message;
};

// `start` is whole lines from the file's start. Throws a LineFault.
Dialect findDialect(std::string_view start, const FileRules& rules);

// One row of cells, which quotes may spread over several lines.
struct Record {
  struct Piece {
    size_t start;
    size_t length;
    bool hasDoubledQuotes;
  };

  // Reads the record at `start` of a text that ends with a line end. Returns false if a quotation
  // mark is not properly closed.
  bool split(std::string_view text, size_t start, const Dialect& dialect);
  // The number of cells up to the last that is not empty.
  size_t filled() const;

  std::vector<Piece> cells;
  size_t end = 0;
  int64_t lines = 0;
};

// Returns the new length.
size_t undoubleQuotes(char* text, size_t length);

// The length of the whole records that `text` begins with.
size_t lengthOfWholeRecords(std::string_view text, const Dialect& dialect);

}  // namespace gserver
