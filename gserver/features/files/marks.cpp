#include "gserver/features/files/marks.h"

#include "math/cpu/vector_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "gserver/features/files/marks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gserver::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void markWords(const uint8_t* text, size_t count, uint8_t first, uint8_t second, uint64_t* words) {
  const hn::CappedTag<uint8_t, 64> tag;
  for (size_t word = 0; word < count; ++word) {
    uint64_t marks = 0;
    for (size_t lane = 0; lane < 64; lane += hn::Lanes(tag)) {
      const auto bytes = hn::LoadU(tag, text + 64 * word + lane);
      const auto ends =
          hn::Or(hn::Eq(bytes, hn::Set(tag, '\n')), hn::Eq(bytes, hn::Set(tag, '\r')));
      const auto others =
          hn::Or(hn::Eq(bytes, hn::Set(tag, first)), hn::Eq(bytes, hn::Set(tag, second)));
      uint64_t bits = 0;
      hn::StoreMaskBits(tag, hn::Or(ends, others), reinterpret_cast<uint8_t*>(&bits));
      marks |= bits << lane;
    }
    words[word] = marks;
  }
}

}  // namespace gserver::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gserver {

HWY_EXPORT(markWords);

Marks::Cursor Marks::find(std::string_view text, std::array<char, 2> others) {
  words_.resize(text.size() / 64 + 1);
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  HWY_DYNAMIC_DISPATCH(markWords)(bytes, words_.size(), others[0], others[1], words_.data());
  return Cursor(words_.data());
}

}  // namespace gserver
#endif
