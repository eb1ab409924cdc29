#include "gserver/features/files/lists.h"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "gserver/features/files/chunk_parser.h"
#include "gserver/features/files/text_source.h"
#include "math/error.h"

namespace gserver {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

constexpr size_t kMostMebibytes = 256;

// It ends with a line end.
std::string readWhole(const std::string& path) {
  const std::unique_ptr<TextSource> source = openText(path);
  std::string text;
  std::string piece(64 << 10, '\0');
  while (const size_t count = source->read(piece)) {
    text.append(piece, 0, count);
    if (text.size() <= kMostMebibytes << 20) continue;
    throw math::Error("{} is over the limit of {} MiB; is it the right file?", path,
                      kMostMebibytes);
  }
  refuseWhatIsNotText(text, path);
  if (text.find('\0') != std::string::npos) {
    throw math::Error("{} has a NUL byte, so it is not text, or is UTF-16; save it as UTF-8", path);
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text += '\n';
}

Names linesOf(std::string_view text) {
  Names lines;
  while (!text.empty()) {
    const size_t length = std::ranges::find_if(text, isLineEnd) - text.begin();
    const std::string_view line = trimmed(text.substr(0, length));
    if (!line.empty()) lines.emplace_back(line);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return lines;
}

Names distinctCells(std::string rows, const FileRules& rules, const Dialect& dialect,
                    size_t column) {
  const size_t size = rows.size();
  rows.resize(size + kTextSlack);
  Names cells;
  std::unordered_set<std::string> met{""};
  ChunkParser().parse({rows.data(), size}, rules, dialect, [&](const ChunkParser::Parsed& parsed) {
    const Cells distinct = Block(parsed.bytes).columns[column].distinct;
    for (size_t i = 0; i < distinct.size(); ++i) {
      if (met.emplace(distinct[i]).second) cells.emplace_back(distinct[i]);
    }
  });
  return cells;
}

// Spark and others leave marks such as _SUCCESS and .crc files among their parts.
void addFolder(const fs::path& folder, Names& files) {
  const size_t before = files.size();
  std::error_code problem;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, problem)) {
    const char initial = entry.path().filename().string().front();
    if (initial == '.' || initial == '_') continue;
    if (entry.is_directory(problem)) {
      throw math::Error("{} holds the folder {}; name the files by a glob, such as {}",
                        folder.string(), entry.path().filename().string(),
                        (folder / "*/*").string());
    }
    files.push_back(entry.path());
  }
  if (files.size() == before) throw math::Error("the folder {} has no data files", folder.string());
  std::sort(files.begin() + static_cast<ptrdiff_t>(before), files.end());
}

bool addMatches(const std::string& pattern, Names& files) {
  Names matches{pattern};
  std::error_code problem;
  if (!fs::exists(pattern, problem)) {
    glob_t found{};
    glob(pattern.c_str(), GLOB_NOSORT | GLOB_TILDE, nullptr, &found);
    matches.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    std::ranges::sort(matches);
  }
  for (const std::string& match : matches) {
    fs::is_directory(match, problem) ? addFolder(match, files) : files.push_back(match);
  }
  return !matches.empty();
}

void addListed(const std::string& list, Names& files) {
  const Names entries = readLines(list);
  if (entries.empty()) throw math::Error("{} names no files", list);
  for (const std::string& entry : entries) {
    if (!addMatches(entry, files) && !addMatches(fs::path(list).parent_path() / entry, files)) {
      throw math::Error("{} names {}, but there is no such file", list, shown(entry));
    }
  }
}

}  // namespace

Names readLines(const std::string& path) { return linesOf(readWhole(path)); }

Names readIds(const std::string& path, const std::string& column,
              const std::function<bool(std::string_view)>& isKnown) {
  const std::string text = readWhole(path);
  FileRules rules;
  rules.landmark = column;
  Dialect dialect;
  try {
    dialect = findDialect(text, rules);
  } catch (const LineFault&) {
    return linesOf(text);  // an id may have stray quotation marks
  }
  const auto isColumn = [&](const std::string& name) { return equalIgnoringCase(name, column); };
  const auto place = std::ranges::find_if(dialect.columns, isColumn);
  // Blanks would make a header of the id "user 7".
  if (place == dialect.columns.end() || dialect.separator == " " ||
      std::ranges::any_of(linesOf(text.substr(0, dialect.headBytes)), isKnown)) {
    return linesOf(text);
  }
  try {
    return distinctCells(text.substr(dialect.headBytes), rules, dialect,
                         place - dialect.columns.begin());
  } catch (const LineFault& fault) {
    throw math::Error("{}, line {}: {}", path, dialect.headLines + 1 + fault.line, fault.message);
  }
}

Names expandFileNames(const Names& patterns) {
  Names files;
  for (const std::string& pattern : patterns) {
    if (equalIgnoringCase(fs::path(pattern).extension().string(), ".list")) {
      addListed(pattern, files);
    } else if (!addMatches(pattern, files)) {
      throw math::Error("cannot read {}: there is no such file", pattern);
    }
  }
  return files;
}

}  // namespace gserver
