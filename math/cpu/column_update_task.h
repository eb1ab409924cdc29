#pragma once

#include <memory>

#include "math/cpu/cpu_task.h"

namespace math {

// Null unless the chain is an optimizer's step for the touched rows of a table of one column.
std::unique_ptr<CpuTask> makeColumnUpdateTask(const Chain& chain);

}  // namespace math
