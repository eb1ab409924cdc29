#include <optional>

#include "gserver/layers/core/chosen_rows.h"
#include "gserver/layers/core/core_layers.h"
#include "gserver/layers/core/real_width.h"
#include "gserver/layers/finishing.h"
#include "gserver/layers/projections.h"

namespace gserver {
namespace {

// Those columns of an fc layer that a sparse input selects, packed in its order. In generation
// they stay in their places, as sparse rows.
class SelectedColumns final : public Layer {
 public:
  explicit SelectedColumns(LayerSetup& setup)
      : select_(selection(setup)),
        scores_(setup, setup.inputCount() - 1, select_.width, select_.entries),
        z_(setup.internalSignal(1,
                                {select_.entries.count,
                                 SequenceLevel::kSequence,
                                 {select_.rows.extent, select_.entries.starts}},
                                setup.anythingNeedsGradient())),
        activation_(inTurn(activationStages(setup, z_, nullptr, activationOfEntries(setup)))) {
    if (setup.config().selective_fc_pass_generation() && !setup.network().isTraining) {
      y_ = &setup.output(select_.width, setup.input(0).rows, Signal::Kind::kSparse);
      HostEntries& entries = setup.declaredOutput()->entries = select_.entries;
      entries.weights = setup.schema().addColumn(entries.count);
    } else {
      perRow_ = setup.schema().addSteadyExtent();
      y_ = &width_.emplace(setup, select_.width, setup.input(0).rows, perRow_, select_.width)
                .output();
    }
  }

  void plan(BatchPlan& plan) const override {
    scores_.plan(plan);
    activation_->plan(plan);
    if (!width_) return;
    const auto starts = plan.read(select_.entries.starts);
    const int32_t count = starts.size() > 1 ? starts[1] : 0;
    for (size_t row = 1; row < starts.size(); ++row) {
      if (count > 0 && starts[row] - starts[row - 1] == count) continue;
      throw math::Error(
          "all rows of \"{}\" in a batch must select the same number of columns, at least 1, but "
          "its first has {} and row {} has {}",
          select_.name, count, row - 1, starts[row] - starts[row - 1]);
    }
    plan.setCount(perRow_, count);
    width_->check(plan);
  }

  void forward(Step& step) override {
    const View z = step.value(z_);
    scores_.forward(step, z);
    activation_->forward(step);
    if (!width_) return step.provide(y_->entries.weights, z);
    step.map(kernels::spanToRow, assign(step.value(*y_)), z, step.table(select_.entries.starts));
  }

  void backward(Step& step) override {
    const View dy = step.gradient(*y_);
    step.launch(kernels::rowToSpan, dy, step.toGradient(z_), dy,
                step.table(select_.entries.starts));
    activation_->backward(step);
    scores_.backward(step, step.gradient(z_));
  }

 private:
  static const Signal& selection(LayerSetup& setup) {
    const Signal& select = setup.values(setup.inputCount() - 1, setup.statedSize());
    if (select.kind != Signal::Kind::kSparse) {
      throw math::Error("\"{}\" selects its columns, so it must hold sparse rows", select.name);
    }
    return select;
  }

  // The entries of a row form a sequence.
  static std::string_view activationOfEntries(LayerSetup& setup) {
    const std::string_view name = setup.takeActivation();
    if (name == "sequence_softmax") throw math::Error("its activation cannot be {}", name);
    return name == "softmax" ? "sequence_softmax" : name;
  }

  const Signal& select_;
  ChosenRows scores_;
  const Signal& z_;
  std::unique_ptr<Layer> activation_;
  Extent perRow_ = Extent::kNone;
  std::optional<RealWidth> width_;
  const Signal* y_ = nullptr;
};

}  // namespace

std::unique_ptr<Layer> makeSelectiveFullyConnected(LayerSetup& setup) {
  const paddle::LayerConfig& config = setup.config();
  const bool hasSelection =
      config.inputs_size() > 1 && config.inputs().rbegin()->input_parameter_name().empty();
  if (hasSelection && config.has_selected_colums()) return std::make_unique<SelectedColumns>(setup);
  const Signal& y = setup.output(setup.statedSize());
  Projections terms;
  for (int i = 0; i < setup.inputCount(); ++i) {
    terms.push_back(makeTransposedMatrix(setup, i, y.width));
  }
  return makeSumOfTerms(y, std::move(terms));
}

}  // namespace gserver
