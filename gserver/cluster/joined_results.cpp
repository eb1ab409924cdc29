#include "gserver/cluster/joined_results.h"

#include <algorithm>
#include <bit>

#include "gserver/cluster/message.h"
#include "gserver/cluster/sharing.h"

namespace gserver {
namespace {

// The number in the whole batch of the first row to which a rank's share of a result refers.
int32_t shiftOf(const Schema& schema, const Schema::ResultSpec& spec, const JoinedResult& earlier,
                std::span<const JoinedResult> earlierOfAll) {
  if (spec.holdsEnds && earlier.rows > 0) return std::bit_cast<int32_t>(earlier.values.back());
  if (spec.startsIn == Extent::kNone) return 0;
  const auto& specs = schema.results();
  const auto counted = std::ranges::find(specs, spec.startsIn, &Schema::ResultSpec::rows);
  return static_cast<int32_t>(earlierOfAll[counted - specs.begin()].rows);
}

// A share is the row count of each result, and then the values of each.
void appendShare(const Schema& schema, std::span<const int32_t> share,
                 std::span<JoinedResult> joined) {
  const auto& specs = schema.results();
  auto rest = share.subspan(specs.size());
  for (size_t i = 0; i < specs.size(); ++i) {
    const int32_t shift = shiftOf(schema, specs[i], joined[i], joined);
    const auto words = rest.subspan(1, rest.front());
    for (const int32_t word : words) joined[i].values.push_back(std::bit_cast<float>(word + shift));
    rest = rest.subspan(1 + words.size());
  }
  for (size_t i = 0; i < specs.size(); ++i) {
    // A result without columns stands for a width, which is that of any share with rows.
    joined[i].rows = specs[i].columns == 0 ? std::max<int64_t>(joined[i].rows, share[i])
                                           : joined[i].rows + share[i];
  }
}

}  // namespace

void joinResults(const Schema& schema, std::span<const BatchResults> batches,
                 std::vector<JoinedResult>& joined) {
  const size_t count = schema.results().size();
  thread_local Message message, share;
  message.clear();
  for (const BatchResults& batch : batches) {
    share.clear();
    for (size_t i = 0; i < count; ++i) {
      share.push_back(static_cast<int32_t>(batch.rows(static_cast<Result>(i))));
    }
    for (size_t i = 0; i < count; ++i) {
      const auto values = batch.values(static_cast<Result>(i));
      share.push_back(static_cast<int32_t>(values.size()));
      for (const float value : values) share.push_back(std::bit_cast<int32_t>(value));
    }
    appendList(message, share);
  }

  MessageReader reader(schema.sharing()->tellAll(message));
  joined.resize(std::max(joined.size(), batches.size() * count));
  for (size_t batch = 0; batch < batches.size(); ++batch) {
    const auto results = std::span(joined).subspan(batch * count, count);
    for (JoinedResult& result : results) {
      result.rows = 0;
      result.values.clear();
    }
    for (const auto ofRank : reader.next()) appendShare(schema, ofRank, results);
  }
}

}  // namespace gserver
