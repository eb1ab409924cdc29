#include "gserver/features/given_block.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>

namespace gserver {
namespace {

using Spelling = GivenBlock::Spelling;

template <class Values>
using ValueOf = std::remove_cvref_t<decltype(std::declval<Values>()[0])>;

// Writes values as pandas and Python's csv module do, but for the ".0" that readers drop.
class Speller {
 public:
  Speller(const GivenColumn& column, const Spelling& spelling)
      : column_(column), spelling_(spelling) {}

  std::string_view operator()(std::string_view text) { return text; }

  std::string_view operator()(std::integral auto number) {
    return {room_.data(), std::to_chars(room_.begin(), room_.end(), number).ptr};
  }

  template <std::floating_point Real>
  std::string_view operator()(Real number) {
    constexpr auto kFirstInexact = Real(uint64_t{1} << std::numeric_limits<Real>::digits);
    if (std::isnan(number)) return "";
    if (std::abs(number) < kFirstInexact) {
      const auto whole = static_cast<int64_t>(number);
      if (static_cast<Real>(whole) == number) return (*this)(whole);
    } else if (spelling_.isOfIds) {
      throw math::Error(
          "column {}: {} is too large to be an exact id as a floating-point number; give the ids "
          "as integers or texts (in pandas, Int64 allows gaps)",
          shown(column_.name), number);
    }
    char* end = fmt::format_to(room_.data(), FMT_COMPILE("{}"), number);
    std::replace(room_.data(), end, '.', spelling_.decimalMark);
    return {room_.data(), end};
  }

  template <class Values>
  std::string_view picked(const Values& values, int64_t pick) {
    return pick < 0 ? "" : (*this)(values[pick]);
  }

  template <class Values>
  std::string_view item(const Values& values, size_t place) {
    return picked(values, column_.picks ? (*column_.picks)[place] : static_cast<int64_t>(place));
  }

