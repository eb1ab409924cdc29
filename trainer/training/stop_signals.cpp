#include "trainer/training/stop_signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

#include "gserver/interruption.h"
#include "trainer/coarse_clock.h"
#include "trainer/exit_status.h"

namespace trainer {
namespace {

enum class Response { kExit, kNote, kInterrupt };

// Wrappers such as `timeout` pass one signal on twice.
constexpr int64_t kLeastMillisecondsBetweenPresses = 500;
constexpr int64_t kNever = -1;

std::atomic<Response> response = Response::kExit;
std::atomic<int64_t> askedAt = kNever;

[[noreturn]] void leave(std::string_view message) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(kPreempted);
}

void onSignal(int number) {
  if (response == Response::kExit) leave("paddle_trainer: stopped before training began\n");
  const int64_t now = coarseMilliseconds();
  int64_t first = kNever;
  if (!askedAt.compare_exchange_strong(first, now) && number == SIGINT &&
      now - first >= kLeastMillisecondsBetweenPresses) {
    leave("\npaddle_trainer: stopped at once; the checkpoints already saved are whole\n");
  }
  if (response == Response::kInterrupt) gserver::isInterrupted = true;
}

void installHandler() {
  struct sigaction action {};
  action.sa_handler = onSignal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGTERM, SIGINT, SIGUSR1}) sigaction(number, &action, nullptr);
}

}  // namespace

void exitOnStopSignals() { installHandler(); }

void deferStopSignals(bool interrupts) {
  response = interrupts ? Response::kInterrupt : Response::kNote;
  installHandler();  // a driver or MPI may have replaced the handler since
}

bool stopWasAskedFor() { return askedAt.load(std::memory_order_relaxed) != kNever; }

}  // namespace trainer
