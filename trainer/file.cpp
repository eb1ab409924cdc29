#include "trainer/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "math/error.h"

namespace trainer {
namespace {

int openPath(const Path& path, int flags) { return open(path.c_str(), flags | O_CLOEXEC, 0666); }

Path hiddenBeside(const Path& path) {
  return path.parent_path() / fmt::format(".unfinished-{}-{}", path.filename().string(), getpid());
}

}  // namespace

void throwFileError(std::string_view action, const Path& path, std::error_code code) {
  const std::string message =
      fmt::format("cannot {} {}: {}", action, path.string(), code.message());
  for (const int fault : {ENOSPC, EDQUOT, EFBIG, EIO, ESTALE, ENOMEM, EMFILE, ENFILE}) {
    if (code.value() == fault) throw math::MachineError("{}", message);
  }
  throw math::Error("{}", message);
}

void throwErrno(std::string_view action, const Path& path) {
  throwFileError(action, path, {errno, std::generic_category()});
}

File::File(Path path, int descriptor, std::string_view action)
    : path_(std::move(path)), descriptor_(descriptor) {
  if (descriptor < 0) throwErrno(action, path_);
}

File File::open(const Path& path) { return {path, openPath(path, O_RDONLY), "read"}; }

File File::create(const Path& path) {
  return {path, openPath(path, O_WRONLY | O_CREAT | O_TRUNC), "write"};
}

File File::append(const Path& path) {
  return {path, openPath(path, O_WRONLY | O_CREAT | O_APPEND), "write"};
}

File File::anonymous(const Path& shownAs) {
  return {shownAs, memfd_create("paddle", MFD_CLOEXEC), "unpack"};
}

File File::from(int64_t position, const Path& shownAs) const {
  File other(shownAs, fcntl(descriptor_.number(), F_DUPFD_CLOEXEC, 0), "use");
  other.seek(position);
  return other;
}

int64_t File::position() const { return lseek(descriptor_.number(), 0, SEEK_CUR); }

int64_t File::bytesLeft() const {
  struct stat status {};
  if (fstat(descriptor_.number(), &status) != 0) throwErrno("read", path_);
  return S_ISREG(status.st_mode) ? std::max<int64_t>(0, status.st_size - position()) : 0;
}

void File::seek(int64_t position) {
  if (lseek(descriptor_.number(), position, SEEK_SET) < 0) throwErrno("use", path_);
}

size_t File::read(std::span<std::byte> bytes) {
  size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(::read(descriptor_.number(), &bytes[done], bytes.size() - done));
    if (count < 0) throwErrno("read", path_);
    if (count == 0) break;
    done += count;
  }
  return done;
}

std::string File::readRest() {
  std::string bytes(bytesLeft(), '\0');
  bytes.resize(read(std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

void File::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(::write(descriptor_.number(), bytes.data(), bytes.size()));
    if (count < 0) throwErrno("write", path_);
    bytes = bytes.subspan(count);
  }
}

void File::startSync() {
  sync_file_range(descriptor_.number(), 0, 0, SYNC_FILE_RANGE_WRITE);  // only a hint
  // NFS reports a full disk or quota when a descriptor is closed.
  if (close(dup(descriptor_.number())) != 0) throwErrno("write", path_);
}

void File::sync() {
  // EINVAL: some file systems have no way to sync a folder.
  if (fsync(descriptor_.number()) != 0 && errno != EINVAL) throwErrno("write", path_);
}

bool File::linkAs(const Path& path) const {
  const std::string self = fmt::format("/proc/self/fd/{}", descriptor_.number());
  return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

DraftFile::DraftFile(Path destination)
    : destination_(std::move(destination)), file_(File::create(hiddenBeside(destination_))) {}

DraftFile::~DraftFile() { unlink(file_.path().c_str()); }

void DraftFile::finish() {
  file_.sync();
  rename(file_.path(), destination_);
}

std::string readSmallFile(const Path& path) {
  constexpr size_t kPiece = size_t{1} << 16;
  constexpr size_t kMostMebibytes = 256;
  File file = File::open(path);
  std::string contents;
  for (size_t size = 0; size <= kMostMebibytes << 20; size += kPiece) {
    contents.resize(size + kPiece);
    const size_t count = file.read(std::as_writable_bytes(std::span(contents).subspan(size)));
    if (count < kPiece) {
      contents.resize(size + count);
      return contents;
    }
  }
  throw math::Error("{} is over the limit of {} MiB; is it the right file?", path.string(),
                    kMostMebibytes);
}

std::string readText(const Path& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = readSmallFile(path);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  return text;
}

void makeWritableFolder(const Path& folder, std::string_view flag) {
  const std::string action = fmt::format("write to {}", flag);
  std::error_code code;
  std::filesystem::create_directories(folder, code);
  if (code) throwFileError(action, folder, code);
  if (access(folder.c_str(), W_OK | X_OK) != 0) throwErrno(action, folder);
}

}  // namespace trainer
