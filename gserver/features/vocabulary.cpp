#include "gserver/features/vocabulary.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "gserver/features/files/values.h"
#include "math/error.h"
#include "math/thread_pool.h"

namespace gserver {
namespace {

// Numbers by value, then texts.
std::pair<double, std::string_view> classOrder(std::string_view key) {
  const Number number = readPlainNumber(key);
  return {number.isFinite() ? number.value : INFINITY, key};
}

// The new keys, in the order of their ids. Its text is that of `counted`.
std::vector<Cell> chooseKeys(const Vocabulary& vocabulary, const KeyMap& known,
                             const KeyMap& counted) {
  const Cells keys = counted.keys().view();
  const std::vector<int32_t> counts = counted.values();
  std::vector<int32_t> earlier(keys.size());
  known.findNumbers(keys, -1, earlier);
  struct Candidate {
    int32_t count;
    int32_t number;
    uint64_t fingerprint;
  };
  std::vector<Candidate> candidates;
  for (int32_t i = 0; i < counted.size(); ++i) {
    if (earlier[i] >= 0 || counts[i] < vocabulary.minCount) continue;
    candidates.push_back({counts[i], i, fingerprintOf(keys.cells[i], keys.text)});
  }
  if (vocabulary.isOfClasses) {
    std::ranges::sort(candidates, {},
                      [&](const Candidate& c) { return classOrder(keys[c.number]); });
  } else {
    std::ranges::sort(candidates, [](const Candidate& a, const Candidate& b) {
      return a.count != b.count ? a.count > b.count : a.fingerprint < b.fingerprint;
    });
  }
  std::vector<Cell> chosen;
  chosen.reserve(candidates.size());
  for (const Candidate& candidate : candidates) chosen.push_back(keys.cells[candidate.number]);
  return chosen;
}

}  // namespace

int32_t Vocabulary::partNamed(const std::string& partName) {
  const auto found = std::ranges::find(parts, partName, &Part::name);
  if (found != parts.end()) return static_cast<int32_t>(found - parts.begin());
  parts.push_back({partName, isHashed || isOfClasses ? -1 : size++, {}});
  return static_cast<int32_t>(parts.size()) - 1;
}

void Vocabulary::findIds(int32_t part, Cells keys, std::span<int32_t> ids) const {
  const Part& own = parts[part];
  if (!isHashed) {
    own.ids.findValues(keys, own.unknown + 1, ids);
    for (int32_t& id : ids) --id;
    return;
  }
  const uint64_t seed = hashOfText(own.name);
  for (size_t i = 0; i < keys.size(); ++i) {
    ids[i] = static_cast<int32_t>((hashOfText(keys[i], seed) >> 32) * size >> 32);
  }
}

void Vocabulary::admit(std::vector<KeyMap>& counts, math::ThreadPool& pool) {
  const int partCount = static_cast<int>(counts.size());
  std::vector<std::vector<Cell>> chosen(partCount);
  pool.forEachInTurn(partCount, [&](int64_t part) {
    chosen[part] = chooseKeys(*this, parts[part].ids, counts[part]);
  });
  std::vector<int32_t> firstIds;
  for (const std::vector<Cell>& keys : chosen) {
    if (size + std::ssize(keys) >= std::numeric_limits<int32_t>::max()) {
      throw math::Error("vocabulary \"{}\" has over 2^31 ids; raise min_count, or hash", name);
    }
    firstIds.push_back(std::exchange(size, size + static_cast<int32_t>(keys.size())));
  }
  pool.forEachInTurn(partCount, [&](int64_t part) {
    std::vector<int32_t> values(chosen[part].size());
    std::iota(values.begin(), values.end(), firstIds[part] + 1);
    KeyMap& ids = parts[part].ids;
    ids.reserve((ids.size() + values.size()) * 3 / 2);  // room shortens the search for a rare key
    ids.add({chosen[part], counts[part].keys().text.data()}, values);
    counts[part] = KeyMap();
  });
}

std::vector<std::string> Vocabulary::keys() const {
  if (isHashed) return {};
  std::vector<std::string> keys(size);
  for (const Part& part : parts) {
    const std::string prefix = part.name.empty() ? "" : part.name + "=";
    if (part.unknown >= 0) keys[part.unknown] = prefix + "<unknown>";
    for (size_t number = 0; const int32_t value : part.ids.values()) {
      keys[value - 1] = prefix + std::string(part.ids.keys()[number++]);
    }
  }
  return keys;
}

std::vector<int32_t> Vocabulary::unknownIds() const {
  if (isHashed || isOfClasses) return {};
  std::vector<int32_t> unknowns(size);
  for (const Part& part : parts) {
    unknowns[part.unknown] = part.unknown;
    for (const int32_t value : part.ids.values()) unknowns[value - 1] = part.unknown;
  }
  return unknowns;
}

}  // namespace gserver
