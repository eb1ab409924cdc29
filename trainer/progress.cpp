#include "trainer/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <string_view>

#include "trainer/coarse_clock.h"
#include "trainer/options.h"

namespace trainer {
namespace {

constexpr int64_t kMillisecondsBetweenWrites = 100;
constexpr int kBarWidth = 20;
constexpr std::string_view kEraseLine = "\r\033[K";

// Something of ours stands on the log's last line. Saves log from a thread of their own.
std::atomic<bool> lineInUse = false;

bool isOnTerminal() { return isatty(STDERR_FILENO) != 0; }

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
      onTerminal_(isOnTerminal()),
      samplesAtStart_(position_().samples),
      startedAt_(coarseMilliseconds()),
      nextWriteAt_(startedAt_ + kMillisecondsBetweenWrites) {}

void Progress::advance(int64_t batch) {
  if (!isDue(batch, dotPeriod_)) return;
  if (!onTerminal_) dots_ += '.';
  const int64_t now = coarseMilliseconds();
  if (now < nextWriteAt_) return;
  nextWriteAt_ = now + kMillisecondsBetweenWrites;
  if (onTerminal_) {
    drawBar(now);
  } else {
    writeDots(/*endLine=*/false);
  }
}

void Progress::yieldLine() {
  if (lineInUse.exchange(false)) show(isOnTerminal() ? kEraseLine : "\n");
}

void Progress::clearLine() {
  if (dotPeriod_ == 0) return;
  dots_.empty() ? yieldLine() : writeDots(/*endLine=*/true);
}

void Progress::clearLineForReport() {
  if (!onTerminal_ && dotPeriod_ > 0) lineInUse = true;
  clearLine();
}

void Progress::drawBar(int64_t now) {
  const auto [samples, total] = position_();
  const int64_t fresh = samples - samplesAtStart_;
  std::string line = fmt::format("pass {} ", pass_);
  if (total > 0) {
    const int64_t done = std::min(samples, *total);
    line += fmt::format("[{:{}}] {:3}% ", std::string(kBarWidth * done / *total, '='), kBarWidth,
                        100 * done / *total);
  }
  line += fmt::format("{} samples, {}/s", samples, fresh * 1000 / (now - startedAt_));
  if (total > samples && fresh > 0) {
    const double share = static_cast<double>(*total - samples) / static_cast<double>(fresh);
    line += fmt::format(
        ", {} left", clockText(std::llround(share * static_cast<double>(now - startedAt_) / 1000)));
  }
  // A line that wrapped could not be erased.
  show(fmt::format("{}{:.{}}", kEraseLine, line, terminalWidth() - 1));
  lineInUse = true;
}

void Progress::writeDots(bool endLine) {
  if (endLine) dots_ += '\n';
  show(dots_);
  dots_.clear();
  lineInUse = !endLine;
}

}  // namespace trainer
