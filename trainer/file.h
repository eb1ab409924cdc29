#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "gserver/data/python_process.h"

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

  const Path& path() const { return path_; }

  // Returns how many bytes were read: fewer than were asked for only at the end of the file.
  size_t read(std::span<std::byte> bytes);
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

  // Starts writing to the disk without waiting, so that several files can share the wait.
  void startSync();
  // Waits until the contents, or a folder's entries, would survive a power cut.
  void sync();

 private:
  File(const Path& path, int flags, std::string_view action);

  Path path_;
  gserver::Descriptor descriptor_;
};

// For configs, lists and manifests; anything over 256 MiB is refused.
std::string readSmallFile(const Path& path);
// The same, without any UTF-8 byte order mark, and with every line ending in LF or CRLF.
std::string readText(const Path& path);

// Creates the folder and its parents, and checks that it can be written. `flag` names its origin.
void makeWritableFolder(const Path& folder, std::string_view flag);

}  // namespace trainer
