#include <algorithm>
#include <cmath>
#include <map>

#include "math/checks/trial.h"
#include "math/error.h"
#include "math/row_totals.h"

namespace math::checks {
namespace {

constexpr int kRows = 150;
constexpr int kIds = 60;

// A look-up and some weighted sparse rows, which share their ids.
class TotalsTrial : Recorder {
 public:
  TotalsTrial(Device& device, int width) : device_(device), width_(width), random_(width) {
    std::vector<int32_t> starts{0};
    for (int row = 0; row < kRows; ++row) {
      starts.push_back(starts.back() + (row == 7 ? 90 : draw(4)));
    }
    addTerms({});
    addTerms(starts);
    ids_ = scratch({.rows = kIds, .columns = 1});
    ids_.live = {scratch({.rows = 1, .columns = 1}).buffer, 0, true};
    totals_ = recordRowTotals(*this, terms_, kIds, ids_,
                              [this](const View& shape) { return scratch(shape); });
  }

  // The second run finds what the first has left.
  void run() {
    const auto program = device_.compile(finish(), {});
    for (int run = 0; run < 2; ++run) {
      program->runOnce();
      compare();
    }
  }

 private:
  struct Total {
    std::vector<double> sums;
    double largest = 0;
  };

  int draw(int end) { return static_cast<int>(random_() % end); }

  View scratch(const View& shape) {
    View view = matrices_.emplace_back(Matrix::create(device_, shape.rows, shape.columns))->view();
    view.live = shape.live;
    return view;
  }

  template <class Element>
  View upload(const std::vector<Element>& elements, int columns = 1) {
    if (elements.empty()) return {};
    const View view = scratch({.rows = std::ssize(elements) / columns, .columns = columns});
    device_.write(view, elements.data());
    return view;
  }

  // Each id has weights of a size of its own. One row of the look-up is not finite.
  void addTerms(const std::vector<int32_t>& starts) {
    std::vector<float> rows(static_cast<size_t>(kRows) * width_), weights;
    for (float& value : rows) value = std::ldexp(static_cast<float>(draw(2001) - 1000), -draw(9));
    if (starts.empty()) rows.back() = NAN;
    std::vector<int32_t> ids;
    for (int row = 0; row < kRows; ++row) {
      for (int left = starts.empty() ? 1 : starts[row + 1] - starts[row]; left > 0; --left) {
        const int id = ids.emplace_back(row + 1 == kRows ? 3 : draw(draw(kIds) + 2) - 1);
        const float weight = starts.empty() ? 1 : weights.emplace_back(std::ldexp(-1.0F, id - 30));
        if (id >= 0)
          addTerm(wanted_[id], weight, std::span(rows).subspan(size_t{1} * row * width_));
      }
    }
    terms_.push_back(
        {{upload(starts), upload(ids), upload(weights), std::ssize(ids)}, upload(rows, width_)});
  }

  void addTerm(Total& total, double weight, std::span<const float> row) const {
    total.sums.resize(width_);
    for (int c = 0; c < width_; ++c) {
      total.sums[c] += weight * row[c];
      total.largest = std::max(total.largest, std::abs(weight * row[c]));
    }
  }

  void compare() const {
    int32_t count = 0;
    std::vector<int32_t> ids(kIds);
    std::vector<float> totals(static_cast<size_t>(kIds) * width_);
    device_.read(ids_.liveCount(), &count);
    device_.read(ids_, ids.data());
    device_.read(totals_, totals.data());
    if (count != std::ssize(wanted_)) throw Error("{} ids, not {}", count, wanted_.size());
    for (const auto& [id, total] : wanted_) {
      const auto place = std::find(ids.begin(), ids.begin() + count, id) - ids.begin();
      if (place == count) throw Error("id {} is not listed", id);
      for (int c = 0; c < width_; ++c) {
        const double got = totals[place * width_ + c], sum = total.sums[c];
        const bool isRight =
            std::isnan(total.sums.back())
                ? std::isnan(got)
                : std::abs(got - sum) <= 1e-7 * std::abs(sum) + 1e-9 * total.largest;
        if (!isRight) throw Error("column {} of id {} is {}, not {}", c, id, got, sum);
      }
    }
  }

  Device& device_;
  int width_;
  std::mt19937 random_;
  std::vector<std::unique_ptr<Matrix>> matrices_;
  std::vector<Terms> terms_;
  std::map<int32_t, Total> wanted_;
  View ids_, totals_;
};

}  // namespace

void addTotalsChecks(Checks& checks) {
  checks.push_back({"rowTotals", [](Device& device) {
                      for (const int width : {1, 5, 16, 70}) TotalsTrial(device, width).run();
                    }});
}

}  // namespace math::checks
