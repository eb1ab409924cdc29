#include "gserver/features/files/block_store.h"

#include <fcntl.h>
#include <glog/logging.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "gserver/features/files/cell.h"
#include "math/binary_cache.h"
#include "math/cgroup.h"
#include "math/error.h"

namespace gserver {
namespace {

namespace fs = std::filesystem;

// The model has yet to be saved, perhaps on the same disk.
constexpr uint64_t kDiskLeftFree = 1 << 30;
constexpr std::string_view kDraftMark = ".draft-";

// Ends a published file.
struct Trailer {
  uint64_t indexBytes = 0;
  uint64_t indexChecksum = 0;
};

// Empty unless there is a folder that only this user can enter.
fs::path privateCacheFolder() {
  const fs::path parent = math::userCacheFolder();
  std::error_code failure;
  if (parent.empty() || (fs::create_directories(parent, failure), failure)) return {};
  fs::path folder = parent / "tables";
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0 || status.st_uid != geteuid()) return {};
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0 && chmod(folder.c_str(), S_IRWXU) != 0) return {};
  return folder;
}

// Removes dead jobs' drafts, then the files used longest ago. Jobs that have one open keep reading.
void prune(const fs::path& folder, uint64_t mostBytes) {
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> files;
  std::error_code failure;
  for (fs::directory_iterator next(folder, failure), end; next != end; next.increment(failure)) {
    const fs::path& path = next->path();
    if (path.filename().string().find(kDraftMark) == std::string::npos) {
      const uint64_t size = next->file_size(failure);
      if (!failure) files.emplace_back(next->last_write_time(failure), size, path);
      continue;
    }
    const Descriptor draft(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (flock(draft.number(), LOCK_EX | LOCK_NB) == 0) fs::remove(path, failure);
  }
  std::ranges::sort(files, std::greater());
  uint64_t total = 0;
  for (const auto& [time, size, path] : files) {
    if ((total += size) > mostBytes) fs::remove(path, failure);
  }
}

bool hasRoom(int file, uint64_t end, uint64_t added) {
  struct statvfs disk {};
  rlimit limit{};  // passing it raises a signal
  return fstatvfs(file, &disk) == 0 && disk.f_bavail * disk.f_frsize > kDiskLeftFree + added &&
         getrlimit(RLIMIT_FSIZE, &limit) == 0 && end + added <= limit.rlim_cur;
}

bool writeAt(int file, uint64_t offset, std::string_view bytes) {
  return pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset)) == std::ssize(bytes);
}

uint64_t mostHeldBytes() {
  const int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(machine, math::cgroupMemoryLimit().value_or(machine)) / 2;
}

}  // namespace

BlockStore::BlockStore(const std::string& name, Limits limits) : limits_(limits) {
  if (name.empty()) return;
  if (const fs::path folder = privateCacheFolder(); !folder.empty()) published_ = folder / name;
}

BlockStore::~BlockStore() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

std::optional<std::string> BlockStore::openPublished() {
  if (published_.empty()) return std::nullopt;
  file_ = Descriptor(open(published_.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (fstat(file_.number(), &status) != 0) return std::nullopt;
  fileBytes_ = status.st_size;
  Trailer trailer;
  std::string bytes;
  const uint64_t end = fileBytes_ - sizeof(trailer);
  if (!read(end, sizeof(trailer), bytes)) return std::nullopt;
  std::memcpy(&trailer, bytes.data(), sizeof(trailer));
  if (!isIntact({end - trailer.indexBytes, trailer.indexBytes, trailer.indexChecksum, {}}, bytes)) {
    return std::nullopt;
  }
  futimens(file_.number(), nullptr);
  return bytes;
}

bool BlockStore::isIntact(const StoredBytes& stored, std::string& buffer) const {
  return read(stored.offset, stored.size, buffer) && hashOfText(buffer) == stored.checksum;
}

void BlockStore::beginWriting() {
  file_ = Descriptor();
  fileBytes_ = 0;
  if (published_.empty()) return;
  unlink(published_.c_str());
  prune(published_.parent_path(), limits_.cacheBytes);
  std::string draft = fmt::format("{}{}XXXXXX", published_.string(), kDraftMark);
  file_ = Descriptor(mkostemp(draft.data(), O_CLOEXEC));
  if (file_.number() < 0) return;
  flock(file_.number(), LOCK_EX);
  if (hasRoom(file_.number(), 0, 0)) {
    draft_ = draft;
  } else {
    unlink(draft.c_str());
    file_ = Descriptor();
  }
}

std::optional<uint64_t> BlockStore::reserve(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (fileHasFailed_) return std::nullopt;
  if (file_.number() < 0) {
    if (heldBytes_ + bytes <= limits_.memoryBytes) return std::nullopt;
    std::error_code failure;
    std::string name = fs::temp_directory_path(failure) / "paddle_trainer-XXXXXX";
    if (!failure) file_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
    if (file_.number() >= 0) unlink(name.c_str());
  }
  fileHasFailed_ = !hasRoom(file_.number(), fileBytes_, bytes);
  if (!fileHasFailed_) return std::exchange(fileBytes_, fileBytes_ + bytes);
  LOG(WARNING) << "There is no room on the disk for the parsed data, so it stays in memory";
  return std::nullopt;
}

StoredBytes BlockStore::put(std::string_view bytes) {
  const std::optional<uint64_t> offset = reserve(bytes.size());
  if (offset && writeAt(file_.number(), *offset, bytes)) {
    return {*offset, bytes.size(), draft_.empty() ? 0 : hashOfText(bytes), {}};
  }
  const std::lock_guard lock(mutex_);
  fileHasFailed_ |= offset.has_value();
  heldBytes_ += bytes.size();
  if (fileHasFailed_ && heldBytes_ > mostHeldBytes()) {
    throw math::MachineError(
        "the parsed data fits neither on the disk nor in memory; set XDG_CACHE_HOME, or with "
        "cache=False TMPDIR, to a folder with more room");
  }
  return {0, bytes.size(), 0, std::string(bytes)};
}

bool BlockStore::read(uint64_t offset, uint64_t size, std::string& buffer) const {
  if (offset > fileBytes_ || size > fileBytes_ - offset) return false;
  buffer.resize(size);
  return pread(file_.number(), buffer.data(), size, static_cast<off_t>(offset)) ==
         std::ssize(buffer);
}

std::string_view BlockStore::get(const StoredBytes& stored, std::string& buffer) const {
  if (!stored.held.empty()) return stored.held;
  if (read(stored.offset, stored.size, buffer)) return buffer;
  throw math::MachineError("cannot read the parsed data back from {}; run the job again",
                           published_.empty() ? "its temporary file" : published_.string());
}

void BlockStore::publish(std::string_view index) {
  const Trailer trailer{index.size(), hashOfText(index)};
  std::string ending(index);
  ending.append(reinterpret_cast<const char*>(&trailer), sizeof(trailer));
  if (draft_.empty() || heldBytes_ > 0 || fileBytes_ + ending.size() > limits_.cacheBytes) return;
  // Checksums catch what a crash leaves unwritten, so nothing is synced.
  if (hasRoom(file_.number(), fileBytes_, ending.size()) &&
      writeAt(file_.number(), fileBytes_, ending) &&
      rename(draft_.c_str(), published_.c_str()) == 0) {
    draft_.clear();
    prune(published_.parent_path(), limits_.cacheBytes);
  }
}

}  // namespace gserver
