#include "math/checks/trial.h"

#include <array>
#include <bit>
#include <cmath>

#include "math/error.h"

namespace math::checks {
namespace {

constexpr float kGuard = 12345;

double decode(const Array& array, float element) {
  return array.holdsInts ? static_cast<double>(std::bit_cast<int32_t>(element)) : element;
}

bool isClose(double got, double wanted) {
  constexpr double kTolerance = 3e-5;
  if (std::isnan(wanted)) return std::isnan(got);
  if (std::isinf(static_cast<float>(wanted))) return got == static_cast<float>(wanted);
  return std::abs(got - wanted) <= kTolerance * (1 + std::abs(wanted));
}

}  // namespace

double Array::operator()(int row, int column) const {
  return decode(*this, contents[view.offset + row * view.stride + column]);
}

Trial::Trial(Device& device, Form form)
    : rows(form.rows),
      columns(form.columns),
      adds(form.adds),
      device_(device),
      replayed_(form.replayed),
      capacity_(form.rows + (form.padded ? 3 : 0)),
      random_(form.rows * 1000 + form.columns) {
  setOrigin("the check");
  if (!form.padded) return;
  const View count = ints({rows});
  live_ = {count.buffer, count.offset};
}

Array& Trial::make(int live, int capacity, int width, bool holdsInts, const Formula& value) {
  // Single columns stay packed, as index tables are. Some widths are aligned, as libraries like.
  const int margin = width == 1 ? 0 : width % 4 == 0 ? 4 : 1;
  Array& array = arrays_.emplace_back();
  array.matrix = Matrix::create(device_, capacity + 2, width + 3 * margin);
  array.view = array.matrix->view().rowRange(1, capacity).columnRange(margin, width);
  array.liveRows = live;
  array.holdsInts = holdsInts;
  array.contents.assign((capacity + 2) * array.view.stride, kGuard);
  for (int row = 0; row < capacity; ++row) {
    for (int column = 0; column < width; ++column) {
      const double x = value(row, column);
      array.contents[array.view.offset + row * array.view.stride + column] =
          holdsInts ? std::bit_cast<float>(static_cast<int32_t>(x)) : static_cast<float>(x);
    }
  }
  device_.write(array.matrix->view(), array.contents.data());
  return array;
}

Formula Trial::uniform(double low, double high) {
  return [=, this](int, int) { return std::uniform_real_distribution(low, high)(random_); };
}

int Trial::draw(int low, int end) { return std::uniform_int_distribution(low, end - 1)(random_); }

std::vector<int> Trial::spanStarts(int count) {
  std::vector<int> starts = {0};
  for (int i = 0; i < count; ++i) starts.push_back(starts.back() + draw(0, i % 4 == 0 ? 40 : 3));
  return starts;
}

const Array& Trial::fixed(int rowCount, int width, const Formula& value) {
  return make(rowCount, rowCount, width, false, value);
}

const Array& Trial::table(int rowCount, int width, double low, double high) {
  return fixed(rowCount, width, uniform(low, high));
}

const Array& Trial::ints(const std::vector<int>& values, int width) {
  const int count = static_cast<int>(values.size()) / width;
  return make(count, count, width, true, [&](int r, int c) { return values[r * width + c]; });
}

const Array& Trial::batch(int width, const Formula& value) {
  Array& array =
      make(rows, capacity_, width, false, [&](int r, int c) { return r < rows ? value(r, c) : 0; });
  array.view.live = live_;
  return array;
}

const Array& Trial::input(int width, double low, double high) {
  return batch(width, uniform(low, high));
}

const Array& Trial::ids(int low, int end) {
  // A kernel that used the padding's ids would go far astray.
  Array& array = make(rows, capacity_, 1, true,
                      [&](int r, int) { return r < rows ? draw(low, end) : INT32_MAX; });
  array.view.live = live_;
  return array;
}

const Array& Trial::output(int width) {
  Array& array = make(rows, capacity_, width, false, uniform(-2, 2));
  array.view.live = live_;
  return array;
}

void Trial::expect(const Array& array, const Formula& wanted) { compare(array, wanted, false); }

void Trial::expectPut(const Array& array, const Formula& wanted) {
  compare(
      array, [&](int r, int c) { return wanted(r, c) + (adds ? array(r, c) : 0); }, !adds);
}

void Trial::compare(const Array& array, const Formula& wanted, bool isAssigned) {
  if (!program_) {
    // A back end may compile a program that has a feed into other code than one that runs once.
    constexpr size_t kFeedBytes = 16;
    const auto feed = device_.allocate(kFeedBytes);
    program_ = device_.compile(finish(), replayed_ ? Feed{feed.get(), kFeedBytes} : Feed{});
    program_->runOnce();
  }
  const View& view = array.view;
  const auto after = array.matrix->hostRows(0, view.rows + 2);
  for (int64_t i = 0; i < std::ssize(after); ++i) {
    const auto row = static_cast<int>(i / view.stride - 1);
    const auto column = static_cast<int>(i % view.stride - view.offset % view.stride);
    const bool isInside = row >= 0 && row < view.rows && column >= 0 && column < view.columns;
    double expected = decode(array, array.contents[i]);
    if (isInside && row < array.liveRows) {
      expected = wanted(row, column);
    } else if (isInside && isAssigned && !device_.traits().isHost) {
      expected = 0;
    }
    if (isClose(decode(array, after[i]), expected)) continue;
    throw Error("at {} x {}{}{}, element ({}, {}) is {}, expected {}", rows, columns,
                adds ? ", adding" : "", capacity_ > rows ? ", padded" : "", row, column,
                decode(array, after[i]), expected);
  }
}

void addCheck(Checks& checks, const std::string& name, std::function<void(Trial&)> body) {
  static constexpr auto kForms = std::to_array<Trial::Form>({
      {0, 5, false, false},
      {0, 5, false, true},
      {1, 1, false, false},
      {7, 1, true, true},
      {37, 1, false, true},
      {5, 3, true, false},
      {6, 16, false, true},
      {33, 17, true, true},
      {21, 64, true, true},
      {1, 1031, false, false},
      {70, 131, false, true, true},
  });
  checks.push_back({name, [body = std::move(body)](Device& device) {
                      for (const Trial::Form& form : kForms) {
                        Trial trial(device, form);
                        body(trial);
                      }
                    }});
}

double sumOver(int begin, int end, const std::function<double(int)>& term) {
  double sum = 0;
  for (int i = begin; i < end; ++i) sum += term(i);
  return sum;
}

}  // namespace math::checks

std::vector<math::PrimitiveCheck> math::primitiveChecks() {
  checks::Checks all;
  for (const auto add :
       {checks::addMemoryChecks, checks::addProductChecks, checks::addElementChecks,
        checks::addRowChecks, checks::addIndexingChecks, checks::addOptimizerChecks,
        checks::addCoreChecks, checks::addEvaluatorsChecks, checks::addImageChecks,
        checks::addRecommenderChecks, checks::addRecurrentChecks, checks::addRetrievalChecks,
        checks::addSequenceChecks, checks::addTotalsChecks}) {
    add(all);
  }
  return all;
}
