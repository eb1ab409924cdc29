#pragma once

namespace math {

// Makes OpenBLAS single-threaded, since the pool divides each product, and has it use this CPU's
// widest vectors. Call it before any product.
void prepareBlas();

}  // namespace math
