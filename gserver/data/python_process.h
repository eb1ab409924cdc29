#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gserver/data/descriptor.h"

namespace gserver {

struct ProcessExit {
  int status = 0;  // the exit status, or -1 if a signal ended the process
  int signal = 0;

  // Completes "the process ...": "exited with status 2", "was killed by signal 9 (Killed)".
  std::string describe() const;
};

// `python -m module arguments...` in a child process that can import from the working directory,
// then from our `paddle` package, then from the user's PYTHONPATH.
//
// The child shares our standard streams, so that users' prints show. It talks to us on three
// descriptors of its own and inherits no others. The kernel kills it when the thread that started
// it ends, by whatever means, so that thread must outlive this object.
class PythonProcess {
 public:
  static constexpr int kRequestDescriptor = 3;            // the child reads what `send` is given
  static constexpr int kReplyDescriptor = 4;              // the child writes what `receive` returns
  static constexpr const char* kReplyPath = "/dev/fd/4";  // the same, for the child to open
  static constexpr int kNotesDescriptor = 5;              // a page of memory, for the child to map

  // Throws an Error if the interpreter cannot be run.
  PythonProcess(const std::string& pythonBin, const std::string& module,
                const std::vector<std::string>& arguments = {});
  PythonProcess(const PythonProcess&) = delete;
  PythonProcess& operator=(const PythonProcess&) = delete;
  ~PythonProcess() { stop(); }

  // These two return false if the child has gone or hung up; `wait` then tells how.
  bool send(std::string_view bytes);
  bool receive(std::span<std::byte> bytes);

  // All that the child writes until it ends or hangs up.
  std::string receiveToEnd();

  // The start of the child's notes, which survive its death. They begin as zeros.
  void readNotes(std::span<std::byte> bytes) const;

  // Hangs up and waits for the child to end.
  ProcessExit wait();
  // Hangs up, gives the child a moment to leave by itself, then kills it. So does the destructor.
  ProcessExit stop();
  // Ends the child at once, before it can notice that we have hung up.
  ProcessExit kill();

 private:
  size_t receiveSome(std::span<std::byte> bytes);
  bool waitUntilReady(const Descriptor& descriptor, short event);
  bool hasEnded(bool block = false);
  void hangUp();

  pid_t child_ = -1;
  Descriptor requests_;
  Descriptor replies_;
  Descriptor notes_;
  std::optional<ProcessExit> exit_;
};

}  // namespace gserver
