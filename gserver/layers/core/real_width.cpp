#include "gserver/layers/core/real_width.h"

#include <algorithm>

#include "gserver/layers/finishing.h"

namespace gserver {
namespace {

template <class... Names>
bool isOneOf(const std::string& name, Names... names) {
  return ((name == names) || ...);
}

struct Need {
  int64_t width;  // 0 for any
  bool isExact;
};

int64_t labelSize(const paddle::ModelConfig& model, const paddle::LayerConfig& cost) {
  if (cost.inputs_size() < 2) return 0;
  const auto label = std::ranges::find(model.layers(), cost.inputs(1).input_layer_name(),
                                       &paddle::LayerConfig::name);
  return label != model.layers().end() ? std::min<uint64_t>(label->size(), INT32_MAX) : 0;
}

Need needOf(const paddle::ModelConfig& model, const paddle::LayerConfig& reader, int input,
            int64_t size) {
  const std::string& type = reader.type();
  if (isOneOf(type, "trans", "sum_cost", "maxid", "sampling_id", "print")) return {0, false};
  const int64_t label = input == 0 ? labelSize(model, reader) : 0;
  if (isOneOf(type, "multi-class-cross-entropy", "multi_class_cross_entropy_with_selfnorm")) {
    return {label > 1 ? label : 0, false};  // a size of 1 says nothing about an id
  }
  const bool matchesLabel =
      isOneOf(type, "square_error", "huber_regression", "smooth_l1",
              "multi_binary_label_cross_entropy", "soft_binary_class_cross_entropy");
  return {matchesLabel && label > 0 ? label : size, true};
}

}  // namespace

RealWidth::RealWidth(LayerSetup& setup, int64_t size, const Rows& rows, Extent columns,
                     int64_t room)
    : columns_(columns) {
  const paddle::ModelConfig& model = setup.network().parameters.model();
  const bool activates = !isLinear(setup.config()) && !setup.activationIsTaken();
  Need chosen{activates ? size : 0, activates};
  reason_ = activates ? "its activation" : "it";
  for (const paddle::LayerConfig& reader : model.layers()) {
    for (int i = 0; i < reader.inputs_size() && !chosen.isExact; ++i) {
      if (reader.inputs(i).input_layer_name() != setup.config().name()) continue;
      const Need need = needOf(model, reader, i, size);
      if (!need.isExact && need.width <= chosen.width) continue;
      chosen = need;
      reason_ = fmt::format("layer \"{}\"", reader.name());
    }
  }
  setup.output(size, rows);
  output_ = setup.declaredOutput();
  output_->width = chosen.width > 0 ? chosen.width : room;
  if (!chosen.isExact) output_->liveColumns = columns;
}

void RealWidth::check(const BatchPlan& plan) const {
  const int64_t count = plan.count(columns_);
  const bool isExact = output_->liveColumns == Extent::kNone;
  if (plan.count(output_->rows.extent) == 0 ||
      (isExact ? count == output_->width : count <= output_->width)) {
    return;
  }
  throw math::Error("a batch makes its rows {} wide, but {} takes {} {}", count, reason_,
                    isExact ? "exactly" : "at most", output_->width);
}

}  // namespace gserver
