#include "gserver/repeats/row_spaces.h"

#include <numeric>
#include <optional>

#include "gserver/engine/unit_selection.h"
#include "gserver/repeats/distinct_units.h"

namespace gserver {

// Says which row of one space each row of a larger one repeats.
class RowSpaces::Route final : public Layer {
 public:
  Route(NetworkParts& network, const Space& from, const Space& to)
      : network_(network),
        from_(from),
        to_(to),
        repeated_(to.sources == Table::kNone ? from.places
                                             : network.schema.addColumn(to.rows.extent)) {}

  // The way back is that of a table which each row looks up.
  void carryGradients() {
    if (gradient_) return;
    table_.rows = INT32_MAX;
    use_ = &gradient_.emplace(network_.schema, table_, network_.isOnGpu)
                .addUse(network_.schema, {to_.rows.extent, repeated_});
  }

  void plan(BatchPlan& plan) const override {
    if (to_.sources != Table::kNone) {
      const auto sources = plan.read(to_.sources), places = plan.read(from_.places);
      std::vector<int32_t>& repeated = plan.table(repeated_);
      repeated.resize(sources.size());
      std::ranges::transform(sources, repeated.begin(), [&](int32_t row) { return places[row]; });
    }
    if (gradient_) gradient_->plan(plan);
  }

  void forward(Step& /*step*/) override {}

  void repeat(Step& step, const Target& y, const View& x) const {
    step.map(kernels::gatherRows, y, x, step.table(repeated_), {});
  }

  // Every row is repeated at least once, so group r is row r.
  void addUp(Step& step, const Target& dx, const View& dy) const {
    use_->backward(step, dy);
    const auto& [rowIds, sums, source] = use_->recorded();
    step.map(kernels::sumEntries, dx, source, sums.starts, sums.indices, sums.values);
  }

 private:
  NetworkParts& network_;
  Space from_, to_;
  Table repeated_;
  Parameter table_;
  std::optional<RowGradient> gradient_;
  RowUse* use_ = nullptr;
};

namespace {

using Space = RowSpaces::Space;

template <class Plan>
std::unique_ptr<Layer> planning(Plan plan) {
  class Planning final : public Layer {
   public:
    explicit Planning(Plan plan) : plan_(std::move(plan)) {}
    void plan(BatchPlan& plan) const override { plan_(plan); }
    void forward(Step& /*step*/) override {}

   private:
    Plan plan_;
  };
  return std::make_unique<Planning>(std::move(plan));
}

void planUnits(BatchPlan& plan, const RowKey& key, const Space& units) {
  std::vector<int32_t>& sources = plan.table(units.sources);
  numberDistinctUnits(plan.batch(), key, plan.table(units.places), sources);
  plan.setCount(units.rows.extent, std::ssize(sources));
}

// The steps of the distinct samples.
void planSteps(BatchPlan& plan, const Rows& all, const Space& samples, const Space& steps) {
  selectUnits(plan, all, plan.read(samples.sources), plan, steps.rows, plan.table(steps.sources));
  const auto allStarts = plan.read(all.sequences.starts);
  const auto starts = plan.read(steps.rows.sequences.starts);
  std::vector<int32_t>& places = plan.table(steps.places);
  places.resize(allStarts.back());
  for (size_t sample = 0; const int32_t place : plan.read(samples.places)) {
    std::iota(places.begin() + allStarts[sample], places.begin() + allStarts[sample + 1],
              starts[place]);
    ++sample;
  }
}

class RepeatedTerm final : public Projection {
 public:
  RepeatedTerm(const Signal& x, const RowSpaces::Route& route) : x_(x), route_(route) {}

  void forward(Step& step, const Target& y) override { route_.repeat(step, y, step.value(x_)); }
  void backward(Step& step, const View& dy) override {
    if (x_.needsGradient) route_.addUp(step, step.toGradient(x_), dy);
  }

 private:
  const Signal& x_;
  const RowSpaces::Route& route_;
};

}  // namespace

void RowSpaces::addStage(std::unique_ptr<Layer> stage) {
  layers_.add("repeated rows", std::move(stage), false);
}

const Space& RowSpaces::space(const RowKey& key, Grain grain) {
  const auto known = spaces_.find({key, grain});
  if (known != spaces_.end()) return known->second;
  return spaces_.emplace(std::pair(key, grain), declare(key, grain)).first->second;
}

Space RowSpaces::declare(const RowKey& key, Grain grain) {
  if (!key.merges()) {
    if (grain == kSampleGrain) return {};
    return {std::ranges::find(network_.signals, grain, &Signal::slot)->rows};
  }
  Schema& schema = network_.schema;
  const Rows all = rows({}, grain);
  const Extent extent = schema.addExtent();
  Space own{{extent}, schema.addColumn(extent), schema.addColumn(all.extent)};
  if (grain == kSampleGrain || key.isOfSteps) {
    addStage(planning([=](BatchPlan& plan) { planUnits(plan, key, own); }));
    return own;
  }
  const Space samples = space(key, kSampleGrain);
  own.rows.level = SequenceLevel::kSequence;
  own.rows.sequences = {samples.rows.extent, schema.addStarts(samples.rows.extent)};
  addStage(planning([=](BatchPlan& plan) { planSteps(plan, all, samples, own); }));
  return own;
}

Signal& RowSpaces::select(const Signal& data, const RowKey& key, Grain grain) {
  const Space& chosen = space(key, grain);
  Signal& selected = network_.signals.emplace_back(data);
  selected.rows = chosen.rows;
  declareHostData(network_.schema, data, selected);
  addStage(planning([&data, &selected, sources = chosen.sources](BatchPlan& plan) {
    selectHostData(plan, data, plan.read(sources), plan, selected);
  }));
  return selected;
}

std::unique_ptr<Projection> RowSpaces::spread(const Signal& x, const RowKey& from, const RowKey& to,
                                              Grain grain) {
  const Space &few = space(from, grain), &many = space(to, grain);
  Route*& route = routes_[{&few, &many}];
  if (route == nullptr) {
    auto added = std::make_unique<Route>(network_, few, many);
    route = added.get();
    addStage(std::move(added));
  }
  if (x.needsGradient) route->carryGradients();
  return std::make_unique<RepeatedTerm>(x, *route);
}

}  // namespace gserver
