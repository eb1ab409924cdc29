#include "gserver/parameters/stored_array.h"

#include <algorithm>
#include <vector>

#include "math/cluster/communicator.h"

namespace gserver {
namespace {

// Calls copy(rectangle, done) for the partial first row, the whole rows and the partial last row.
template <class Copy>
void forEachRectangle(const math::View& view, int64_t first, int64_t count, const Copy& copy) {
  for (int64_t done = 0; done < count;) {
    const int64_t row = (first + done) / view.columns;
    const int64_t column = (first + done) % view.columns;
    const int64_t wholeRows = column == 0 ? (count - done) / view.columns : 0;
    const math::View part = wholeRows > 0
                                ? view.rowRange(row, wholeRows)
                                : view.rowRange(row, 1).columnRange(
                                      column, std::min(count - done, view.columns - column));
    copy(part, done);
    done += part.rows * part.columns;
  }
}

// Calls visit(its owner, done, length) for each row's part of the elements.
template <class Visit>
void forEachRow(int64_t columns, int ranks, int64_t first, int64_t count, const Visit& visit) {
  auto owner = static_cast<int>(first / columns % ranks);
  for (int64_t done = 0, length = columns - first % columns; done < count; length = columns) {
    visit(owner, done, std::min(length, count - done));
    done += length;
    if (++owner == ranks) owner = 0;
  }
}

int64_t heldBefore(int64_t element, int64_t columns, const math::Communicator& ranks) {
  const int64_t row = element / columns;
  return (row + ranks.size() - 1 - ranks.rank()) / ranks.size() * columns +
         (row % ranks.size() == ranks.rank() ? element % columns : 0);
}

}  // namespace

void StoredArray::read(int64_t first, std::span<float> values) const {
  const int64_t count = std::ssize(values);
  if (isLocal()) {
    return forEachRectangle(view_, first, count, [&](const math::View& part, int64_t done) {
      device_->read(part, values.data() + done);
    });
  }
  math::Communicator& ranks = *sharding_.ranks;
  const int64_t start = heldBefore(first, view_.columns, ranks);
  std::vector<float> own(heldBefore(first + count, view_.columns, ranks) - start);
  held().read(start, own);
  const auto all = ranks.allGather<float>(own);
  std::vector<int64_t> taken(ranks.size());
  forEachRow(view_.columns, ranks.size(), first, count,
             [&](int owner, int64_t done, int64_t length) {
               std::copy_n(&all[owner][taken[owner]], length, &values[done]);
               taken[owner] += length;
             });
}

void StoredArray::write(int64_t first, std::span<const float> values) const {
  const int64_t count = std::ssize(values);
  if (isLocal()) {
    return forEachRectangle(view_, first, count, [&](const math::View& part, int64_t done) {
      device_->write(part, values.data() + done);
    });
  }
  const math::Communicator& ranks = *sharding_.ranks;
  std::vector<float> own;
  forEachRow(view_.columns, ranks.size(), first, count,
             [&](int owner, int64_t done, int64_t length) {
               if (owner == ranks.rank())
                 own.insert(own.end(), &values[done], &values[done] + length);
             });
  held().write(heldBefore(first, view_.columns, ranks), own);
}

bool StoredArray::holds(int64_t element) const {
  return isLocal() || element / view_.columns % sharding_.ranks->size() == sharding_.ranks->rank();
}

StoredArray StoredArray::held() const {
  if (isLocal()) return *this;
  return {*device_, view_.rowRange(0, heldBefore(sharding_.wholeRows, 1, *sharding_.ranks))};
}

void StoredArray::forEachPiece(const std::function<void(int64_t, std::span<float>)>& visit) const {
  constexpr int64_t kPieceValues = 1 << 18;
  std::vector<float> piece;
  for (int64_t first = 0; first < size(); first += kPieceValues) {
    piece.resize(std::min(kPieceValues, size() - first));
    read(first, piece);
    visit(first, piece);
  }
}

}  // namespace gserver
