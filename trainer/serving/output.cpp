#include "trainer/serving/output.h"

#include <algorithm>

#include "math/error.h"

namespace trainer {
namespace {

void appendStarts(std::vector<int32_t>& starts, std::span<const int32_t> more, int64_t rows) {
  if (more.empty()) return;
  if (rows + more.back() > INT32_MAX) throw math::Error("the sequences have over 2^31 steps");
  if (!starts.empty()) starts.pop_back();
  for (const int32_t start : more) starts.push_back(static_cast<int32_t>(rows + start));
}

void appendWidened(std::vector<float>& values, std::span<const float> more, int64_t rows,
                   int64_t width) {
  if (std::ssize(more) == rows * width)
    return void(values.insert(values.end(), more.begin(), more.end()));
  const size_t given = more.size() / rows;
  for (int64_t row = 0; row < rows; ++row) {
    const auto own = more.subspan(row * given, given);
    values.insert(values.end(), own.begin(), own.end());
    values.resize(values.size() + width - given);
  }
}

}  // namespace

void Output::append(const gserver::OutputRows& more) {
  if (rows == 0) width = more.width;
  if (more.width > width) {
    width = more.width;
    appendWidened(values, std::exchange(values, {}), rows, width);
  }
  if (more.ids.empty()) appendWidened(values, more.values, more.rows, width);
  ids.insert(ids.end(), more.ids.begin(), more.ids.end());
  appendStarts(sequenceStarts, more.sequenceStarts, rows);
  appendStarts(subSequenceStarts, more.subSequenceStarts, rows);
  rows += more.rows;
}

}  // namespace trainer
