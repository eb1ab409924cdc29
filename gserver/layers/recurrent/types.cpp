// The recurrent layers, each a cell in a TimeLoop, and the cells on their own.
#include <array>

#include "gserver/config_errors.h"
#include "gserver/layer_setup.h"
#include "gserver/layers/finishing.h"
#include "gserver/layers/layer_types.h"
#include "gserver/layers/recurrent/cells.h"
#include "gserver/layers/recurrent/time_loop.h"

namespace gserver {
namespace {

CellActivations takeActivations(LayerSetup& setup) {
  struct Choice {
    std::string_view name;
    int number;
  };
  static constexpr auto kChoices =
      std::to_array<Choice>({{"linear", 0}, {"sigmoid", 1}, {"tanh", 2}, {"relu", 3}});
  const auto number = [](const std::string& name) {
    return name.empty() ? 0 : findByName(kChoices, name, "in a gated cell, activation").number;
  };
  return {number(setup.takeActivation()), number(setup.config().active_gate_type()),
          number(setup.config().active_state_type())};
}

// The first input has `blocks` times the layer's width.
int64_t cellWidth(LayerSetup& setup, int blocks) {
  const Signal& x = setup.values(0);
  if (x.width % blocks != 0) {
    throw math::Error("\"{}\" has width {}, which must be a multiple of {}", x.name, x.width,
                      blocks);
  }
  return x.width / blocks;
}

// What the three recurrent layers share.
class Recurrence {
 public:
  Recurrence(LayerSetup& setup, int blocks)
      : setup_(setup),
        origin_(fmt::format("layer \"{}\"", setup.config().name())),
        loop_(std::make_unique<TimeLoop>(setup.network(), origin_, setup.config().reversed())),
        y_(setup.output(cellWidth(setup, blocks))) {}

  int64_t width() const { return y_.width; }
  TimeLoop& loop() { return *loop_; }

  Signal& addInput(const Signal& x, const Rows& rows) {
    return loop_->addInput(x, rows, TimeLoop::Use::kRows);
  }
  const Signal& addMemory() {
    return setup_.network().carriesStates ? loop_->addCarriedMemory(y_.name, width())
                                          : loop_->addMemory(y_.name, width(), nullptr);
  }
  const Signal& addState() {
    Signal& state = addSignalLike(loop_->inner(), y_, {});
    state.needsGradient = setup_.network().isTraining;
    return state;
  }
  void addStage(std::unique_ptr<Layer> stage) {
    loop_->body().add(origin_, std::move(stage), true);
  }

  std::unique_ptr<Layer> finish(const Signal& hBefore, const Signal& h) {
    loop_->remember(hBefore, h);
    loop_->addOutput(h, y_);
    loop_->close();
    return std::move(loop_);
  }

 private:
  LayerSetup& setup_;
  std::string origin_;
  std::unique_ptr<TimeLoop> loop_;
  const Signal& y_;
};

std::unique_ptr<Layer> makeLstm(LayerSetup& setup) {
  Recurrence layer(setup, 4);
  const int64_t n = layer.width();
  const Signal& x = layer.addInput(setup.values(0), setup.input(0).rows);
  const Signal &hBefore = layer.addMemory(), &cellBefore = layer.addMemory();
  const Signal &h = layer.addState(), &cell = layer.addState();
  layer.addStage(makeCell(LstmOperands{x, cellBefore, h, cell, &hBefore, &setup.weight(0, n, 4 * n),
                                       setup.bias(7 * n), takeActivations(setup)}));
  layer.loop().remember(cellBefore, cell);
  return layer.finish(hBefore, h);
}

std::unique_ptr<Layer> makeGru(LayerSetup& setup) {
  Recurrence layer(setup, 3);
  const int64_t n = layer.width();
  const Signal& x = layer.addInput(setup.values(0), setup.input(0).rows);
  const Signal &hBefore = layer.addMemory(), &h = layer.addState();
  layer.addStage(makeCell(GruOperands{x, hBefore, h, setup.weight(0, n, 3 * n), setup.bias(3 * n),
                                      takeActivations(setup)}));
  return layer.finish(hBefore, h);
}

// With --prev_batch_state the simple layer hands one state from each sequence to the next. So it
// runs over the batch as over a single sequence, and learns nothing across the boundaries.
class JoinedSequences final : public Layer {
 public:
  explicit JoinedSequences(LayerSetup& setup) : separate_(setup.input(0).rows), rows_(separate_) {
    Schema& schema = setup.schema();
    rows_.level = std::min(rows_.level, SequenceLevel::kSequence);
    rows_.sequences.count = schema.addSteadyExtent();
    rows_.sequences.starts = schema.addStarts(rows_.sequences.count);
    goesOn_ =
        &addSignalLike(setup.network(), {setup.config().name(), Signal::Kind::kDense, 1}, rows_);
    goesOn_->denseData = schema.addDense(rows_.extent, 1);
  }

