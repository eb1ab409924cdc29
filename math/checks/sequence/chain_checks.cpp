#include <algorithm>
#include <cmath>

#include "math/checks/sequence/sequences.h"

namespace math::checks {
namespace {

// The forward and backward sums over the paths through one sequence, with no rescaling.
// `weight(step, from, to)` is a path's factor at a step. It starts from -1, and ends in -1.
struct PathSums {
  using Weight = std::function<double(int step, int from, int to)>;

  PathSums(int steps, int states, const Weight& weight)
      : upTo(steps, std::vector<double>(states)), onward(upTo) {
    for (int t = 0, u = steps - 1; t < steps; ++t, --u) {
      for (int j = 0; j < states; ++j) {
        const auto arriving = [&](int i) { return upTo[t - 1][i] * weight(t, i, j); };
        const auto leaving = [&](int k) { return weight(u + 1, j, k) * onward[u + 1][k]; };
        upTo[t][j] = t == 0 ? weight(0, -1, j) : sumOver(0, states, arriving);
        onward[u][j] = t == 0 ? weight(steps, j, -1) : sumOver(0, states, leaving);
      }
    }
    if (steps > 0) total = sumOver(0, states, [&](int j) { return upTo[0][j] * onward[0][j]; });
  }

  double posterior(int t, int state) const { return upTo[t][state] * onward[t][state] / total; }

