#include <algorithm>

#include "math/catalogue.h"
#include "math/checks/trial.h"
#include "math/error.h"
#include "math/gpu_catalogue.h"

namespace math::checks {
namespace {

struct Search {
  int queries;
  int candidates;
  int k;
  int spread = 6;  // of the values; the smaller, the more ties
};

// Small whole numbers give exact scores, and many ties.
void checkSearch(Device& device, decltype(&Catalogue::on) make, const Search& search) {
  constexpr int kWidth = 5;
  std::mt19937 random(search.candidates);
  const auto draw = [&](int rows) {
    std::vector<float> values(static_cast<size_t>(rows) * kWidth);
    for (float& value : values)
      value =
          static_cast<float>(static_cast<int>(random() % (2 * search.spread + 1)) - search.spread);
    return values;
  };
  const std::vector<float> queries = draw(search.queries), candidates = draw(search.candidates);
  const auto catalogue = make(device, search.candidates, kWidth);
  const size_t half = search.candidates / 2;
  catalogue->set(half, std::span(candidates).subspan(half * kWidth));
  catalogue->set(0, std::span(candidates).first(half * kWidth));

  std::vector<std::vector<int32_t>> barred(search.queries);
  Catalogue::Lists wanted(search.queries);
  for (int query = 0; query < search.queries; ++query) {
    for (int id = 0; id < search.candidates; ++id) {
      if ((id * 7 + query) % 500 < query) {
        barred[query].push_back(id);
        continue;
      }
      const double score = sumOver(0, kWidth, [&](int c) {
        return queries[query * kWidth + c] * candidates[id * kWidth + c];
      });
      wanted[query].push_back({id, static_cast<float>(score)});
    }
    std::ranges::sort(wanted[query], isBetter);
    wanted[query].resize(std::min<size_t>(wanted[query].size(), search.k));
  }

  ThreadPool pool(1);
  // The later search has more barred, so that their list must grow.
  for (const size_t count : {1, search.queries}) {
    const Catalogue::Lists found = catalogue->search(
        std::span(queries).first(count * kWidth), std::span(barred).first(count), search.k, pool);
    if (!std::ranges::equal(found, std::span(wanted).first(count))) {
      throw Error("{} queries get the wrong {} best of {} candidates", count, search.k,
                  search.candidates);
    }
  }
}

void checkBestMatches(Device& device) {
  constexpr Search kSearches[] = {{1, 1, 3},           {520, 37, 10},    {3, 4200, 1},
                                  {3, 4200, 600},      {20, 700, 10, 0}, {20, 700, 30, 1},
                                  {20, 700, 100, 1000}};
  for (const Search& search : kSearches) checkSearch(device, Catalogue::on, search);
  // So that a machine without a GPU tries its kernels too.
  if (device.traits().isHost) checkSearch(device, makeGpuCatalogue, kSearches[1]);
}

}  // namespace

void addRetrievalChecks(Checks& checks) { checks.push_back({"bestMatches", checkBestMatches}); }

}  // namespace math::checks
