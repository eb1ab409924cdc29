#pragma once

#include "math/catalogue.h"

namespace math {

// For Catalogue::on. It searches by dense products and shared kernels.
std::unique_ptr<Catalogue> makeGpuCatalogue(Device& device, size_t count, size_t width);

}  // namespace math
