#include "gserver/cluster/gradient_sums.h"

#include <algorithm>
#include <map>

#include "math/exchange.h"

namespace gserver {

template <class Call>
void GradientSums::record(math::Recorder& step, Call call) {
  math::recordExchange(step, [this, call](math::Device& device, int /*run*/) {
    if (!sums_) sums_ = ranks_.sumsOn(device);
    const int64_t before = ranks_.bytesSent();
    call(*sums_);
    bytesSent_ += ranks_.bytesSent() - before;
  });
}

void GradientSums::recordStarts(math::Recorder& step, std::span<const math::View> buckets) {
  std::vector<math::Recorded> operations = step.take();
  std::map<const math::Buffer*, size_t> lastUses;
  for (size_t i = 0; i < operations.size(); ++i) {
    for (const math::Operand& operand : operations[i].operands) lastUses[operand.view.buffer] = i;
  }
  std::vector<std::vector<math::View>> readyAfter(operations.size());
  for (const math::View& bucket : buckets) {
    const auto found = lastUses.find(bucket.buffer);
    if (found != lastUses.end()) readyAfter[found->second].push_back(bucket);
  }
  for (size_t i = 0; i < operations.size(); ++i) {
    step.record(std::move(operations[i]));
    for (const math::View& bucket : readyAfter[i]) {
      record(step, [bucket](math::DeviceSums& sums) { sums.start(bucket); });
    }
  }
}

void GradientSums::recordFinish(math::Recorder& step) {
  record(step, [](math::DeviceSums& sums) { sums.finish(); });
}

}  // namespace gserver
