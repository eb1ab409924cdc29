#include "gserver/features/files/text_source.h"

#include <glob.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "gserver/data/python_process.h"
#include "gserver/features/files/cell.h"
#include "math/error.h"

namespace gserver {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostListBytes = 64 << 20;

class FileText final : public TextSource {
 public:
  explicit FileText(const std::string& path) : path_(path), file_(gzopen(path.c_str(), "rbe")) {
    if (!file_) throw math::Error("cannot read {}: {}", path, std::strerror(errno));
    gzbuffer(file_.get(), 64 << 10);
  }

  size_t read(std::span<char> bytes) override {
    const size_t count = gzfread(bytes.data(), 1, bytes.size(), file_.get());
    int problem = Z_OK;
    gzerror(file_.get(), &problem);
    if (problem == Z_OK) return count;
    throw math::Error("cannot read {}: {}", path_,
                      problem == Z_ERRNO       ? std::strerror(errno)
                      : problem == Z_BUF_ERROR ? "its gzip data is cut short"
                                               : "its gzip data is damaged");
  }

 private:
  struct Close {
    void operator()(gzFile file) const { gzclose(file); }
  };
  std::string path_;
  std::unique_ptr<gzFile_s, Close> file_;
};

// python/paddle/provider/parquet.py is the other end.
class ParquetText final : public TextSource {
 public:
  ParquetText(const std::string& path, const std::string& pythonBin)
      : path_(path), child_(pythonBin, "paddle.provider.parquet", {path}) {}

  size_t read(std::span<char> bytes) override {
    size_t filled = 0;
    while (filled < bytes.size() && (left_ > 0 || beginPiece())) {
      const size_t count = std::min<size_t>(left_, bytes.size() - filled);
      receive(bytes.subspan(filled, count));
      filled += count;
      left_ -= static_cast<int64_t>(count);
    }
    return filled;
  }

 private:
  bool beginPiece() {
    if (hasEnded_) return false;
    receive(std::span(&left_, 1));
    if (left_ < 0) throw math::Error("cannot read {}: {}", path_, child_.receiveToEnd());
    hasEnded_ = left_ == 0;
    return !hasEnded_;
  }

  void receive(auto items) {
    if (child_.receive(std::as_writable_bytes(items))) return;
    throw math::Error("cannot read {}: its Python process {}", path_, child_.stop().describe());
  }

  std::string path_;
  PythonProcess child_;
  int64_t left_ = 0;
  bool hasEnded_ = false;
};

// Spark and others leave marks such as _SUCCESS and .crc files among their parts.
void addFolder(const fs::path& folder, std::vector<std::string>& files) {
  const size_t before = files.size();
  std::error_code problem;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, problem)) {
    const char initial = entry.path().filename().string().front();
    if (initial == '.' || initial == '_') continue;
    if (entry.is_directory(problem)) {
      throw math::Error("{} holds the folder {}; name the files by a glob, such as {}",
                        folder.string(), entry.path().filename().string(),
                        (folder / "*/*").string());
    }
    files.push_back(entry.path());
  }
  if (files.size() == before) throw math::Error("the folder {} has no data files", folder.string());
  std::sort(files.begin() + static_cast<ptrdiff_t>(before), files.end());
}

bool addMatches(const std::string& pattern, std::vector<std::string>& files) {
  std::vector<std::string> matches{pattern};
  std::error_code problem;
  if (!fs::exists(pattern, problem)) {
    glob_t found{};
    glob(pattern.c_str(), GLOB_NOSORT | GLOB_TILDE, nullptr, &found);
    matches.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    std::ranges::sort(matches);
  }
  for (const std::string& match : matches) {
    fs::is_directory(match, problem) ? addFolder(match, files) : files.push_back(match);
  }
  return !matches.empty();
}

void addListed(const std::string& list, std::vector<std::string>& files) {
  const std::unique_ptr<TextSource> source = openText(list);
  std::string text;
  std::string piece(64 << 10, '\0');
  while (const size_t count = source->read(piece)) {
    text.append(piece, 0, count);
    if (text.size() > kMostListBytes) throw math::Error("{} is too long for a file list", list);
  }
  const size_t before = files.size();
  for (size_t start = text.starts_with("\xEF\xBB\xBF") ? 3 : 0, end = 0; start < text.size();
       start = end + 1) {
    end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string entry(trimmed(std::string_view(text).substr(start, end - start)));
    if (!entry.empty() && !addMatches(entry, files) &&
        !addMatches(fs::path(list).parent_path() / entry, files)) {
      throw math::Error("{} names {}, but there is no such file", list, shown(entry));
    }
  }
  if (files.size() == before) throw math::Error("{} names no files", list);
}

}  // namespace

std::unique_ptr<TextSource> openText(const std::string& path) {
  return std::make_unique<FileText>(path);
}

std::unique_ptr<TextSource> openParquet(const std::string& path, const std::string& pythonBin) {
  return std::make_unique<ParquetText>(path, pythonBin);
}

std::vector<std::string> expandFileNames(const std::vector<std::string>& patterns) {
  std::vector<std::string> files;
  for (const std::string& pattern : patterns) {
    if (equalIgnoringCase(fs::path(pattern).extension().string(), ".list")) {
      addListed(pattern, files);
    } else if (!addMatches(pattern, files)) {
      throw math::Error("cannot read {}: there is no such file", pattern);
    }
  }
  return files;
}

}  // namespace gserver
