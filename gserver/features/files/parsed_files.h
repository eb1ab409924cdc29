#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "gserver/features/files/block.h"
#include "gserver/features/files/block_store.h"
#include "gserver/features/files/dialect.h"
#include "gserver/features/files/read_options.h"
#include "math/error.h"

namespace math {
class Communicator;
}

namespace gserver {

struct ParsedFile {
  std::string path;
  std::string separator;
  char decimalMark = 0;  // as the first rows show it
  std::vector<std::string> columns;
  NumberStyle numbers;
  bool isInMemory = false;  // a program gave it, so it has rows from 0 and not lines

  // Call it when the members above are set.
  void index();
  // By its exact name, or else in any letter case. Throws an Error if that leaves several.
  std::optional<size_t> find(const std::string& column) const;
  // Throws an Error that lists the columns if there is none.
  size_t require(const std::string& column) const;

 private:
  std::unordered_multimap<std::string, size_t> byLowercaseName_;
};

struct BlockPlace {
  int64_t file = 0;
  int64_t firstLine = 0;  // of its chunk
  int64_t firstRow = 0;   // among all the files' rows
  int64_t rows = 0;
  int64_t textBytes = 0;
  StoredBytes stored;
};

// A block in memory. It may be loaded again and again, and must not be moved while in use.
struct LoadedBlock : Block {
  const ParsedFile* file = nullptr;
  const BlockPlace* place = nullptr;
  std::string buffer;

  const BlockColumn& column(const std::string& name) const { return columns[file->require(name)]; }
  // Blames the first row that has this distinct text of the column.
  math::Error fault(const std::string& column, size_t code, std::string_view complaint) const;
};

// The rows of a list of files, in blocks that can be loaded in any order. Text is parsed only once.
class ParsedFiles {
 public:
  ParsedFiles(const std::vector<std::string>& patterns, const FileRules& rules,
              const ReadOptions& options, BlockStore::Limits limits);
  // Rows that are at hand, with one list of cells for each of the file's columns.
  ParsedFiles(ParsedFile file, const std::vector<Cells>& columns);

  // For the ranks that do not read the files: `shareAmong` fills it in.
  ParsedFiles() = default;

  // Gives every rank what rank 0 has parsed: through its cache file if they can see that.
  void shareAmong(math::Communicator& ranks, BlockStore::Limits limits);

  const std::vector<ParsedFile>& files() const { return files_; }
  const std::vector<BlockPlace>& blocks() const { return blocks_; }
  int64_t rows() const {
    return blocks_.empty() ? 0 : blocks_.back().firstRow + blocks_.back().rows;
  }
  // For the log: that they came from the cache, how fast much text was parsed, or nothing.
  const std::string& remark() const { return remark_; }
  // The first file's path, and how many follow.
  std::string title() const;

  // Throws an Error unless every file with rows has the column.
  void require(const std::string& column) const;
  // Several threads may call it at once.
  void load(size_t block, LoadedBlock& loaded) const;

 private:
  bool readCache(const std::string& key, math::ThreadPool& pool);
  template <class Archive>
  void transferIndex(Archive& archive);

  std::vector<ParsedFile> files_;
  std::vector<BlockPlace> blocks_;
  std::unique_ptr<BlockStore> store_;
  std::string cacheName_;
  std::string remark_;
};

// Parses the files on all threads, fills in their layout, and returns their blocks in order.
std::vector<BlockPlace> parseFiles(std::vector<ParsedFile>& files, const FileRules& rules,
                                   const ReadOptions& options, BlockStore& store);

}  // namespace gserver
