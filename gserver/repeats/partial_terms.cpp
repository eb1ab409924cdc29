#include "gserver/repeats/partial_terms.h"

namespace gserver {
namespace {

class FirstTerm final : public Projection {
 public:
  explicit FirstTerm(std::unique_ptr<Layer> layer) : layer_(std::move(layer)) {}

  void plan(BatchPlan& plan) const override { layer_->plan(plan); }
  void forward(Step& step, const Target& /*y*/) override { layer_->forward(step); }
  void backward(Step& step, const View& /*dy*/) override { layer_->backward(step); }

 private:
  std::unique_ptr<Layer> layer_;
};

// Scattered ranges are copied together, since one deep product is faster than several shallow ones.
class ProductWithRows final : public Projection {
 public:
  ProductWithRows(const Signal& x, const Parameter& weight, const std::vector<RowRange>& ranges)
      : x_(x), weight_(weight) {
    for (const RowRange& range : ranges) {
      if (!ranges_.empty() && ranges_.back().first + ranges_.back().count == range.first) {
        ranges_.back().count += range.count;
      } else {
        ranges_.push_back(range);
      }
    }
  }

  void forward(Step& step, const Target& y) override {
    const View whole = step.value(weight_);
    if (ranges_.size() == 1) {
      factor_ = firstRangeOf(whole);
    } else {
      factor_ = step.scratchLike({.rows = x_.width, .columns = whole.columns});
      forEachRange(whole, factor_, [&](const View& apart, const View& joined) {
        step.copy(assign(joined), apart);
      });
    }
    step.multiply(y, step.value(x_), factor_);
  }

  void backward(Step& step, const View& dy) override {
    if (x_.needsGradient) step.multiply(step.toGradient(x_), dy, Transposed{factor_});
    if (!weight_.isTrained) return;
    const Transposed x{step.value(x_)};
    if (ranges_.size() == 1) return step.multiply(addTo(firstRangeOf(weight_.gradient)), x, dy);
    const View gradient = step.scratchLike(factor_);
    step.multiply(assign(gradient), x, dy);
    forEachRange(weight_.gradient, gradient,
                 [&](const View& apart, const View& joined) { step.copy(addTo(apart), joined); });
  }

 private:
  View firstRangeOf(const View& whole) const {
    return whole.rowRange(ranges_.front().first, ranges_.front().count);
  }

  template <class Visit>
  void forEachRange(const View& whole, const View& joined, const Visit& visit) const {
    int64_t row = 0;
    for (const auto& [first, count] : ranges_) {
      visit(whole.rowRange(first, count), joined.rowRange(row, count));
      row += count;
    }
  }

  const Signal& x_;
  const Parameter& weight_;
  std::vector<RowRange> ranges_;
  View factor_;
};

}  // namespace

std::unique_ptr<Projection> asFirstTerm(std::unique_ptr<Layer> layer) {
  return std::make_unique<FirstTerm>(std::move(layer));
}

std::unique_ptr<Projection> makeProductWithRows(const Signal& x, const Parameter& weight,
                                                const std::vector<RowRange>& ranges) {
  return std::make_unique<ProductWithRows>(x, weight, ranges);
}

}  // namespace gserver
