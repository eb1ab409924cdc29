#include "math/cuda/group_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "math/kernel_signatures.h"

namespace math::cuda {
namespace {

constexpr const char* kGroup = R"(#include "math/cuda/teams.cuh"
using namespace math::cuda;
using namespace math::dialect;

struct Arguments {{
  ChainStart starts[{chains}];
  long long items[{items}];
}};

template <class Element>
FORMULA Element* address(long long item) {{
  Element* pointer = reinterpret_cast<Element*>(item);
  __builtin_assume(pointer != nullptr);
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}}

extern "C" __global__ void __launch_bounds__(kBlockThreads)
{entry}(const GRID_CONSTANT Arguments arguments) {{
  const ChainStart start = *findChain(arguments.starts, {chains});
  const long long* item = arguments.items + start.firstItem;
  const unsigned block = blockIdx.x - start.block;
  switch (start.body) {{
{cases}  }}
}}
)";

constexpr const char* kCall = R"(    {barrier}
    runTeams(Division{{{division}}}, block, rows, live, {columns},
             [&](Work w) {{ {dialect}::{kernel}(w{arguments}); }},
             [&](Work w) {{{clearing} }});
)";

// Writes the code of one chain, and collects the arguments that it reads.
class ChainWriter {
 public:
  std::string write(const DividedChain& chain) {
    const View& domain = chain.calls[0].domain;
    std::string text = "    const int rows = " + integer(domain.rows) + ";\n";
    if (domain.live.isComputed) text += "    waitForEarlierKernels();\n";
    text += fmt::format("    const int live = {};\n    waitForEarlierKernels();\n",
                        domain.live.buffer ? "*" + pointer(domain.liveCount(), "int") : "rows");
    for (size_t i = 0; i < chain.calls.size(); ++i) {
      // One long row may have any length, so that the sweeps of all parameters share their code.
      const bool isSweep = domain.rows == 1 && chain.calls.size() == 1;
      text += writeCall(chain.calls[i], chain.divisions[i], isSweep);
    }
    return text;
  }

  const std::vector<GroupSource::Argument>& arguments() const { return arguments_; }

 private:
  std::string item(const Buffer* buffer, int64_t value) {
    arguments_.push_back({buffer, value});
    return fmt::format("item[{}]", arguments_.size() - 1);
  }
  std::string integer(int64_t value) { return "int(" + item(nullptr, value) + ")"; }
  std::string pointer(const View& view, std::string_view element) {
    return fmt::format("address<{}>({})", element, item(view.buffer, view.offset));
  }

  std::string writeCall(const KernelCall& call, const Division& division, bool isSweep) {
    std::string arguments;
    std::string clearing;
    const auto types = parameterTypes(call.kernel);
    for (int i = 0; i < std::ssize(call.operands); ++i) {
      const View& view = call.operands[i].view;
      const std::string data =
          view ? pointer(view, types[i] == "Ints" ? "int" : "float") : "nullptr";
      const int64_t stride = view && view.rows > 1 ? view.stride : 0;
      arguments += fmt::format(", {{{{{}, {}, {:d}}}}}", data, stride,
                               call.operands[i].access == Access::kAdd);
      if (i >= kMostClearedOperands || call.clearedColumns(i) == 0) continue;
      clearing +=
          fmt::format(" clearPadding(w, {}, {}, {});", data, stride, call.clearedColumns(i));
    }
    for (size_t i = 0; i < call.numbers.size(); ++i) {
      const auto bits = std::bit_cast<int32_t>(call.numbers[i]);
      const bool isFloat = types[call.operands.size() + i] == "float";
      arguments += ", " + (isFloat ? fmt::format("asFloat({})", bits) : integer(bits));
    }
    const bool varies = isSweep || kernelShape(call.kernel) == KernelShape::kEntries;
    const std::string columns =
        varies ? integer(call.domain.columns) : std::to_string(call.domain.columns);
    const std::string chunks =
        isSweep ? integer(division.chunksPerRow) : std::to_string(division.chunksPerRow);
    return fmt::format(
        fmt::runtime(kCall), fmt::arg("barrier", division.startsStage ? "__syncthreads();" : ""),
        fmt::arg("division",
                 fmt::format("{}, {}, {}, {}, {}", division.laneShift, division.chunkColumns,
                             chunks, division.teamsPerBlock, division.firstThread)),
        fmt::arg("columns", columns), fmt::arg("dialect", division.isWide ? "wide" : "narrow"),
        fmt::arg("kernel", kernelName(call.kernel)), fmt::arg("arguments", arguments),
        fmt::arg("clearing", clearing));
  }

  std::vector<GroupSource::Argument> arguments_;
};

}  // namespace

GroupSource writeGroupSource(const std::vector<DividedChain>& chains) {
  GroupSource source;
  std::vector<GroupSource::Argument> items;
  std::vector<std::string> bodies;
  std::string cases;
  std::set<std::string_view> families;
  for (const DividedChain& chain : chains) {
    for (const KernelCall& call : chain.calls) families.insert(kernelFamily(call.kernel));
    ChainWriter writer;
    const std::string text = writer.write(chain);
    const auto body = static_cast<int>(std::ranges::find(bodies, text) - bodies.begin());
    if (body == std::ssize(bodies)) {
      bodies.push_back(text);
      cases += fmt::format("  case {}: {{\n{}    break;\n  }}\n", body, text);
    }
    const ChainStart start{chain.firstBlock, static_cast<int>(items.size()), body};
    source.arguments.push_back({nullptr, std::bit_cast<int64_t>(start)});
    items.insert(items.end(), writer.arguments().begin(), writer.arguments().end());
  }
  source.arguments.insert(source.arguments.end(), items.begin(), items.end());
  source.text = fmt::format(fmt::runtime(kGroup), fmt::arg("entry", kEntryName),
                            fmt::arg("chains", chains.size()), fmt::arg("items", items.size()),
                            fmt::arg("cases", cases));
  for (const std::string_view family : families) {
    source.text += fmt::format("// Needs math/kernels/{}/all.inc\n", family);
  }
  return source;
}

}  // namespace math::cuda
