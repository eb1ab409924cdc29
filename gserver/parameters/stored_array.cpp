#include "gserver/parameters/stored_array.h"

#include <algorithm>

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

}  // namespace

void StoredArray::read(int64_t first, std::span<float> values) const {
  forEachRectangle(view_, first, std::ssize(values), [&](const math::View& part, int64_t done) {
    device_->read(part, values.data() + done);
  });
}

void StoredArray::write(int64_t first, std::span<const float> values) const {
  forEachRectangle(view_, first, std::ssize(values), [&](const math::View& part, int64_t done) {
    device_->write(part, values.data() + done);
  });
}

}  // namespace gserver
