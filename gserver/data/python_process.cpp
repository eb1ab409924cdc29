#include "gserver/data/python_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "gserver/data/silent_children.h"
#include "gserver/interruption.h"
#include "math/error.h"
#include "math/installation.h"

namespace gserver {
namespace {

using namespace std::chrono_literals;

constexpr int kFailureDescriptor = 6;  // carries errno if exec fails, and closes if it succeeds
constexpr int kNotesBytes = 4096;
constexpr int kPipeBytes = 1 << 20;
constexpr int kLivenessCheckMilliseconds = 100;
constexpr auto kTimeToLeave = 2s;

void require(bool succeeded) {
  if (!succeeded) throw math::MachineError("cannot start Python: {}", std::strerror(errno));
}

struct Ends {
  Descriptor reading, writing;
};

Ends makePipe() {
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// Unlike a pipe, a socket can be written to without the risk of SIGPIPE.
Ends makeSocketPair() {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<std::string> childEnvironment() {
  constexpr std::string_view kName = "PYTHONPATH=";
  std::string path = fmt::format("{}.:{}", kName, (math::resourceDirectory() / "python").string());
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (!variable.starts_with(kName)) {
      variables.emplace_back(variable);
    } else if (variable != kName) {
      path += fmt::format(":{}", variable.substr(kName.size()));
    }
  }
  variables.push_back(path);
  // Otherwise a set of strings, such as a vocabulary, has another order in each run.
  if (std::getenv("PYTHONHASHSEED") == nullptr) variables.emplace_back("PYTHONHASHSEED=0");
  return variables;
}

std::vector<char*> nullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1, nullptr);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

void closeFrom(int first) {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
#endif
  for (int number = getdtablesize() - 1; number >= first; --number) close(number);
}

void discardOutput() {
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
}

// Runs between fork and exec, where nothing may allocate. `channels` become descriptors 3 to 6.
[[noreturn]] void becomePython(pid_t parent, std::array<int, 4> channels, char** command,
                               char** environment) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);  // it died before the line above
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  // Move them clear first, since one may already hold another's number.
  for (int& channel : channels) channel = fcntl(channel, F_DUPFD, kFailureDescriptor + 1);
  dup2(channels[0], PythonProcess::kRequestDescriptor);
  dup2(channels[1], PythonProcess::kReplyDescriptor);
  dup2(channels[2], PythonProcess::kNotesDescriptor);
  dup3(channels[3], kFailureDescriptor, O_CLOEXEC);
  closeFrom(kFailureDescriptor + 1);

  execvpe(command[0], command, environment);
  const int failure = errno;
  _exit(write(kFailureDescriptor, &failure, sizeof failure) < 0 ? 126 : 127);
}

}  // namespace

std::string ProcessExit::describe() const {
  if (signal == 0) return fmt::format("exited with status {}", status);
  return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
}

PythonProcess::PythonProcess(const std::string& pythonBin, const std::string& module,
                             const std::vector<std::string>& arguments) {
  std::vector<std::string> words = {pythonBin, "-m", module};
  words.insert(words.end(), arguments.begin(), arguments.end());
  auto variables = childEnvironment();
  auto command = nullTerminated(words);
  auto environment = nullTerminated(variables);

  Ends requests = makeSocketPair();
  Ends replies = makePipe();
  Ends failures = makePipe();
  notes_ = Descriptor(memfd_create("notes", MFD_CLOEXEC));
  require(notes_.number() >= 0 && ftruncate(notes_.number(), kNotesBytes) == 0);
  fcntl(replies.reading.number(), F_SETPIPE_SZ, kPipeBytes);  // a smaller pipe is only slower

  const pid_t parent = getpid();
  child_ = fork();
  require(child_ >= 0);
  if (child_ == 0) {
    if (SilentChildren::areAskedFor()) discardOutput();
    becomePython(parent,
                 {requests.reading.number(), replies.writing.number(), notes_.number(),
                  failures.writing.number()},
                 command.data(), environment.data());
  }
  requests_ = std::move(requests.writing);
  replies_ = std::move(replies.reading);

  failures.writing = Descriptor();
  int failure = 0;
  if (TEMP_FAILURE_RETRY(read(failures.reading.number(), &failure, sizeof failure)) > 0) {
    wait();
    throw math::Error(
        "cannot run the Python interpreter \"{}\": {}. Install Python 3.9 or newer, or give its "
        "path with --python_bin",
        pythonBin, std::strerror(failure));
  }
}

ProcessExit PythonProcess::stop() {
  hangUp();
  const auto deadline = std::chrono::steady_clock::now() + kTimeToLeave;
  while (!hasEnded() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  return kill();
}

ProcessExit PythonProcess::kill() {
  if (!exit_) ::kill(child_, SIGKILL);
  return wait();
}

bool PythonProcess::send(std::string_view bytes) {
  while (!bytes.empty()) {
    if (!waitUntilReady(requests_, POLLOUT)) return false;
    const ssize_t sent =
        ::send(requests_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (errno != EINTR && errno != EAGAIN) {
      return false;
    }
  }
  return true;
}

bool PythonProcess::receive(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const size_t received = receiveSome(bytes);
    if (received == 0) return false;
    bytes = bytes.subspan(received);
  }
  return true;
}

std::string PythonProcess::receiveToEnd() {
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (const size_t received = receiveSome(std::as_writable_bytes(std::span(buffer)))) {
    text.append(buffer.data(), received);
  }
  return text;
}

void PythonProcess::readNotes(std::span<std::byte> bytes) const {
  if (pread(notes_.number(), bytes.data(), bytes.size(), 0) < 0) {
    throw math::MachineError("cannot read Python's notes: {}", std::strerror(errno));
  }
}

ProcessExit PythonProcess::wait() {
  hangUp();
  hasEnded(/*block=*/true);
  return exit_.value_or(ProcessExit{});
}

size_t PythonProcess::receiveSome(std::span<std::byte> bytes) {
  const bool isReady = waitUntilReady(replies_, POLLIN);
  // The same signal may have ended a command that the child reads from, and so cut its data short.
  throwIfInterrupted();
  if (!isReady) return 0;
  const ssize_t received = TEMP_FAILURE_RETRY(read(replies_.number(), bytes.data(), bytes.size()));
  return received > 0 ? received : 0;
}

// The child's own children may hold its descriptors open, so its death need not show on them.
bool PythonProcess::waitUntilReady(const Descriptor& descriptor, short event) {
  if (descriptor.number() < 0) return false;
  pollfd watched{descriptor.number(), event, 0};
  while (poll(&watched, 1, kLivenessCheckMilliseconds) <= 0) {
    if (event == POLLIN) throwIfInterrupted();
    if (hasEnded()) return poll(&watched, 1, 0) > 0;
  }
  return true;
}

bool PythonProcess::hasEnded(bool block) {
  if (exit_) return true;
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child_, &status, block ? 0 : WNOHANG)) == 0) return false;
  exit_ =
      WIFSIGNALED(status) ? ProcessExit{-1, WTERMSIG(status)} : ProcessExit{WEXITSTATUS(status), 0};
  return true;
}

void PythonProcess::hangUp() {
  requests_ = Descriptor();
  replies_ = Descriptor();
}

}  // namespace gserver
