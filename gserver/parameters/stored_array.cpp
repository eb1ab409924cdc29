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

// shares[r] is rank r's part of the values.
void interleave(const std::vector<std::vector<float>>& shares, int64_t columns, int64_t first,
                std::span<float> values) {
  std::vector<int64_t> taken(shares.size());
  forEachRow(columns, static_cast<int>(shares.size()), first, std::ssize(values),
             [&](int owner, int64_t done, int64_t length) {
               std::copy_n(&shares[owner][taken[owner]], length, &values[done]);
               taken[owner] += length;
             });
}

}  // namespace

void forEachPiece(int64_t count, const PieceVisitor& visit) {
  constexpr int64_t kPieceValues = 1 << 18;
  std::vector<float> buffer(std::min(count, kPieceValues));
  for (int64_t first = 0; first < count; first += kPieceValues) {
    visit(first, std::span(buffer).first(std::min(count - first, kPieceValues)));
  }
}

void StoredArray::read(int64_t first, std::span<float> values) const {
  const int64_t count = std::ssize(values);
  if (isLocal()) {
    return forEachRectangle(view_, first, count, [&](const math::View& part, int64_t done) {
      device_->read(part, values.data() + done);
    });
  }
  interleave(sharding_.ranks->allGather<float>(readOwn(first, count)), view_.columns, first,
             values);
}

std::vector<float> StoredArray::readOwn(int64_t first, int64_t count) const {
  const int64_t start = heldBefore(first, view_.columns, *sharding_.ranks);
  std::vector<float> own(heldBefore(first + count, view_.columns, *sharding_.ranks) - start);
  held().read(start, own);
  return own;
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

void StoredArray::forEachPiece(const PieceVisitor& visit) const {
  gserver::forEachPiece(size(), [&](int64_t first, std::span<float> piece) {
    read(first, piece);
    visit(first, piece);
  });
}

void StoredArray::gatherPieces(const PieceVisitor& visit) const {
  if (isLocal()) return forEachPiece(visit);
  gserver::forEachPiece(size(), [&](int64_t first, std::span<float> piece) {
    const auto shares = sharding_.ranks->gather<float>(readOwn(first, std::ssize(piece)));
    if (sharding_.ranks->rank() > 0) return;
    interleave(shares, view_.columns, first, piece);
    visit(first, piece);
  });
}

}  // namespace gserver
