#include "gserver/evaluators/result_file.h"

#include <glog/logging.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <mutex>

#include "math/error.h"

namespace gserver {
namespace {

namespace fs = std::filesystem;

std::mutex mutex;  // for all files, since ranks may be threads

std::weak_ptr<ResultFile>& known(const std::string& path) {
  static std::map<fs::path, std::weak_ptr<ResultFile>> files;
  std::error_code ignored;
  return files[fs::absolute(path, ignored).lexically_normal()];
}

[[noreturn]] void refuse(const std::string& path, int error) {
  throw math::Error("cannot write result_file \"{}\": {}", path, std::strerror(error));
}

}  // namespace

ResultFile::ResultFile(const std::string& path) : stream_(path, std::ios::binary | std::ios::app) {
  if (!stream_) refuse(path, errno);
  std::error_code ignored;
  path_ = fs::absolute(path, ignored);
  isStale_ = isPlain_ = fs::is_regular_file(path_, ignored);
}

std::shared_ptr<ResultFile> ResultFile::open(const std::string& path) {
  const std::lock_guard lock(mutex);
  std::shared_ptr<ResultFile> file = known(path).lock();
  if (!file) file.reset(new ResultFile(path));
  known(path) = file;
  return file;
}

void ResultFile::append(const std::string& text) {
  const std::lock_guard lock(mutex);
  if (isStale_) cutTo(0);
  if (!(stream_ << text << std::flush)) refuse(path_, errno);
}

template <class Visit>
void ResultFile::forEachOf(const paddle::ModelConfig& model, const Visit& visit) {
  const std::lock_guard lock(mutex);
  for (const paddle::EvaluatorConfig& evaluator : model.evaluators()) {
    if (evaluator.result_file().empty()) continue;
    const std::shared_ptr<ResultFile> file = known(evaluator.result_file()).lock();
    if (file && file->isPlain_) visit(evaluator.result_file(), *file);
  }
}

ResultFile::Lengths ResultFile::lengthsOf(const paddle::ModelConfig& model) {
  Lengths lengths;
  forEachOf(model, [&](const std::string& path, const ResultFile& file) {
    lengths[path] = file.isStale_ ? 0 : file.bytesOnDisk();
  });
  return lengths;
}

void ResultFile::continueAt(const paddle::ModelConfig& model, const Lengths& lengths) {
  forEachOf(model, [&](const std::string& path, ResultFile& file) {
    const int64_t present = file.bytesOnDisk();
    const int64_t wanted = lengths.contains(path) ? lengths.at(path) : present;
    LOG_IF(WARNING, present < wanted) << fmt::format(
        "result_file \"{}\" had {} bytes, but now has {}; the rest is lost", path, wanted, present);
    file.cutTo(wanted);
  });
}

// A user may have deleted it meanwhile.
int64_t ResultFile::bytesOnDisk() const {
  std::error_code error;
  const auto bytes = static_cast<int64_t>(fs::file_size(path_, error));
  return error ? 0 : bytes;
}

void ResultFile::cutTo(int64_t bytes) {
  isStale_ = false;
  if (bytes >= bytesOnDisk()) return;
  std::error_code error;
  fs::resize_file(path_, bytes, error);
  if (error) refuse(path_, error.value());
}

}  // namespace gserver
