#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "gserver/data/paged_array.h"

namespace gserver {

// An id, a count, or the bits of a float.
using Word = int32_t;
using Words = std::span<const Word>;
using SampleNumber = uint32_t;

inline float asFloat(Word word) { return std::bit_cast<float>(word); }

// A run of words for each sample. It stores no offsets for as long as all runs have one length.
class Column {
 public:
  size_t samples() const { return samples_; }
  bool isUniform() const { return starts_.empty(); }

  Words operator[](size_t sample) const {
    if (isUniform()) return {words_.data() + sample * width_, width_};
    return {words_.data() + starts_[sample], words_.data() + starts_[sample + 1]};
  }

  // Adds `samples` runs of equal length.
  void append(Words words, size_t samples);
  // Adds a run for each of the lengths.
  void append(Words words, std::span<const int32_t> lengths);

  // Of the samples from `first` on, keeps only `kept`, which ascend, and closes the gaps.
  void keep(size_t first, std::span<const SampleNumber> kept);

 private:
  template <class LengthOf>
  void appendRuns(Words words, size_t count, const LengthOf& lengthOf);

  PagedArray<Word> words_;
  PagedArray<uint64_t> starts_;  // each sample's first word, then the word count
  size_t width_ = 0;             // of every run, while the column is uniform
  size_t samples_ = 0;
};

}  // namespace gserver