 private:
  const GivenColumn& column_;
  const Spelling& spelling_;
  std::array<char, 32> room_;
};

Spelling spellingOf(const FittedFeatures& fitted, const SampleMaker& maker,
                    const std::string& name) {
  Spelling spelling{.isOfIds = !equalIgnoringCase(name, fitted.timeColumn)};
  if (fitted.rules.numbers.decimalMark == ',') spelling.decimalMark = ',';
  for (const Feature* feature : maker.features()) {
    for (const FittedColumn& column : feature->columns) {
      if (feature->table != kMainTable || !equalIgnoringCase(column.name, name)) continue;
      if (feature->type == FeatureType::kCategories) {
        spelling.separator = feature->separator.empty() ? " " : feature->separator;
      }
      if (column.isNumeric || feature->vocabulary < 0) spelling.isOfIds = false;
    }
  }
  return spelling;
}

}  // namespace

std::vector<std::string> keysIn(const GivenColumn& ids) {
  std::vector<std::string> keys(checkedRows({&ids, 1}));
  if (!ids.starts.empty()) throw math::Error("{} must be ids, not lists of them", ids.name);
  const Spelling spelling{.isOfIds = true};
  Speller spell(ids, spelling);
  std::visit(
      [&](const auto& values) {
        for (size_t i = 0; i < keys.size(); ++i) keys[i] = spell.item(values, i);
      },
      ids.values);
  return keys;
}

void GivenBlock::learnNames(std::span<const GivenColumn> columns) {
  if (!names_.empty() && std::ranges::equal(names_, columns, {}, {}, &GivenColumn::name)) return;
  names_.clear();
  ParsedFile request = describeRequest(columns);
  file_ = describeRequest({});
  file_.numbers = fitted_.rules.numbers;
  used_.clear();
  entries_.reset();
  const auto use = [&](const std::string& name, size_t place) {
    if (std::ranges::count(file_.columns, name) > 0) return;
    file_.columns.push_back(name);
    used_.emplace_back(place, spellingOf(fitted_, maker_, name));
  };
  for (const std::string& name : maker_.neededColumns()) use(name, request.require(name));
  for (const std::string& name : maker_.optionalColumns()) {
    if (const auto place = request.find(name)) use(name, *place);
  }
  if (maker_.readsEntries()) entries_ = request.require(kEntriesColumn);
  file_.index();
  for (const GivenColumn& column : columns) names_.push_back(column.name);
}

void GivenBlock::load(std::span<const GivenColumn> columns, size_t first, size_t count,
                      SelectedBlock& block) {
  learnNames(columns);
  lines_.resize(count);
  std::iota(lines_.begin(), lines_.end(), 0);
  writer_.begin(lines_, used_.size());
  for (const auto& [place, spelling] : used_) addColumn(columns[place], spelling, first, count);
  block.view(writer_.finish());
  if (entries_ && count > 0) {
    const Block parsed = parseEntries(columns[*entries_], first, count);
    block.entries = parsed.entries;
    block.text = parsed.text;
  }
  place_.firstLine = static_cast<int64_t>(first);
  block.file = &file_;
  block.place = &place_;
  block.choose(0, count);
}

// Numbers and dictionaries are written once for each distinct value.
void GivenBlock::addColumn(const GivenColumn& column, const Spelling& spelling, size_t first,
                           size_t count) {
  if (column.starts.size() > 1 || column.indices) {
    throw math::Error("column {}: a cell must be one value, or a plain list of them",
                      shown(column.name));
  }
  Speller spell(column, spelling);
  cells_.text.clear();
  cells_.cells.resize(count);
  const auto fill = [&](const auto& wordAt) {
    if (column.isRepeated && count > 0) return void(std::ranges::fill(cells_.cells, wordAt(0)));
    for (size_t i = 0; i < count; ++i) cells_.cells[i] = wordAt(first + i);
  };
  const auto add = [&]<class Values>(const Values& values) {
    using Value = ValueOf<Values>;
    if (!column.starts.empty()) {
      fill([&](size_t row) {
        text_.clear();
        for (int64_t i = column.starts[0][row]; i < column.starts[0][row + 1]; ++i) {
          if (i > column.starts[0][row]) text_ += spelling.separator;
          text_ += spell.item(values, i);
        }
        return CellList::store(text_, cells_.text);
      });
      writer_.addColumn(cells_.view());
    } else if (column.picks) {
      fill([&](size_t row) { return (*column.picks)[row]; });
      writer_.addColumn(cells_.cells, [&](uint64_t pick) {
        return spell.picked(values, static_cast<int64_t>(pick));
      });
    } else if constexpr (std::is_arithmetic_v<Value>) {
      using Wide = std::conditional_t<std::is_floating_point_v<Value>, double, Value>;
      fill([&](size_t row) { return std::bit_cast<uint64_t>(Wide{values[row]}); });
      writer_.addColumn(cells_.cells, [&](uint64_t bits) {
        return spell(static_cast<Value>(std::bit_cast<Wide>(bits)));
      });
    } else if constexpr (std::is_same_v<Values, Cells>) {
      fill([&](size_t row) { return values.cells[row]; });
      writer_.addColumn({cells_.cells, values.text});
    } else {
      fill([&](size_t row) { return CellList::store(values[row], cells_.text); });
      writer_.addColumn(cells_.view());
    }
  };
  std::visit(add, column.values);
}

// Rows are written as lines, which the files' parser reads and checks.
Block GivenBlock::parseEntries(const GivenColumn& column, size_t first, size_t count) {
  if (column.starts.size() != (column.indices ? 1 : 0)) {
    throw math::Error("column {} must be sparse rows, or texts such as \"3:1 8:0.5\"",
                      shown(column.name));
  }
  const Spelling spelling;
  Speller spell(column, spelling);
  text_.clear();
  const auto appendRow = [&](const auto& values, size_t row) {
    if (!column.indices) {
      const std::string_view line = spell.item(values, row);
      const size_t start = text_.size();
      text_ += line;
      std::replace_if(&text_[start], &text_[text_.size()], isLineEnd, ' ');
      return;
    }
    for (int64_t i = column.starts[0][row]; i < column.starts[0][row + 1]; ++i) {
      text_.append(spell((*column.indices)[i])) += ':';
      text_.append(values.size() == 0 ? "1" : spell(values[i])) += ' ';
    }
  };
  for (size_t row = first; row < first + count; ++row) {
    text_ += "0 ";  // a label keeps an empty row from being a blank line
    std::visit([&](const auto& values) { appendRow(values, column.placeOf(row)); }, column.values);
    text_ += '\n';
  }
  const size_t size = text_.size();
  text_.resize(size + kTextSlack);
  std::string_view bytes;
  try {
    parser_.parse({text_.data(), size}, fitted_.rules, findDialect("", fitted_.rules),
                  [&](const ChunkParser::Parsed& parsed) { bytes = parsed.bytes; });
  } catch (const LineFault& fault) {
    throw math::Error("the input, row {}: {}", first + fault.line, fault.message);
  }
  return Block(bytes);
}

ParsedFile describeRequest(std::span<const GivenColumn> columns) {
  ParsedFile file;
  file.path = "the input";
  file.isInMemory = true;
  for (const GivenColumn& column : columns) file.columns.emplace_back(trimmed(column.name));
  file.index();
  return file;
}

}  // namespace gserver
