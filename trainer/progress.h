#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace trainer {

// Shows on standard error that a pass is under way: a bar on a terminal, and otherwise dots.
// It writes ten times a second at most, since a batch can cost less than a system call.
class Progress {
 public:
  struct Position {
    int64_t samples = 0;
    std::optional<int64_t> total;
  };

  Progress(int pass, int dotPeriod, std::function<Position()> position);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clearLine(); }

  // Call after each batch that logs no progress line.
  void advance(int64_t batch);
  // Call before logging anything.
  void clearLine();
  // The same, for a progress line: as in the original, a newline precedes it if there are dots.
  void clearLineForReport();
  // The same, from any thread.
  static void yieldLine();

 private:
  void drawBar(int64_t now);
  void writeDots(bool endLine);

  const int pass_;
  const int dotPeriod_;
  const std::function<Position()> position_;
  const bool onTerminal_;
  const int64_t samplesAtStart_;  // of a resumed pass
  const int64_t startedAt_;       // milliseconds
  int64_t nextWriteAt_;
  std::string dots_;
};

}  // namespace trainer
