#include "gserver/layers/image/resampling.h"

#include <algorithm>
#include <utility>

#include "math/kernels/image/kernels.h"

namespace gserver::image {
namespace {

constexpr int kFirstWeightRow = 2;
constexpr int kMostPixels = math::dialect::declared::kMostExactPlaces;

void requireFewEnough(int64_t terms) {
  constexpr int64_t kMostTerms = 1 << 26;
  if (terms <= kMostTerms) return;
  throw math::Error("its windows along one axis cover more than {} pixels in all", kMostTerms);
}

}  // namespace

AxisMap AxisMap::transposed() const {
  return {to, from, [list = listTerms](const AddTerm& add) {
            list([&](int pixel, int source, float weight) { add(source, pixel, weight); });
          }};
}

Resampling::Taps::Taps(Schema& schema, const AxisMap& map, int lineCount)
    : from(map.from), to(map.to), lines(lineCount) {
  std::vector<int> firsts(to), counts(to);
  int64_t terms = 0;
  map.listTerms([&](int pixel, int source, float /*weight*/) {
    if (counts[pixel]++ == 0) firsts[pixel] = source;
    most = std::max(most, counts[pixel]);
    requireFewEnough(++terms);
  });
  requireFewEnough(int64_t{most} * to);
  // A pixel that draws on none looks where its neighbour does, which is quicker to load.
  for (int pixel = 1; pixel < to; ++pixel) {
    if (counts[pixel] == 0) firsts[pixel] = firsts[pixel - 1];
  }
  const int64_t columns = int64_t{lines} * to;
  numbers.resize((kFirstWeightRow + most) * columns);
  for (int64_t column = 0; column < columns; ++column) {
    const int64_t line = column / to;
    numbers[column] = static_cast<float>(line * from + firsts[column % to]);
    numbers[columns + column] = static_cast<float>(counts[column % to]);
  }
  map.listTerms([&](int pixel, int source, float weight) {
    for (int64_t column = pixel; column < columns; column += to) {
      numbers[(kFirstWeightRow + source - firsts[pixel]) * columns + column] = weight;
    }
  });
  rows = schema.addSteadyExtent();
  table = schema.addDense(rows, columns);
}

Resampling::Resampling(Schema& schema, const Signal& x, const AxisMap& down, const AxisMap& across)
    : x_(x), channels_(x.width / down.from / across.from) {
  if (const int side = std::max({down.from, down.to, across.from, across.to}); side > kMostPixels) {
    throw math::Error("an image has a side of {} pixels, but {} is the most", side, kMostPixels);
  }
  passes_.push_back(makePass(schema, down, across));
  if (x.needsGradient) passes_.push_back(makePass(schema, down.transposed(), across.transposed()));
}

Resampling::Pass Resampling::makePass(Schema& schema, const AxisMap& down, const AxisMap& across) {
  constexpr int kColumnsInBand = 256, kLongestBand = 1 << 14;
  const int lines = std::max(1, std::min(kColumnsInBand / across.to, kLongestBand / across.from));
  return {{schema, down, 1}, {schema, across, lines}};
}

void Resampling::plan(BatchPlan& plan) const {
  for (const Pass& pass : passes_) {
    for (const Taps* taps : {&pass.down, &pass.across}) {
      plan.setCount(taps->rows, kFirstWeightRow + taps->most);
      plan.borrow(taps->table, taps->numbers);
    }
  }
}

void Resampling::forward(Step& step, const View& y) const {
  record(step, passes_.front(), assign(y), step.value(x_));
}

void Resampling::backward(Step& step, const View& dy) const {
  if (x_.needsGradient) record(step, passes_.back(), step.toGradient(x_), dy);
}

// Of the two orders of the axes it takes that with the smaller image in between, or else that in
// which the slower pass, across, has fewer lines.
void Resampling::record(Step& step, const Pass& pass, const Target& target,
                        const View& source) const {
  const Taps &down = pass.down, &across = pass.across;
  const auto goDown = [&](const Target& y, const View& x, int width) {
    step.map(kernels::resampleDown, y, x, step.table(down.table), width, down.from, down.to);
  };
  const auto goAcross = [&](const Target& y, const View& x) {
    step.map(kernels::resampleAcross, y, x, step.table(across.table), across.lines * across.from,
             across.lines * across.to, across.most);
  };
  const std::pair afterAcross{int64_t{down.from} * across.to, down.from};
  const std::pair afterDown{int64_t{down.to} * across.from, down.to};
  const View between =
      step.scratch(x_.rows.extent, channels_ * std::min(afterAcross, afterDown).first);
  if (afterAcross < afterDown) {
    goAcross(assign(between), source);
    goDown(target, between, across.to);
  } else {
    goDown(assign(between), source, across.from);
    goAcross(target, between);
  }
}

}  // namespace gserver::image
