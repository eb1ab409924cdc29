#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

namespace gserver {

// A text must be followed by this many readable bytes.
inline constexpr size_t kTextSlack = 64;

// Where a text has line ends or either of two other bytes, found by vector instructions.
class Marks {
 public:
  class Cursor {
   public:
    explicit Cursor(const uint64_t* words) : words_(words), bits_(words[0]) {}

    // There must be another mark.
    size_t next() {
      while (bits_ == 0) bits_ = words_[++word_];
      const size_t place = word_ * 64 + std::countr_zero(bits_);
      bits_ &= bits_ - 1;
      return place;
    }
    void seek(size_t place) {
      word_ = place / 64;
      bits_ = words_[word_] & ~uint64_t{0} << place % 64;
    }

   private:
    const uint64_t* words_;
    size_t word_ = 0;
    uint64_t bits_;
  };

  Cursor find(std::string_view text, std::array<char, 2> others);

 private:
  std::vector<uint64_t> words_;
};

inline bool isLineEnd(char c) { return c == '\n' || c == '\r'; }

// The place after the line end at `place`, which is LF, CRLF or CR.
inline size_t afterLineEnd(std::string_view text, size_t place) {
  return place + 1 + (text[place] == '\r' && place + 1 < text.size() && text[place + 1] == '\n');
}

}  // namespace gserver