  std::vector<std::vector<double>> upTo, onward;
  double total = 0;
};

int classCount(const Trial& t) { return 2 + t.columns % 37; }

void checkCrf(Trial& t) {
  const int classes = classCount(t);
  const Sequences in(t);
  std::vector<int> labels(in.steps());
  std::ranges::generate(labels, [&] { return t.draw(0, classes); });
  const auto zeros = [&](int rows) {
    return std::ref(t.fixed(rows, classes, [](int, int) { return 0; }));
  };
  const Array &x = t.table(in.steps(), classes), &scores = t.table(classes + 2, classes);
  const Array &links = zeros(classes), &back = zeros(classes), &shifts = zeros(1);
  const Array &states = zeros(in.steps()), &flows = zeros(in.steps()), &errors = zeros(in.steps());
  const Array &marks = zeros(in.steps()), &nextMarks = zeros(in.steps());
  const Array &dLinks = zeros(classes), &dScores = zeros(classes), &ids = t.ints(labels);
  const Array &y = t.output(1), &domain = t.output(classes), &weights = t.input(1, 0.5, 1);
  t.launch(kernels::crfLinks, links, assign(links), assign(back), assign(shifts), scores);
  t.launch(kernels::crfForward, domain, t.to(y), update(states), update(flows), x, scores, links,
           shifts, in.table, ids, weights);
  t.launch(kernels::crfBackward, domain, update(errors), update(flows), update(marks),
           update(nextMarks), states, back, in.table, ids, weights, 0.5);
  t.multiply(assign(dLinks), Transposed{states}, flows.view);
  t.multiply(assign(dScores), Transposed{marks}, nextMarks.view);
  t.map(kernels::crfLinkGradient, addTo(dScores), links, dLinks);

  const auto score = [&](int r, int i, int j) {
    return j < 0 ? scores(1, i) : x(r, j) + scores(i < 0 ? 0 : 2 + i, j);
  };
  std::vector<PathSums> sums;
  for (int s = 0; s < t.rows; ++s) {
    sums.emplace_back(in.length(s), classes, [&](int step, int i, int j) {
      return std::exp(score(in.starts[s] + step, i, j));
    });
  }
  const auto error = [&](int r, int c) {
    const int s = in.owners[r];
    return 0.5 * weights(s) * (sums[s].posterior(r - in.starts[s], c) - (labels[r] == c ? 1 : 0));
  };
  t.expectPut(y, [&](int s, int) {
    if (in.length(s) == 0) return 0.0;
    const auto label = [&](int r) {
      return r < in.starts[s] || r == in.starts[s + 1] ? -1 : labels[r];
    };
    const auto term = [&](int r) { return score(r, label(r - 1), label(r)); };
    return weights(s) *
           (std::log(sums[s].total) - sumOver(in.starts[s], in.starts[s + 1] + 1, term));
  });
  t.expect(errors, error);
  t.expect(dScores, [&](int i, int j) {
    return sumOver(0, in.steps(), [&](int r) {
      const int s = in.owners[r];
      const int step = r - in.starts[s];
      if (step == 0) return 0.0;
      const double through =
          sums[s].upTo[step - 1][i] * std::exp(score(r, i, j)) * sums[s].onward[step][j];
      return 0.5 * weights(s) *
             (through / sums[s].total - (labels[r - 1] == i && labels[r] == j ? 1 : 0));
    });
  });
}

// Whole numbers, so that there are ties and no rounding.
void checkBestPath(Trial& t) {
  const int classes = classCount(t);
  const Sequences in(t);
  const auto whole = [&](int, int) { return t.draw(-3, 4); };
  const Array &x = t.fixed(in.steps(), classes, whole),
              &scores = t.fixed(classes + 2, classes, whole);
  const Array& path = roomForInts(t, in.steps());
  t.launch(kernels::crfBestPath, t.output(classes), update(path),
           update(t.table(in.steps(), classes)), x, scores, in.table);
  std::vector<int> wanted;
  for (int s = 0; s < t.rows; ++s) {
    struct Path {
      double score;
      std::vector<int> ids;
    };
    std::vector<Path> paths = {{0, {}}};
    const auto extended = [&](int j, const std::function<double(int last)>& gain) {
      const auto total = [&](const Path& own) {
        return own.score + gain(own.ids.empty() ? -2 : own.ids.back());
      };
      Path best = *std::ranges::max_element(paths, {}, total);
      best.score = total(best);
      best.ids.push_back(j);
      return best;
    };
    for (int r = in.starts[s]; r < in.starts[s + 1]; ++r) {
      std::vector<Path> longer(classes);
      for (int j = 0; j < classes; ++j)
        longer[j] = extended(j, [&](int i) { return scores(2 + i, j) + x(r, j); });
      paths = longer;
    }
    const Path best = extended(-1, [&](int i) { return i < 0 ? 0 : scores(1, i); });
    wanted.insert(wanted.end(), best.ids.begin(), best.ids.end() - 1);
  }
  expectInts(t, path, wanted);
}

void checkCtc(Trial& t) {
  constexpr int kBlank = 1;
  const int classes = 1 + classCount(t);
  const Sequences in(t);
  std::vector<int> labelStarts = {0}, labels;
  int cells = 0;
  for (int s = 0; s < t.rows; ++s) {
    const int length = t.draw(0, in.length(s) * 2 / 3 + 2);
    for (int k = 0; k < length; ++k) labels.push_back((t.draw(1, classes) + kBlank) % classes);
    labelStarts.push_back(labelStarts.back() + length);
    cells += (2 * in.length(s) + 1) * (2 * length + 1) + 4;
  }
  const Array &p = t.table(in.steps(), classes, 0.3, 1), &dp = t.table(in.steps(), classes);
  const Array &y = t.output(1), &factors = t.output(1), &domain = t.output(t.columns);
  const Array &blocks = roomForInts(t, t.rows), &count = roomForInts(t, 1),
              &room = t.table(cells, 1);
  const Array &firstIds = t.ints(labelStarts), &ids = t.ints(labels);
  t.launch(kernels::ctcBlocks, kOneItem, update(blocks), update(count), in.table, firstIds,
           in.count);
  t.launch(kernels::ctcForward, domain, t.to(y), update(room), p, in.table, firstIds, ids, blocks,
           kBlank);
  t.launch(kernels::ctcBackward, domain, assign(factors), update(room), in.table, firstIds, ids,
           blocks, 2, t.adds ? 1 : 0);
  t.launch(kernels::ctcGradient, dp.view.columnRange(0, 1), addTo(dp), p, room, factors,
           t.ints(in.owners), in.table, firstIds, ids, blocks, kBlank);

  const auto states = [&](int s) { return 2 * (labelStarts[s + 1] - labelStarts[s]) + 1; };
  const auto idOf = [&](int s, int state) {
    return state % 2 == 0 ? kBlank : labels[labelStarts[s] + state / 2];
  };
  std::vector<PathSums> sums;
  for (int s = 0; s < t.rows; ++s) {
    sums.emplace_back(in.length(s), states(s), [&](int step, int i, int j) {
      if (j < 0) return i >= states(s) - 2 ? 1.0 : 0.0;
      const bool isAllowed =
          i < 0 ? j < 2 : j == i || j == i + 1 || (j == i + 2 && idOf(s, i) != idOf(s, j));
      return isAllowed ? p(in.starts[s] + step, idOf(s, j)) : 0;
    });
  }
  expectInts(t, count, {cells});
  t.expectPut(y, [&](int s, int) { return sums[s].total > 0 ? -std::log(sums[s].total) : 0; });
  t.expect(dp, [&](int r, int c) {
    const int s = in.owners[r];
    if (sums[s].total == 0) return dp(r, c);
    const double share = sumOver(0, states(s), [&](int state) {
      return idOf(s, state) == c ? sums[s].posterior(r - in.starts[s], state) : 0;
    });
    return dp(r, c) - 2 * share / p(r, c) / (t.adds ? in.length(s) : 1);
  });
}

}  // namespace

void addChainChecks(Checks& checks) {
  addCheck(checks, "crf", checkCrf);
  addCheck(checks, "crfBestPath", checkBestPath);
  addCheck(checks, "ctc", checkCtc);
}

}  // namespace math::checks
