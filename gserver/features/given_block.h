#pragma once

#include <string>
#include <vector>

#include "gserver/features/files/chunk_parser.h"
#include "gserver/features/given_column.h"
#include "gserver/features/sample_maker.h"

namespace gserver {

// The name under which a request gives the entries of LIBSVM or libffm rows.
inline constexpr const char* kEntriesColumn = "entries";

// Finds the columns by name, as in a file.
ParsedFile describeRequest(std::span<const GivenColumn> columns);

// The text that each row of a column of ids would have in a file.
std::vector<std::string> keysIn(const GivenColumn& ids);

// Makes the block that given columns would parse to if they were saved as a file, so that they have
// one meaning with files. It keeps its memory from block to block.
class GivenBlock {
 public:
  // Both must outlive it.
  GivenBlock(const FittedFeatures& fitted, const SampleMaker& maker)
      : fitted_(fitted), maker_(maker) {}

  // The columns have been checked. `block` is valid until the next call.
  void load(std::span<const GivenColumn> columns, size_t first, size_t count, SelectedBlock& block);

  // How a column's values are written.
  struct Spelling {
    std::string separator = "|";  // within a list
    char decimalMark = '.';
    bool isOfIds = false;
  };

 private:
  void learnNames(std::span<const GivenColumn> columns);
  void addColumn(const GivenColumn& column, const Spelling& spelling, size_t first, size_t count);
  Block parseEntries(const GivenColumn& column, size_t first, size_t count);

  const FittedFeatures& fitted_;
  const SampleMaker& maker_;

  std::vector<std::string> names_;  // of the latest request; these three follow from them
  ParsedFile file_;
  std::vector<std::pair<size_t, Spelling>> used_;  // by the file's column: its place in the request
  std::optional<size_t> entries_;

  BlockPlace place_;
  BlockWriter writer_;
  ChunkParser parser_;
  std::vector<uint32_t> lines_;
  CellList cells_;
  std::string text_;
};

}  // namespace gserver
