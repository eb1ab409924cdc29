#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <span>
#include <string>

#include "gserver/metrics.h"
#include "trainer/file.h"

// The bytes of a TensorBoard event file, which is a header and then any number of events.
namespace trainer {

std::string eventFileHeader();

// Each figure becomes the scalar "group/name".
std::string scalarEvent(int64_t step, const std::string& group,
                        std::span<const gserver::Figure> figures);

struct Event {
  int64_t offset = 0;  // in its file
  double time = 0;
  std::optional<int64_t> step;  // the header has none
};

class EventReader {
 public:
  explicit EventReader(const Path& path) : file_(path, std::ios::binary) {}

  // Nothing at the end of the file, or where it was cut short or damaged.
  std::optional<Event> next();

 private:
  std::ifstream file_;
  int64_t offset_ = 0;
};

}  // namespace trainer
