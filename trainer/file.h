#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "gserver/data/python_process.h"
#include "gserver/features/files/lists.h"

namespace trainer {

using Path = std::filesystem::path;

// Throws "cannot <action> <path>: <reason>": a MachineError if the disk is full or failing, and
// otherwise an Error.
[[noreturn]] void throwFileError(std::string_view action, const Path& path, std::error_code code);
[[noreturn]] void throwErrno(std::string_view action, const Path& path);

// An unbuffered file whose every failure is thrown.
class File {
 public:
  static File open(const Path& path);
  static File create(const Path& path);
  static File append(const Path& path);
  // One that lives in memory. `shownAs` stands for its path in messages.
  static File anonymous(const Path& shownAs);

  // Another handle, placed at `position`. The two share their place from then on.
  File from(int64_t position, const Path& shownAs) const;

  const Path& path() const { return path_; }

  int64_t position() const;
  int64_t bytesLeft() const;
  void seek(int64_t position);

  // Returns how many bytes were read: fewer than were asked for only at the end of the file.
  size_t read(std::span<std::byte> bytes);
  template <class Plain>
  bool readValue(Plain& value) {
    return read(std::as_writable_bytes(std::span(&value, 1))) == sizeof value;
  }
  std::string readRest();
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

  // Starts writing to the disk without waiting, so that several files can share the wait.
  void startSync();
  // Waits until the contents, or a folder's entries, would survive a power cut.
  void sync();

  // Gives the file a further name, however it was renamed. Returns false if that is impossible.
  bool linkAs(const Path& path) const;

 private:
  File(Path path, int descriptor, std::string_view action);

  Path path_;
  gserver::Descriptor descriptor_;
};

// Written under a hidden name, which it trades for its own only in `finish`.
class DraftFile {
 public:
  explicit DraftFile(Path destination);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  File& file() { return file_; }
  void finish();

 private:
  Path destination_;
  File file_;
};

// For configs, lists and manifests; anything over 256 MiB is refused.
std::string readSmallFile(const Path& path);
// The same, without any UTF-8 byte order mark, and with every line ending in LF or CRLF.
std::string readText(const Path& path);
using gserver::readLines;

// Creates the folder and its parents, and checks that it can be written. `flag` names its origin.
void makeWritableFolder(const Path& folder, std::string_view flag);

}  // namespace trainer
