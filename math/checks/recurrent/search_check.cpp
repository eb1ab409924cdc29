// All the kernels of a beam search, against a search that keeps whole paths.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "math/checks/trial.h"
#include "math/kernels/recurrent/kernels.h"

namespace math::checks {
namespace {

constexpr int kBeam = 3;
constexpr int kResults = 2;
constexpr int kSteps = 6;
constexpr int kWords = 5;
constexpr int kEndWord = 1;

struct Path {
  double score = 0;
  std::vector<int> words = {};
  std::vector<int> slots = {};
};

std::vector<int> likeliestWords(const Array& probabilities, int row) {
  std::vector<int> words(kWords);
  std::iota(words.begin(), words.end(), 0);
  std::ranges::stable_sort(words, std::greater(),
                           [&](int word) { return probabilities(row, word); });
  words.resize(kBeam);
  return words;
}

void keepBest(std::vector<Path>& paths, size_t most) {
  std::ranges::stable_sort(paths, std::greater(), &Path::score);
  paths.resize(std::min(most, paths.size()));
}

std::vector<Path> search(const std::vector<const Array*>& probabilities, int sample) {
  std::vector<Path> live(1), done;
  double lowest = 0;
  for (int step = 0; !live.empty(); ++step) {
    std::vector<Path> grown;
    for (int slot = 0; slot < std::ssize(live); ++slot) {
      for (const int word : likeliestWords(*probabilities[step], sample * kBeam + slot)) {
        Path path = live[slot];
        path.score += std::log((*probabilities[step])(sample * kBeam + slot, word));
        path.words.push_back(word);
        path.slots.push_back(slot);
        (word == kEndWord || step + 1 == kSteps ? done : grown).push_back(path);
      }
    }
    keepBest(live = grown, kBeam);
    if (live.empty()) break;
    std::erase_if(done, [&](const Path& path) { return path.score < live.back().score; });
    for (const Path& path : done) lowest = std::min(lowest, path.score);
    if (done.size() >= kBeam && lowest >= live.front().score) live.clear();
  }
  keepBest(done, kResults);
  return done;
}

// The elements of a list, and then zeros.
template <class Element>
Formula listed(const std::vector<Element>& list) {
  return [&](int r, int) { return r < std::ssize(list) ? list[r] : 0; };
}

}  // namespace

void checkBeamSearch(Trial& t) {
  const auto zeros = [&](int rows, int width = 1) -> const Array& {
    return t.ints(std::vector<int>(static_cast<size_t>(rows) * width), width);
  };
  const View eachSample = t.input(1);
  const View once{.rows = 1, .columns = 1};
  const int results = t.rows * kResults;
  const Array &scores = t.output(3 * kBeam + 1), &finished = zeros(t.rows, 3 * kBeam + 1);
  const Array &trail = zeros(t.rows, 2 * kBeam * kSteps), &progress = zeros(1, 2),
              &samples = t.ints({t.rows});
  std::vector<const Array*> probabilities;
  for (int step = 0; step < kSteps; ++step) {
    const Array& p = *probabilities.emplace_back(&t.table(t.rows * kBeam, kWords, 0.01, 1));
    std::vector<int> candidates;
    for (int row = 0; row < t.rows * kBeam; ++row) {
      std::ranges::copy(likeliestWords(p, row), std::back_inserter(candidates));
    }
    t.launch(kernels::advanceBeams, eachSample, update(scores), update(finished), update(trail),
             update(zeros(t.rows * kBeam)), update(zeros(t.rows * kBeam)), p,
             t.ints(candidates, kBeam), progress, kBeam, kEndWord, kSteps, 1);
    t.launch(kernels::finishSearchStep, once, update(progress), update(zeros(1, kClockWords)),
             scores, samples);
  }
  const Array &words = zeros(results * kSteps), &slots = zeros(results * kSteps);
  t.launch(kernels::traceResults, eachSample, update(words), update(slots), finished, trail, kBeam,
           kResults, kSteps);
  const Array &resultCount = zeros(1), &firstResults = zeros(t.rows + 1), &places = zeros(results);
  const Array& resultScores = t.table(results, 1, 0, 0);
  t.launch(kernels::listResults, once, update(resultCount), update(firstResults), update(places),
           update(resultScores), scores, finished, samples, kBeam, kResults);
  std::vector<int> paddedStarts(results + 1);
  for (int i = 0; i <= results; ++i) paddedStarts[i] = i * kSteps;
  const Array &rowCount = zeros(1), &rowIds = zeros(results * kSteps), &starts = zeros(results + 1);
  const Array& sampleStarts = zeros(t.rows + 1);
  t.launch(kernels::listMarkedRows, once, update(rowCount), update(rowIds), update(starts),
           update(sampleStarts), words, t.ints(paddedStarts), places, resultCount, firstResults,
           samples);

  std::vector<int> allWords(static_cast<size_t>(results) * kSteps, -1), allSlots = allWords,
                                                                        allRows;
  std::vector<int> allFirsts = {0}, allStarts = {0}, allSampleStarts = {0};
  std::vector<double> allScores;
  for (int sample = 0; sample < t.rows; ++sample) {
    int first = sample * kResults * kSteps;
    for (const Path& path : search(probabilities, sample)) {
      std::ranges::copy(path.words, allWords.begin() + first);
      std::ranges::copy(path.slots, allSlots.begin() + first);
      for (int k = 0; k < std::ssize(path.words); ++k) allRows.push_back(first + k);
      allStarts.push_back(static_cast<int>(allRows.size()));
      allScores.push_back(path.score);
      first += kSteps;
    }
    allFirsts.push_back(static_cast<int>(allScores.size()));
    allSampleStarts.push_back(allStarts.back());
  }
  t.expect(progress, [](int, int c) { return c == 0 ? kSteps : 0; });
  t.expect(words, listed(allWords));
  t.expect(slots, listed(allSlots));
  t.expect(firstResults, listed(allFirsts));
  t.expect(resultScores, listed(allScores));
  t.expect(rowCount, [&](int, int) { return allStarts.back(); });
  t.expect(rowIds, listed(allRows));
  t.expect(starts, listed(allStarts));
  t.expect(sampleStarts, listed(allSampleStarts));
}

}  // namespace math::checks
