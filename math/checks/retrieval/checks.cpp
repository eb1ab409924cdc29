#include <algorithm>

#include "math/best_matches.h"
#include "math/checks/trial.h"
#include "math/error.h"

namespace math::checks {
namespace {

struct Search {
  int queries;
  int candidates;
  int k;
};

// Small whole numbers give exact scores, and many ties.
void checkSearch(Device& device, const Search& search) {
  constexpr int kWidth = 5;
  std::mt19937 random(search.candidates);
  const auto draw = [&](int rows) {
    std::vector<float> values(static_cast<size_t>(rows) * kWidth);
    for (float& value : values) value = static_cast<float>(random() % 13) - 6;
    return values;
  };
  const std::vector<float> queries = draw(search.queries), candidates = draw(search.candidates);
  // Later queries have more barred, so that their list must grow.
  const auto isBarred = [](int64_t query, int id) { return (id * 7 + query) % 500 < query; };
  std::vector<int32_t> barred;
  int64_t answered = 0;
  BestMatches(device, 1, candidates, kWidth, search.k)
      .search(
          queries,
          [&](int64_t query) {
            barred.clear();
            for (int id = 0; id < search.candidates; ++id) {
              if (isBarred(query, id)) barred.push_back(id);
            }
            return std::span<const int32_t>(barred);
          },
          [&](int64_t query, std::span<const Match> found) {
            std::vector<Match> wanted;
            for (int id = 0; id < search.candidates; ++id) {
              if (isBarred(query, id)) continue;
              const double score = sumOver(0, kWidth, [&](int c) {
                return queries[query * kWidth + c] * candidates[id * kWidth + c];
              });
              wanted.push_back({id, static_cast<float>(score)});
            }
            std::ranges::sort(wanted, isBetter);
            wanted.resize(std::min<size_t>(wanted.size(), search.k));
            if (query != answered++ || found.size() != wanted.size() ||
                !std::ranges::equal(found, wanted, [](const Match& a, const Match& b) {
                  return a.candidate == b.candidate && a.score == b.score;
                })) {
              throw Error("query {} has the wrong {} best of {} candidates", query, search.k,
                          search.candidates);
            }
          });
  if (answered != search.queries) throw Error("only {} queries were answered", answered);
}

}  // namespace

void addRetrievalChecks(Checks& checks) {
  checks.push_back({"bestMatches", [](Device& device) {
                      for (const Search& search :
                           {Search{1, 1, 3}, {520, 37, 10}, {3, 4200, 1}, {3, 4200, 600}}) {
                        checkSearch(device, search);
                      }
                    }});
}

}  // namespace math::checks
