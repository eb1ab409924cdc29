#include "trainer/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <string_view>

#include "trainer/options.h"

namespace trainer {
namespace {

constexpr int64_t kMillisecondsBetweenWrites = 100;
constexpr int kBarWidth = 20;
constexpr std::string_view kEraseLine = "\r\033[K";

// The coarse clock is read without a system call on every kernel and hypervisor.
int64_t milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

void show(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::string clockText(int64_t seconds) {
  if (seconds < 3600) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

size_t terminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(int pass, int dotPeriod, std::function<Position()> position)
    : pass_(pass),
      dotPeriod_(dotPeriod),
      position_(std::move(position)),
      onTerminal_(isatty(STDERR_FILENO) != 0),
      startedAt_(milliseconds()),
      nextWriteAt_(startedAt_ + kMillisecondsBetweenWrites) {}

void Progress::advance(int64_t batch) {
  if (!isDue(batch, dotPeriod_)) return;
  if (!onTerminal_) dots_ += '.';
  const int64_t now = milliseconds();
  if (now < nextWriteAt_) return;
  nextWriteAt_ = now + kMillisecondsBetweenWrites;
  if (onTerminal_) {
    drawBar(now);
  } else {
    writeDots(/*endLine=*/false);
  }
}

void Progress::clearLine() {
  if (!lineInUse_ && dots_.empty()) return;
  if (onTerminal_) {
    show(kEraseLine);
    lineInUse_ = false;
  } else {
    writeDots(/*endLine=*/true);
  }
}

void Progress::clearLineForReport() {
  if (!onTerminal_ && dotPeriod_ > 0) lineInUse_ = true;
  clearLine();
}

void Progress::drawBar(int64_t now) {
  const auto [samples, total] = position_();
  std::string line = fmt::format("pass {} ", pass_);
  if (total > 0) {
    const int64_t done = std::min(samples, *total);
    line += fmt::format("[{:{}}] {:3}% ", std::string(kBarWidth * done / *total, '='), kBarWidth,
                        100 * done / *total);
  }
  line += fmt::format("{} samples, {}/s", samples, samples * 1000 / (now - startedAt_));
  if (total > samples && samples > 0) {
    const double share = static_cast<double>(*total - samples) / static_cast<double>(samples);
    line += fmt::format(
        ", {} left", clockText(std::llround(share * static_cast<double>(now - startedAt_) / 1000)));
  }
  // A line that wrapped could not be erased.
  show(fmt::format("{}{:.{}}", kEraseLine, line, terminalWidth() - 1));
  lineInUse_ = true;
}

void Progress::writeDots(bool endLine) {
  if (endLine) dots_ += '\n';
  show(dots_);
  dots_.clear();
  lineInUse_ = !endLine;
}

}  // namespace trainer
