#include "gserver/features/files/text_source.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "gserver/data/python_process.h"
#include "math/error.h"

namespace gserver {
namespace {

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

}  // namespace

std::unique_ptr<TextSource> openText(const std::string& path) {
  return std::make_unique<FileText>(path);
}

std::unique_ptr<TextSource> openParquet(const std::string& path, const std::string& pythonBin) {
  return std::make_unique<ParquetText>(path, pythonBin);
}

void refuseWhatIsNotText(std::string_view start, const std::string& path) {
  static constexpr std::pair<std::string_view, std::string_view> kSignatures[] = {
      {"\xFF\xFE", "UTF-16 text; save it as UTF-8"},
      {"\xFE\xFF", "UTF-16 text; save it as UTF-8"},
      {"PAR1\x15", "Parquet; give format=parquet"},
      {"PK\x03\x04", "a zip archive or a workbook; unpack it, or save it as CSV"},
      {"\x28\xB5\x2F\xFD", "compressed by zstd; only gzip is read"},
      {"\xFD"
       "7zXZ",
       "compressed by xz; only gzip is read"},
      {"BZh91AY", "compressed by bzip2; only gzip is read"}};
  for (const auto& [signature, what] : kSignatures) {
    if (start.starts_with(signature)) throw math::Error("{} is {}", path, what);
  }
}

}  // namespace gserver
