#include "gserver/features/files/values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>

#include "gserver/features/files/cell.h"

namespace gserver {
namespace {

using Kind = Number::Kind;

constexpr std::array<std::string_view, 7> kMissing{"na", "n/a", "#n/a", "null", "none", "\\n", "?"};
constexpr size_t kMostGroupedBytes = 64;

bool isDigit(char c) { return c >= '0' && c <= '9'; }

// "1,234,567", for the mark ','.
bool isGrouped(std::string_view whole, char mark) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  if (whole.size() < 5 || whole.size() % 4 == 0 || whole.front() == '0') return false;
  for (size_t i = 0; i < whole.size(); ++i) {
    if ((whole.size() - i) % 4 == 0 ? whole[i] != mark : !isDigit(whole[i])) return false;
  }
  return true;
}

Number readWithMark(std::string_view text, char decimalMark) {
  const char groupMark = decimalMark == '.' ? ',' : '.';
  if (text.size() > kMostGroupedBytes) return {};
  if (const size_t last = text.rfind(groupMark); last != std::string_view::npos) {
    const std::string_view whole = text.substr(0, text.find(decimalMark));
    if (last >= whole.size() || !isGrouped(whole, groupMark)) return {};
  }
  std::string plain(text);
  std::erase(plain, groupMark);
  std::ranges::replace(plain, decimalMark, '.');
  return readPlainNumber(plain);
}

// For "1 234 567,8", whose spaces may be of the kinds that do not break, or "1'234.5".
std::optional<std::string> withoutGroupSpaces(std::string_view text) {
  if (text.size() > kMostGroupedBytes) return std::nullopt;
  for (const std::string_view space : {" ", "'", "\xC2\xA0", "\xE2\x80\xAF"}) {
    if (text.find(space) == std::string_view::npos) continue;
    std::string closed(text);
    for (size_t at = 0; (at = closed.find(space, at)) != std::string::npos; ++at) {
      closed.erase(at, space.size() - 1)[at] = ' ';
    }
    const std::string_view whole = std::string_view(closed).substr(0, closed.find_first_of(".,"));
    if (!isGrouped(whole, ' ') || closed.rfind(' ') > whole.size()) break;
    std::erase(closed, ' ');
    return closed;
  }
  return std::nullopt;
}

class TimeText {
 public:
  explicit TimeText(std::string_view text) : rest_(text) {}

  std::optional<double> read() {
    using namespace std::chrono;
    const int years = digits(4, 4);
    const int months = skip("-/") ? digits(1, 2) : -1;
    const int days = skip("-/") ? digits(1, 2) : -1;
    const year_month_day date{year(years), month(months), day(days)};
    if (years < 0 || !date.ok()) return std::nullopt;
    const double time = skip("T ") ? clock() : 0;
    skip(" ");
    const double sign = rest_.starts_with('-') ? -1 : 1;
    const double zone = skip("+-") ? sign * clock() : 0;
    if (!std::isfinite(time - zone) || !(rest_.empty() || rest_ == "Z" || rest_ == "UTC")) {
      return std::nullopt;
    }
    return static_cast<double>(sys_seconds(sys_days(date)).time_since_epoch().count()) + time -
           zone;
  }

 private:
  double clock() {
    const int hours = digits(1, 2);
    skip(":");
    const int minutes = digits(0, 2);
    double seconds = skip(":") ? digits(2, 2) : 0;
    if (skip(".,")) {
      for (double unit = 0.1; !rest_.empty() && isDigit(rest_[0]); unit /= 10) {
        seconds += unit * digits(1, 1);
      }
    }
    const bool isValid = hours >= 0 && hours <= 24 && minutes < 60 && seconds >= 0 && seconds < 61;
    return isValid ? (hours * 60 + minutes) * 60 + seconds : NAN;
  }

  bool skip(std::string_view anyOf) {
    if (rest_.empty() || anyOf.find(rest_[0]) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // -1 if there are too few.
  int digits(int least, int most) {
    int value = 0;
    int count = 0;
    for (; count < most && !rest_.empty() && isDigit(rest_[0]); ++count, rest_.remove_prefix(1)) {
      value = 10 * value + (rest_[0] - '0');
    }
    return count < least ? -1 : value;
  }

  std::string_view rest_;
};

}  // namespace

const char* Number::complaint() const {
  switch (kind) {
    case Kind::kMissing:
      return "is a missing value, but a number is needed";
    case Kind::kAmbiguous:
      return "could have a decimal comma or a thousands separator; set decimal_mark";
    case Kind::kText:
      return "is not a number";
    default:
      return "is not a finite number that fits float32; leave the cell empty if it is missing";
  }
}

Number readPlainNumber(std::string_view text) {
  int32_t whole = 0;  // the usual kind, and much the quickest
  const auto [wholeEnd, wholeProblem] = std::from_chars(text.begin(), text.end(), whole);
  if (wholeProblem == std::errc() && wholeEnd == text.end()) return {Kind::kFinite, double(whole)};
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  Number number{Kind::kFinite};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number.value);
  if (end != text.end() || problem == std::errc::invalid_argument) return {};
  const bool isHuge =
      problem == std::errc::result_out_of_range && text.find('-', 1) == std::string_view::npos;
  if (isHuge || !std::isfinite(static_cast<float>(number.value))) number.kind = Kind::kNotFinite;
  return number;
}

Number NumberStyle::read(std::string_view text) const {
  if (text.empty() || std::ranges::find(missing, text) != missing.end()) return {Kind::kMissing};
  const Number plain = decimalMark == ',' ? readWithMark(text, ',') : readPlainNumber(text);
  if (plain.kind != Kind::kText) return plain;
  const auto is = [&](std::string_view word) { return equalIgnoringCase(text, word); };
  if (std::ranges::any_of(kMissing, is)) return {Kind::kMissing};
  if (is("true") || is("false")) return {Kind::kFinite, is("true") ? 1.0 : 0.0};
  if (const std::optional<std::string> closed = withoutGroupSpaces(text)) return read(*closed);
  if (decimalMark == ',' || text.find(',') == std::string_view::npos) return {};

  const Number withPoint = readWithMark(text, '.');
  const Number withComma = decimalMark == '.' ? Number{} : readWithMark(text, ',');
  if (withComma.kind == Kind::kText) return withPoint;
  return withPoint.kind == Kind::kText || favoursComma ? withComma : Number{Kind::kAmbiguous};
}

std::optional<bool> readBinary(std::string_view text, const NumberStyle& style) {
  if (equalIgnoringCase(text, "yes")) return true;
  if (equalIgnoringCase(text, "no")) return false;
  const Number number = style.read(text);
  if (!number.isFinite() || (number.value != 0 && std::abs(number.value) != 1)) return std::nullopt;
  return number.value > 0;
}

std::optional<double> readTime(std::string_view text, const NumberStyle& style) {
  const Number number = style.read(text);
  return number.isFinite() ? std::optional(number.value) : TimeText(text).read();
}

}  // namespace gserver
