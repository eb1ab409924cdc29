#include "math/opencl/kernel_source.h"

#include <fmt/core.h>

#include <filesystem>

#include "math/kernel_signatures.h"
#include "math/operation.h"

namespace math::opencl {
namespace {

constexpr EmbeddedSource kSharedSources[] = {
#include "math/opencl/embedded_sources.inc"
};

constexpr const char* kEntry = R"(
__kernel void {entry}(int rows, int columns, __global const int* liveRows, long liveOffset,
                      int cleared0, int cleared1{parameters}) {{
  __local float lanes[{lanes}];
  const int live = liveRows != 0 ? liveRows[liveOffset] : rows;
  const Work w = {work};
{operands}  if (w.row < live) {{
    {kernel}(w{arguments});
  }} else if (w.row < rows) {{
{clearing}  }}
}}
)";
static_assert(kMostClearedOperands == 2);

// Lists of includes are left out, and so are the other families, which would only cost time.
bool isNeededBy(KernelId kernel, const std::filesystem::path& source) {
  if (source.stem() == "all" || source.stem() == "families") return false;
  const std::filesystem::path folder = source.parent_path();
  return folder.parent_path() != "math/kernels" || folder.filename() == kernelFamily(kernel);
}

}  // namespace

std::string kernelSource(KernelId kernel) {
  std::string parameters, operands, arguments, clearing;
  int index = 0;
  for (const std::string_view type : parameterTypes(kernel)) {
    arguments += fmt::format(", a{}", index);
    if (type == "float" || type == "int") {
      parameters += fmt::format(", {} a{}", type, index++);
      continue;
    }
    parameters += fmt::format(", __global {1}* base{0}, long offset{0}, int stride{0}, int adds{0}",
                              index, type == "Floats" ? "float" : "int");
    operands += fmt::format("  const {1} a{0} = {{base{0} + offset{0}, stride{0}, adds{0}}};\n",
                            index, type);
    if (index < kMostClearedOperands) {
      clearing += fmt::format(
          "    clearPadding(w, (__global float*)a{0}.data, stride{0}, cleared{0});\n", index);
    }
    ++index;
  }
  const bool byElement = kernelShape(kernel) == KernelShape::kElements;
  std::string shared;
  for (const EmbeddedSource& source : kSharedSources) {
    if (isNeededBy(kernel, source.path)) shared += source.text;
  }
  return shared + fmt::format(fmt::runtime(kEntry), fmt::arg("entry", kEntryName),
                              fmt::arg("lanes", kMostLanes), fmt::arg("kernel", kernelName(kernel)),
                              fmt::arg("work", byElement ? "workOnElement(rows, live, columns)"
                                                         : "workOnRow(live, columns, lanes)"),
                              fmt::arg("parameters", parameters), fmt::arg("operands", operands),
                              fmt::arg("arguments", arguments), fmt::arg("clearing", clearing));
}

}  // namespace math::opencl