  // 0 in the first row of each original sequence, and else 1.
  const Signal& goesOn() const { return *goesOn_; }
  void wrap(std::unique_ptr<Layer> loop) { loop_ = std::move(loop); }

  void plan(BatchPlan& plan) const override {
    const auto starts = plan.read(separate_.sequences.starts);
    plan.setCount(rows_.sequences.count, 1);
    plan.table(rows_.sequences.starts) = {0, starts.back()};
    std::vector<int32_t>& marks = plan.table(goesOn_->denseData);
    marks.assign(starts.back(), BatchPlan::bits(1));
    for (const int32_t start : starts) {
      if (start < starts.back()) marks[start] = 0;
    }
    loop_->plan(plan);
  }
  void forward(Step& step) override { loop_->forward(step); }
  void backward(Step& step) override { loop_->backward(step); }

 private:
  Rows separate_;
  Rows rows_;
  Signal* goesOn_;
  std::unique_ptr<Layer> loop_;
};

std::unique_ptr<Layer> makeRecurrent(LayerSetup& setup) {
  Recurrence layer(setup, 1);
  const int64_t n = layer.width();
  auto joined = setup.network().carriesStates ? std::make_unique<JoinedSequences>(setup) : nullptr;
  const Rows& rows = joined ? joined->goesOn().rows : setup.input(0).rows;
  const Signal* learns = joined ? &layer.addInput(joined->goesOn(), rows) : nullptr;
  Signal& h = layer.addInput(setup.values(0), rows);
  h.needsGradient = setup.network().isTraining;
  const Signal& hBefore = layer.addMemory();
  layer.addStage(makeCell(LinearCellOperands{h, hBefore, setup.weight(0, n, n), learns}));
  LayerSetup inStep(layer.loop().inner(), setup.config());
  for (auto& stage : activationStages(inStep, h, setup.bias(n), setup.takeActivation())) {
    layer.addStage(std::move(stage));
  }
  if (!joined) return layer.finish(hBefore, h);
  joined->wrap(layer.finish(hBefore, h));
  return joined;
}

std::unique_ptr<Layer> makeLstmStep(LayerSetup& setup) {
  const Signal& cellBefore = setup.values(1, cellWidth(setup, 4));
  const int64_t n = cellBefore.width;
  const Signal& h = setup.output(n);
  const Parameter* peepholes = setup.bias(3 * n);
  Signal& cell = setup.extraOutput("state", n, h.rows);
  cell.needsGradient = setup.anythingNeedsGradient();
  return makeCell(LstmOperands{setup.values(0), cellBefore, h, cell, nullptr, nullptr, peepholes,
                               takeActivations(setup)});
}

std::unique_ptr<Layer> makeGruStep(LayerSetup& setup) {
  const int64_t n = cellWidth(setup, 3);
  return makeCell(GruOperands{setup.values(0), setup.values(1, n), setup.output(n),
                              setup.weight(0, n, 3 * n), setup.bias(3 * n),
                              takeActivations(setup)});
}

std::unique_ptr<Layer> makeGetOutput(LayerSetup& setup) {
  if (setup.inputCount() != 1 || !setup.config().inputs(0).has_input_layer_argument()) {
    throw math::Error("it takes one input, with an input_layer_argument");
  }
  return makeAddTo(setup);
}

}  // namespace

std::vector<LayerType> recurrentLayerTypes() {
  return {
      {"recurrent", makeRecurrent, LayerType::kTakesBias},
      {"lstmemory", makeLstm, LayerType::kTakesBias},
      {"gated_recurrent", makeGru, LayerType::kTakesBias},
      {"lstm_step", makeLstmStep, LayerType::kTakesBias},
      {"gru_step", makeGruStep, LayerType::kTakesBias},
      {"get_output", makeGetOutput, LayerType::kPlain},
  };
}

}  // namespace gserver
