#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "gserver/metrics.h"

// The bytes of a TensorBoard event file, which is a header and then any number of events.
namespace trainer {

std::string eventFileHeader();

// Each figure becomes the scalar "group/name".
std::string scalarEvent(int64_t step, const std::string& group,
                        std::span<const gserver::Figure> figures);

}  // namespace trainer
