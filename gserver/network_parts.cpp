#include "gserver/network_parts.h"

#include <algorithm>

#include "math/error.h"

namespace gserver {

Signal& NetworkParts::find(const std::string& layerName) {
  const auto found = outputs.find(layerName);
  if (found == outputs.end()) throw math::Error("no earlier layer is called \"{}\"", layerName);
  if (found->second == nullptr) {
    throw math::Error("data layer \"{}\" gets no data; list it among the model's inputs",
                      layerName);
  }
  return *found->second;
}

RowUse& NetworkParts::useRows(const Parameter& table, const HostEntries& entries) {
  return rowGradients.try_emplace(table.name, schema, table, isOnGpu)
      .first->second.addUse(schema, entries);
}

void NetworkParts::requireIds(const Signal& signal, int64_t end, bool allowsNone) {
  if (signal.kind != Signal::Kind::kIds) {
    throw math::Error("\"{}\" must hold ids (integer_value), but it holds vectors", signal.name);
  }
  if (signal.idsPerRow != 1) {
    throw math::Error("\"{}\" must hold one id in a row, but its beam_size gives it {}",
                      signal.name, signal.idsPerRow);
  }
  if (signal.slot < 0) {
    if (signal.width <= end) return;
    throw math::Error("\"{}\" gives ids up to {}, but they must be below {}", signal.name,
                      signal.width - 1, end);
  }
  IdLimit& limit = idLimits.try_emplace(signal.slot, IdLimit{end, allowsNone}).first->second;
  limit = {std::min(limit.end, end), limit.allowsNone && allowsNone};
}

void NetworkParts::requireSameRows(const Signal& a, const Signal& b, const std::string& reader) {
  schema.requireSame(
      a.rows.extent, b.rows.extent,
      fmt::format(R"({}: "{}" and "{}" must have equally many rows)", reader, a.name, b.name));
}

void requireValues(const Signal& signal, int64_t width) {
  if (signal.kind == Signal::Kind::kIds) {
    throw math::Error(
        "\"{}\" must hold vectors, but it holds ids; an embedding layer turns ids "
        "into vectors",
        signal.name);
  }
  if (width != 0 && signal.width != width) {
    throw math::Error("\"{}\" has width {}, expected {}", signal.name, signal.width, width);
  }
}

}  // namespace gserver
