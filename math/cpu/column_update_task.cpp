// A row of one column cannot fill a vector, and its square root and division then wait on one
// another. So a tile of rows is copied side by side, stepped as one wide row by the same kernel,
// and copied back.
#include "math/cpu/column_update_task.h"

#include <array>
#include <optional>
#include <span>

#include "math/cpu/plain_steps.h"
#include "math/kernels/recommender/kernels.h"

namespace math {
namespace {

// The kernel that takes such a step with columns in place of rows.
std::optional<KernelId> stepAlongRow(KernelId kernel) {
  using namespace kernels;
  if (kernel == rowwiseAdagradStep.id) return adagradStep.id;  // alike for a single column
  for (const auto step : {momentumStep, sparseMomentumStep, adagradStep, decayedAdagradStep,
                          rmspropStep, adadeltaStep, adamStep, adamaxStep, ftrlStep}) {
    if (kernel == step.id) return kernel;
  }
  return std::nullopt;
}

class ColumnUpdateTask final : public CpuTask {
 public:
  ColumnUpdateTask(const KernelCall& call, KernelId kernel)
      : call_(call), bound_(bindAddresses(call)) {
    bound_.kernel = kernel;
    for (const StepOperand place : {kStarts, kIndices, kWeights, kRowIds})
      bound_.operands[place] = {};
    loop_ = loopForCall(bound_, /*scalar=*/false);
  }

  double nanoseconds() const override {
    constexpr double kPerRow = 5;
    return kPerRow * static_cast<double>(call_.domain.rows);
  }

  void run(const Addresses& addresses, int part, int parts) override {
    const Span rows = partOf(addresses.liveRows(call_.domain), part, parts, 1);
    // A kernel may read a vector past the end of a row.
    alignas(64) std::array<std::array<float, kTileRows + 16>, kGradient + 1> tile{};
    BoundCall call = bound_;
    call.operands[kClock].data = address<int32_t>(addresses, kClock);
    for (int place = kValue; place <= kGradient; ++place) {
      if (view(place)) call.operands[place].data = tile[place].data();
    }
    const int32_t* rowIds = address<int32_t>(addresses, kRowIds);
    const auto forEachState = [&](const auto& visit) {
      for (int place = kValue; place < kGradient; ++place) {
        if (view(place))
          visit(address<float>(addresses, place), view(place).stride, tile[place].data());
      }
    };
    for (int64_t first = rows.begin; first < rows.end; first += kTileRows) {
      const int count = Span{first, std::min(rows.end, first + kTileRows)}.size();
      const int32_t* ids = rowIds + first;
      // The last tile has none after it, and fetches its own rows.
      const int32_t* later = ids + std::min<int64_t>(kTileRows, rows.end - first - count);
      sumGradients(addresses, {first, first + count}, later, tile[kGradient].data());
      forEachState([=](const float* table, int64_t stride, float* held) {
#pragma GCC unroll 4
        for (int i = 0; i < count; ++i) held[i] = table[ids[i] * stride];
      });
      call.columns = count;
      loop_(call, {0, 1, 0, count, 1});
      forEachState([=](float* table, int64_t stride, const float* held) {
#pragma GCC unroll 4
        for (int i = 0; i < count; ++i) table[ids[i] * stride] = held[i];
      });
    }
  }

 private:
  static constexpr int kTileRows = 128;

  const View& view(int place) const { return call_.operands[place].view; }

  template <class T>
  T* address(const Addresses& addresses, int place) const {
    return addresses.of<T>(view(place).buffer, view(place).offset);
  }

  // Meanwhile this fetches as many of the table's rows, those of `laterIds`.
  void sumGradients(const Addresses& addresses, Span rows, const int32_t* laterIds,
                    float* sums) const {
    const int32_t* starts = address<int32_t>(addresses, kStarts) + rows.begin;
    const int32_t* indices = address<int32_t>(addresses, kIndices);
    const float *table = address<float>(addresses, kValue),
                *dy = address<float>(addresses, kGradient);
    const int64_t tableStride = view(kValue).stride, dyStride = view(kGradient).stride;
    if (starts[rows.size()] == 0) return void(std::fill_n(sums, rows.size(), 0));
    const auto sum = [&](const auto& term) {
      // Most rows have one entry. Listing the others spares them a mispredicted loop.
      std::array<int32_t, kTileRows> others;  // NOLINT(*-member-init): filled below
      int count = 0;
      for (int i = 0; i < rows.size(); ++i) {
        __builtin_prefetch(table + laterIds[i] * tableStride, 1);
        const bool hasOne = starts[i + 1] - starts[i] == 1;
        sums[i] = term(starts[i] * static_cast<int>(hasOne));
        others[count] = i;
        count += static_cast<int>(!hasOne);
      }
      for (const int32_t i : std::span(others).first(count)) {
        float total = 0;
        for (int32_t k = starts[i]; k < starts[i + 1]; ++k) total += term(k);
        sums[i] = total;
      }
    };
    if (const float* weights = address<float>(addresses, kWeights)) {
      sum([=](int32_t k) { return weights[k] * dy[indices[k] * dyStride]; });
    } else {
      sum([=](int32_t k) { return dy[indices[k] * dyStride]; });
    }
  }

  KernelCall call_;
  BoundCall bound_;
  KernelLoop loop_ = nullptr;
};

}  // namespace

std::unique_ptr<CpuTask> makeColumnUpdateTask(const Chain& chain) {
  const auto* call = std::get_if<KernelCall>(&chain.front().work);
  if (chain.size() > 1 || call == nullptr || call->domain.columns != 1) return nullptr;
  const std::optional<KernelId> kernel = stepAlongRow(call->kernel);
  if (!kernel) return nullptr;
  const auto isList = [&](StepOperand place) {
    const View& view = call->operands[place].view;
    return view && view.stride == 1;
  };
  const auto has = [&](StepOperand place) { return static_cast<bool>(call->operands[place].view); };
  if (!isList(kRowIds) || !isList(kStarts) || !isList(kIndices) ||
      (has(kWeights) && !isList(kWeights)) || has(kMask) || has(kElapsed)) {
    return nullptr;
  }
  return std::make_unique<ColumnUpdateTask>(*call, *kernel);
}

}  // namespace math
