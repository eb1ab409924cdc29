#include "gserver/data/column.h"

namespace gserver {

template <class LengthOf>
void Column::appendRuns(Words words, size_t count, const LengthOf& lengthOf) {
  if (count == 0) return;
  if (samples_ == 0) {
    starts_.resize(0);
    width_ = lengthOf(0);
  }
  for (size_t i = 0; i < count && isUniform(); ++i) {
    if (lengthOf(i) == width_) continue;
    starts_.resize(samples_ + 1);
    for (size_t sample = 0; sample <= samples_; ++sample) starts_[sample] = sample * width_;
  }
  if (!isUniform()) {
    starts_.resize(samples_ + count + 1);
    for (size_t i = 0; i < count; ++i) {
      starts_[samples_ + i + 1] = starts_[samples_ + i] + lengthOf(i);
    }
  }
  words_.append(words);
  samples_ += count;
}

void Column::append(Words words, size_t samples) {
  appendRuns(words, samples, [&](size_t) { return words.size() / samples; });
}

void Column::append(Words words, std::span<const int32_t> lengths) {
  appendRuns(words, lengths.size(), [&](size_t i) { return static_cast<size_t>(lengths[i]); });
}

void Column::keep(size_t first, std::span<const SampleNumber> kept) {
  size_t end = isUniform() ? first * width_ : starts_[first];
  samples_ = first;
  for (const SampleNumber sample : kept) {
    // Runs only move down, so this overwrites nothing that is still to be read.
    const Words run = (*this)[sample];
    std::memmove(words_.data() + end, run.data(), run.size_bytes());
    if (!isUniform()) starts_[samples_] = end;
    end += run.size();
    ++samples_;
  }
  words_.resize(end);
  if (!isUniform()) {
    starts_.resize(samples_ + 1);
    starts_[samples_] = end;
  }
}

}  // namespace gserver
