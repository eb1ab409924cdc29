#include "gserver/features/files/parsed_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>

#include "gserver/bytes.h"
#include "gserver/features/files/lists.h"
#include "math/thread_pool.h"

namespace gserver {
namespace {

using namespace std::chrono_literals;

// Raise it whenever the same text would give other blocks.
constexpr int32_t kCacheVersion = 3;
constexpr int64_t kLeastCachedBytes = 256 << 10;  // less is parsed as fast as it is found
constexpr size_t kMostColumnsListed = 30;

// What identifies the parsed form of some files.
struct CacheKey {
  std::string sources;   // which files, read how
  std::string versions;  // their sizes and times
  bool isCacheable = true;
  bool isSettled = true;  // any further edit would change a time

  CacheKey(const std::vector<ParsedFile>& files, FileRules rules) {
    ByteWriter source(sources);
    source(kCacheVersion, rules.type, rules.separator, rules.quoting, rules.landmark,
           rules.optionalColumn, rules.keepsEmptyRows);
    source.each(rules.columns, [&](const std::string& column) { source(column); });
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    int64_t bytes = 0;
    for (const ParsedFile& file : files) {
      struct stat status {};
      isCacheable &= stat(file.path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
      std::error_code failure;
      source(std::filesystem::canonical(file.path, failure).string());
      const timespec changed = status.st_ctim;
      ByteWriter{versions}(status.st_ino, status.st_size, status.st_mtim, changed);
      const auto tick = changed.tv_nsec == 0 ? 2s : 20ms;
      isSettled &= changed.tv_sec * 1s + changed.tv_nsec * 1ns + tick < now;
      bytes += status.st_size;
    }
    isCacheable &= bytes >= kLeastCachedBytes;
  }
};

std::string describeRate(const std::vector<BlockPlace>& blocks,
                         std::chrono::duration<double> time) {
  constexpr double kLeastTimedMegabytes = 20;
  double megabytes = 0;
  for (const BlockPlace& block : blocks) megabytes += static_cast<double>(block.textBytes) / 1e6;
  if (megabytes < kLeastTimedMegabytes) return "";
  return fmt::format(" (parsed at {:.0f} MB/s)", megabytes / time.count());
}

}  // namespace

void ParsedFile::index() {
  // On entry, `favoursComma` says that kindred files have decimal commas.
  const bool followsOthers = decimalMark == 0 && separator == ";" && numbers.favoursComma;
  if (numbers.decimalMark == 0 && (decimalMark == ',' || followsOthers)) numbers.decimalMark = ',';
  numbers.favoursComma = separator == ";";
  byLowercaseName_.clear();
  for (size_t i = 0; i < columns.size(); ++i) byLowercaseName_.emplace(lowercased(columns[i]), i);
}

std::optional<size_t> ParsedFile::find(const std::string& column) const {
  const auto [first, last] = byLowercaseName_.equal_range(lowercased(column));
  if (first == last) return std::nullopt;
  if (std::next(first) == last) return first->second;
  const auto isExact = [&](const auto& entry) { return columns[entry.second] == column; };
  if (std::count_if(first, last, isExact) == 1) return std::find_if(first, last, isExact)->second;
  throw math::Error("{} has several columns named {}{}", path, shown(column),
                    isInMemory ? "" : "; if it has no header, give `columns`");
}

size_t ParsedFile::require(const std::string& column) const {
  if (const std::optional<size_t> found = find(column)) return *found;
  if (isInMemory)
    throw math::Error("{} has no column {}, which the model reads", path, shown(column));
  std::string names;
  for (size_t i = 0; i < std::min(columns.size(), kMostColumnsListed); ++i) {
    names += (i == 0 ? "" : ", ") + shown(columns[i]);
  }
  throw math::Error(
      "{} has no column {}; it has {}{}. If those are not its columns, give `format`, `separator` "
      "or, for a file with no header, `columns`",
      path, shown(column), names, columns.size() > kMostColumnsListed ? " and more" : "");
}

math::Error LoadedBlock::fault(const std::string& column, size_t code,
                               std::string_view complaint) const {
  const BlockColumn& cells = this->column(column);
  const size_t row = std::ranges::find(cells.codes, code) - cells.codes.begin();
  return math::Error("{}, {} {}, column {}: {} {}", file->path, file->isInMemory ? "row" : "line",
                     place->firstLine + lines[row], shown(column), shown(cells.distinct[code]),
                     complaint);
}

template <class Archive>
void ParsedFiles::transferIndex(Archive& archive) {
  for (ParsedFile& file : files_) {
    archive(file.separator, file.decimalMark);
    archive.each(file.columns, [&](std::string& column) { archive(column); });
  }
  archive.each(blocks_, [&](BlockPlace& block) {
    archive(block.file, block.firstLine, block.firstRow, block.rows, block.textBytes,
            block.stored.offset, block.stored.size, block.stored.checksum);
  });
}
template void ParsedFiles::transferIndex(ByteReader&);
template void ParsedFiles::transferIndex(ByteWriter&);

ParsedFiles::ParsedFiles(const std::vector<std::string>& patterns, const FileRules& rules,
                         const ReadOptions& options, BlockStore::Limits limits) {
  for (const std::string& path : expandFileNames(patterns)) {
    ParsedFile& file = files_.emplace_back();
    file.path = path;
    file.numbers = rules.numbers;
  }
  const CacheKey key(files_, rules);
  const bool usesCache = key.isCacheable && limits.cacheBytes > 0;
  if (usesCache) cacheName_ = fmt::format("{:016x}", hashOfText(key.sources));
  store_ = std::make_unique<BlockStore>(cacheName_, limits);
  if (readCache(key.sources + key.versions, options.pool)) {
    remark_ = " (from the cache)";
  } else {
    const auto start = std::chrono::steady_clock::now();
    store_->beginWriting();
    blocks_ = parseFiles(files_, rules, options, *store_);
    remark_ = describeRate(blocks_, std::chrono::steady_clock::now() - start);
    if (usesCache && key.isSettled && CacheKey(files_, rules).versions == key.versions) {
      std::string index;
      ByteWriter write(index);
      write(key.sources + key.versions);
      transferIndex(write);
      store_->publish(index);
    }
  }
  const bool hasCommas = std::ranges::count(files_, ',', &ParsedFile::decimalMark) > 0;
  for (ParsedFile& file : files_) {
    file.numbers.favoursComma |= hasCommas;
    file.index();
  }
}

ParsedFiles::ParsedFiles(ParsedFile file, const std::vector<Cells>& columns)
    : files_{std::move(file)}, store_(std::make_unique<BlockStore>("", BlockStore::Limits{})) {
  files_[0].index();
  BlockWriter writer;
  std::vector<uint32_t> lines;
  const size_t total = columns.empty() ? 0 : columns[0].size();
  for (size_t first = 0; first < total; first += kMostBlockRows) {
    lines.resize(std::min(kMostBlockRows, total - first));
    std::iota(lines.begin(), lines.end(), 0);
    writer.begin(lines, columns.size());
    for (const auto& [cells, text] : columns) {
      writer.addColumn({cells.subspan(first, lines.size()), text});
    }
    const std::string_view bytes = writer.finish();
    const int64_t row = rows();
    blocks_.push_back({0, row + 1, row, std::ssize(lines), std::ssize(bytes),
                       StoredBytes{.held = std::string(bytes)}});
  }
}

bool ParsedFiles::readCache(const std::string& key, math::ThreadPool& pool) {
  const std::optional<std::string> index = store_->openPublished();
  if (!index) return false;
  ByteReader read(*index);
  std::string storedKey;
  read(storedKey);
  if (storedKey != key) return false;
  transferIndex(read);
  std::atomic<size_t> next = 0;
  std::atomic<bool> isIntact = true;
  pool.run([&](int /*share*/) {
    std::string buffer;
    for (size_t i = next++; i < blocks_.size() && isIntact; i = next++) {
      if (!store_->isIntact(blocks_[i].stored, buffer)) isIntact = false;
    }
  });
  return isIntact;
}

std::string ParsedFiles::title() const {
  if (files_.size() == 1) return files_[0].path;
  return fmt::format("{} and {} more", files_.at(0).path, files_.size() - 1);
}

void ParsedFiles::require(const std::string& column) const {
  int64_t checked = -1;
  for (const BlockPlace& block : blocks_) {
    if (std::exchange(checked, block.file) != block.file) files_[block.file].require(column);
  }
}

void ParsedFiles::load(size_t block, LoadedBlock& loaded) const {
  loaded.place = &blocks_[block];
  loaded.file = &files_[loaded.place->file];
  loaded.view(store_->get(loaded.place->stored, loaded.buffer));
}

}  // namespace gserver
