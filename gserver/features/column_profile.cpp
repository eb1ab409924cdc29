#include "gserver/features/column_profile.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gserver {
namespace {

constexpr int64_t kLeastRowsForRowId = 20;
constexpr int kMostStrayTexts = 3;  // such as "unknown" or "-" among numbers
constexpr double kMostWhole = 1e15;
constexpr int64_t kLeastForOwnId = 20;
constexpr size_t kMostFlatAmounts = 100;  // such as ages or percentages

// "id", "user_id", "userId" or "UserID", but not "paid".
bool isIdName(const std::string& name) {
  if (!lowercased(name).ends_with("id")) return false;
  if (name.size() == 2) return true;
  const auto before = static_cast<unsigned char>(name[name.size() - 3]);
  return std::isalpha(before) == 0 || (std::islower(before) != 0 && name[name.size() - 2] == 'I');
}

// Events come in bursts, which would pass for codes.
bool isTimeName(const std::string& name) {
  const std::string lower = lowercased(name);
  return lower.ends_with("time") || lower.ends_with("timestamp") || lower == "date" ||
         lower.ends_with("_date");
}

}  // namespace

ColumnProfile::ColumnProfile(const std::string& name, const KeyMap& counts,
                             const NumberStyle& style, int64_t rowsInFiles)
    : isNamedAsId_(isIdName(name)), isNamedAsTime_(isTimeName(name)) {
  const std::vector<int32_t> countOf = counts.values();
  const int64_t rows = std::accumulate(countOf.begin(), countOf.end(), int64_t{0});
  int strayTexts = 0;
  int64_t strayRows = 0;
  for (int32_t i = 0; i < counts.size() && isNumeric_; ++i) {
    const std::string_view text = counts.keys()[i];
    const Number number = style.read(text);
    if (number.kind == Number::Kind::kText) {
      strayRows += countOf[i];
      isNumeric_ = ++strayTexts <= kMostStrayTexts && 20 * strayRows <= rows;
    }
    // Encoding will refuse it, which is better than to take it for a category.
    isWhole_ &= number.kind != Number::Kind::kAmbiguous;
    if (!number.isFinite()) continue;
    values_.push_back({number.value, countOf[i]});
    numbers_ += countOf[i];
    isWhole_ &= number.value == std::floor(number.value);
    hasCodeSpelling_ |= std::abs(number.value) > kMostWhole ||
                        (text.size() > 1 && text[0] == '0' && std::isdigit(uint8_t(text[1])) != 0);
  }
  isNumeric_ &= !values_.empty() || !isWhole_;
  const bool ascends = std::ranges::is_sorted(values_, {}, &Value::value);
  std::ranges::sort(values_, {}, &Value::value);

  if (rows >= kLeastRowsForRowId && counts.size() == rows) {
    const bool isDense = !values_.empty() && values_.back().value - values_.front().value <
                                                 2 * static_cast<double>(rowsInFiles);
    isRowId_ =
        !isNumeric_ || (isWhole_ && (isNamedAsId_ || hasCodeSpelling_ || ascends || isDense));
  }
  // "1" and "1.0" are one value.
  size_t kept = 0;
  for (const Value& value : values_) {
    if (kept > 0 && values_[kept - 1].value == value.value) {
      values_[kept - 1].count += value.count;
    } else {
      values_[kept++] = value;
    }
  }
  values_.resize(kept);
}

bool ColumnProfile::isMeasurement() const {
  if (!isNumeric_ || isNamedAsId_) return false;
  return !isWhole_ || isNamedAsTime_ ||
         (!hasCodeSpelling_ && values_.size() > 2 && !hasSpikes() && !isFlat());
}

// Neighbouring amounts are about equally common, but a code's neighbours have nothing to do with
// it.
bool ColumnProfile::hasSpikes() const {
  int64_t step = 0;
  for (const Value& value : values_)
    step = std::gcd(step, std::llround(value.value - values_[0].value));
  const auto countIfNext = [&](const Value& value, const Value& other) {
    return std::llround(std::abs(value.value - other.value)) == step ? other.count : 0;
  };
  int64_t inSpikes = 0;
  int64_t tallest = 0;
  for (size_t i = 1; i + 1 < values_.size(); ++i) {
    const int64_t own = values_[i].count;
    const int64_t beside =
        std::max(countIfNext(values_[i], values_[i - 1]), countIfNext(values_[i], values_[i + 1]));
    const bool isBeyondChance =
        beside == 0 ? own >= 3 : (own - beside) * (own - beside) > 9 * (own + beside);
    if (!isBeyondChance || 2 * own < 3 * beside) continue;
    inSpikes += own;
    tallest = std::max(tallest, own);
  }
  // Any distribution may have one peak, and a pile at either end.
  const int64_t others = numbers_ - tallest - values_.front().count - values_.back().count;
  return 6 * (inSpikes - tallest) > others;
}

// Many values that recur, spread evenly over their range, were handed out in turn.
bool ColumnProfile::isFlat() const {
  if (values_.size() <= kMostFlatAmounts || numbers_ < 2 * std::ssize(values_)) return false;
  const double range = values_.back().value - values_.front().value;
  int64_t below = 0;
  return std::ranges::all_of(values_, [&](const Value& value) {
    const double share = static_cast<double>(below += value.count) / static_cast<double>(numbers_);
    return std::abs(share - (value.value - values_.front().value) / range) < 0.15;
  });
}

bool ColumnProfile::isLongTailed() const {
  const auto moment = [&](double centre, int power) {
    double sum = 0;
    for (const auto& [value, count] : values_) {
      sum += static_cast<double>(count) * std::pow(value - centre, power);
    }
    return sum / static_cast<double>(numbers_);
  };
  const double mean = moment(0, 1);
  const double variance = moment(mean, 2);
  return moment(mean, 4) > 9 * variance * variance;  // the kurtosis of an exponential distribution
}

std::vector<double> ColumnProfile::boundaries(int64_t buckets) const {
  std::vector<double> starts;
  int64_t inBucket = 0;
  for (const auto& [value, count] : values_) {
    // A value that fills a bucket alone shares it with no other.
    const bool closes = std::max(inBucket, count) * buckets >= numbers_;
    if (inBucket > 0 && closes && std::ssize(starts) + 1 < buckets) {
      starts.push_back(value);
      inBucket = 0;
    }
    inBucket += count;
  }
  return starts;
}

std::vector<double> ColumnProfile::frequentWholeNumbers() const {
  std::vector<double> frequent;
  for (const auto& [value, count] : values_) {
    if (isWhole_ && count >= kLeastForOwnId) frequent.push_back(value);
  }
  return frequent;
}

}  // namespace gserver
