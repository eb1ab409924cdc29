#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "math/device.h"
#include "math/recorder.h"

namespace math {

// Work of the host within a program, such as talking to other ranks. Everything recorded before it
// has been enqueued, and nothing after it, so exchanges always run in the order of recording.
// It may read and write any view but those of the feed. A loop's body cannot hold one.
struct Exchange {
  // `run` is the number of the feed in its staging area.
  std::function<void(Device& device, int run)> call;
};

inline void recordExchange(Recorder& recorder, decltype(Exchange::call) call) {
  auto exchange = std::make_shared<const Exchange>(Exchange{std::move(call)});
  recorder.record(Recorded{{.work = std::move(exchange), .origin = "the other ranks"}, {}});
}

// Null unless the operation is an exchange.
inline const Exchange* exchangeOf(const Operation& operation) {
  const auto* exchange = std::get_if<std::shared_ptr<const Exchange>>(&operation.work);
  return exchange != nullptr ? exchange->get() : nullptr;
}

}  // namespace math
