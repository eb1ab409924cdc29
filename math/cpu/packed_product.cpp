#include "math/cpu/packed_product.h"

#include <algorithm>

namespace math {

PackedProduct::PackedProduct(const DenseProduct& product)
    : product_(product),
      stripCount_((product.c.view.columns + kStripWidth - 1) / kStripWidth),
      strips_(std::make_unique<StripRow[]>(stripCount_ * product.depth())) {}

HostMatrix PackedProduct::strip(int64_t number) const {
  return {{strips_[number * product_.depth()].values, kStripWidth}};
}

int PackedProduct::widthOf(int64_t strip) const {
  return static_cast<int>(
      std::min<int64_t>(kStripWidth, product_.c.view.columns - strip * kStripWidth));
}

void PackedProduct::pack(const Addresses& addresses, int part, int parts) {
  const HostMatrix b = addresses.matrix(product_.b, product_.transposeB);
  const Span own = partOf(stripCount_, part, parts, 1);
  for (int64_t i = own.begin; i < own.end; ++i) {
    copyMatrix(strip(i), b.from(0, i * kStripWidth), static_cast<int>(product_.depth()), widthOf(i),
               false);
  }
}

double PackedProduct::nanoseconds() const { return nanosecondsOf(product_); }

// Dividing the columns leaves each core's cache only its part of the weights to hold.
void PackedProduct::run(const Addresses& addresses, int part, int parts) {
  const int64_t live = addresses.liveRows(product_.c.view);
  if (live * 4 >= product_.c.view.columns || stripCount_ < parts) {
    runRows(addresses, partOf(live, part, parts, 1), live);
  } else {
    multiply(addresses, {0, live}, partOf(stripCount_, part, parts, 1));
  }
}

void PackedProduct::runRows(const Addresses& addresses, Span rows, int64_t /*live*/) {
  multiply(addresses, rows, {0, stripCount_});
}

void PackedProduct::multiply(const Addresses& addresses, Span rows, Span strips) const {
  const HostMatrix a = addresses.matrix(product_.a), c = addresses.matrix(product_.c.view);
  for (int64_t i = strips.begin; i < strips.end; ++i) {
    HostProduct{c.from(rows.begin, i * kStripWidth),
                a.from(rows.begin, 0),
                strip(i),
                rows.size(),
                widthOf(i),
                static_cast<int>(product_.depth()),
                product_.c.access == Access::kAdd}
        .run();
  }
}

}  // namespace math
