#include "gserver/layers/recurrent/generation.h"

#include <algorithm>
#include <utility>

#include "math/error.h"
#include "math/kernels/recurrent/kernels.h"

namespace gserver {
namespace {

constexpr int kWidestBeam = 1000;
constexpr uint32_t kMostWords = 100'000;
constexpr View kOneElement{.rows = 1, .columns = 1};

// The rows of one path of a step.
struct PathRows {
  int32_t first;
  int32_t count;
};

PathRows rowsOfPath(const BatchPlan& step, const Rows& rows, int64_t path) {
  if (rows.level == SequenceLevel::kPlain) return {static_cast<int32_t>(path), 1};
  const auto starts = step.read(rows.sequences.starts);
  return {starts[path], starts[path + 1] - starts[path]};
}

// All of a sample's paths have equally many rows, so the first stands for them all.
void appendPlaces(std::vector<int32_t>& places, int64_t k, PathRows firstPath) {
  for (int32_t row = firstPath.first; row < firstPath.first + firstPath.count; ++row) {
    places.insert(places.end(), {static_cast<int32_t>(k), row, firstPath.count});
  }
}

}  // namespace

TimeLoop::Search searchOf(const paddle::GeneratorConfig& config) {
  const int beam = config.beam_size();
  if (beam < 1 || beam > kWidestBeam) {
    throw math::Error("beam_size is {}, but it must be from 1 to {}", beam, kWidestBeam);
  }
  if (config.num_results_per_sample() < 1 || config.num_results_per_sample() > beam) {
    throw math::Error("num_results_per_sample is {}, but it must be from 1 to beam_size, {}",
                      config.num_results_per_sample(), beam);
  }
  if (config.max_num_frames() < 1 || config.max_num_frames() > kMostWords) {
    throw math::Error("max_length is {}, but it must be from 1 to {}", config.max_num_frames(),
                      kMostWords);
  }
  return {beam, static_cast<int>(config.max_num_frames())};
}

// The last stage of each step.
class Generation::Choice final : public Layer {
 public:
  explicit Choice(Generation& owner) : owner_(owner) {}
  void plan(BatchPlan& plan) const override { owner_.planChoice(plan); }
  void forward(Step& step) override { owner_.recordChoice(step); }

 private:
  Generation& owner_;
};

Generation::Generation(NetworkParts& outer, std::unique_ptr<TimeLoop> loop,
                       const ModelOutline& outline, const ModelOutline::Group& group)
    : outer_(outer),
      loop_(std::move(loop)),
      beam_(loop_->search().paths),
      resultCount_(group.generator().num_results_per_sample()),
      mostWords_(loop_->search().mostSteps),
      takesLog_(group.generator().log_prob()),
      samples_(loop_->samples()),
      resultSpans_{outer.schema.addExtent(), outer.schema.addStarts(samples_)} {
  NetworkParts& inner = loop_->inner();
  const paddle::LayerConfig* best =
      group.out_links().empty() ? nullptr : &outline.layer(group.out_links(0).layer_name());
  const paddle::LayerConfig& end = outline.layer(group.generator().eos_layer_name());
  if (best == nullptr || best->type() != "maxid" || end.type() != "eos_id") {
    throw math::Error("a generator needs a maxid layer as its first output, and an eos_id layer");
  }
  candidates_ = &inner.find(best->name());
  probabilities_ = &inner.find(best->inputs(0).input_layer_name());
  const int64_t words = probabilities_->width;
  if (beam_ > words || candidates_->idsPerRow != beam_) {
    throw math::Error("beam_size is {}, but the step offers {} of {} words", beam_,
                      candidates_->idsPerRow, words);
  }
  if (end.eos_id() >= words)
    throw math::Error("eos_id is {}, but it must be below {}", end.eos_id(), words);
  endWord_ = static_cast<int>(end.eos_id());
  loop_->requireUnitForEachSample(*probabilities_);
  if (probabilities_->rows.level != SequenceLevel::kPlain) {
    throw math::Error("the step must give one row of probabilities, not a sequence");
  }

  const Signal word{best->name(), Signal::Kind::kIds, words};
  chosen_ = &addSignalLike(inner, word, {});
  words_ = &addSignalLike(outer, word, declareResults());
  loop_->body().add("the beam search", std::make_unique<Choice>(*this), false);
  if (resultCount_ == 1) return;
  const Extent listed = outer.schema.addDeviceExtent();
  list_ = {&addSignalLike(outer, {best->name(), Signal::Kind::kDense, 1}, {listed}),
           outer.schema.addDeviceColumn(listed), outer.schema.addDeviceStarts(samples_)};
}

Rows Generation::declareResults() {
  Schema& schema = outer_.schema;
  Rows rows{schema.addExtent(), SequenceLevel::kSequence, {samples_, schema.addStarts(samples_)}};
  if (resultCount_ == 1) return rows;
  rows.level = SequenceLevel::kNested;
  rows.subSequences = {resultSpans_.count, schema.addStarts(resultSpans_.count)};
  rows.firstSubs = resultSpans_.starts;
  return rows;
}

void Generation::remember(const Signal& memory, const Signal& next) {
  if (&next == candidates_) return loop_->remember(memory, *chosen_);
  NetworkParts& inner = loop_->inner();
  const Signal& followed = addSignalLike(inner, next, next.rows);
  loop_->remember(memory, followed);
  memories_.push_back({&next, &followed, inner.schema.addDense(next.rows.extent, 3)});
}

Padded Generation::addOutput(const Signal& y) {
  if (&y == candidates_) return {words_, words_};
  loop_->requireUnitForEachSample(y);
  const Rows rows = declareResults();
  const Padded padded{&addSignalLike(outer_, y, rows),
                      &addSignalLike(outer_, {y.name, Signal::Kind::kIds, INT32_MAX}, rows)};
  outputs_.push_back({&y, padded.rows, outer_.schema.addDense(rows.extent, 3), padded.marks});
  return padded;
}

template <class RowsOf>
void Generation::planResults(BatchPlan& plan, const Rows& rows, const RowsOf& rowsOf) const {
  std::vector<int32_t>& starts = plan.table(rows.sequences.starts);
  std::vector<int32_t>* subStarts = list_ ? &plan.table(rows.subSequences.starts) : nullptr;
  starts.assign(1, 0);
  if (list_) subStarts->assign(1, 0);
  int64_t total = 0;
  for (int64_t result = 0; result < plan.count(resultSpans_.count); ++result) {
    for (int64_t step = 0; step < mostWords_; ++step) total += rowsOf(result * mostWords_ + step);
    if (total > INT32_MAX / 4)
      throw math::Error("its results are too large; lower max_length or batch_size");
    if (list_) subStarts->push_back(static_cast<int32_t>(total));
    if ((result + 1) % resultCount_ == 0) starts.push_back(static_cast<int32_t>(total));
  }
  plan.setCount(rows.extent, total);
}

void Generation::plan(BatchPlan& plan) const {
  loop_->plan(plan);
  std::vector<int32_t>& firstResults = plan.table(resultSpans_.starts);
  firstResults.clear();
  for (int32_t sample = 0; sample <= plan.count(samples_); ++sample) {
    firstResults.push_back(sample * resultCount_);
  }
  plan.setCount(resultSpans_.count, firstResults.back());
  if (list_) plan.setCount(list_->scores->rows.extent, firstResults.back());
  planResults(plan, words_->rows, [](int64_t /*k*/) { return 1; });
  for (const Followed& output : outputs_) planOutput(plan, output);
}

void Generation::planOutput(BatchPlan& plan, const Followed& output) const {
  const auto steps = plan.steps(loop_->id());
  std::vector<int32_t>& places = plan.table(output.places);
  places.clear();
  planResults(plan, output.to->rows, [&](int64_t k) {
    const BatchPlan& step = steps[std::min<size_t>(k % mostWords_, steps.size() - 1)];
    const PathRows rows =
        rowsOfPath(step, output.from->rows, k / mostWords_ / resultCount_ * beam_);
    appendPlaces(places, k, rows);
    return rows.count;
  });
}

void Generation::planChoice(BatchPlan& step) const {
  step.checkRowMatches();
  for (const Followed& memory : memories_) {
    std::vector<int32_t>& places = step.table(memory.places);
    places.clear();
    for (int32_t path = 0; path < step.count(Extent::kSamples); ++path) {
      const PathRows first = rowsOfPath(step, memory.from->rows, path - path % beam_);
      if (first.count != rowsOfPath(step, memory.from->rows, path).count) {
        throw math::Error("the paths of a sample give \"{}\" different lengths", memory.from->name);
      }
      appendPlaces(places, path, first);
    }
  }
}

void Generation::recordChoice(Step& step) {
  const View parents = step.scratch(Extent::kSamples, 1);
  step.launch(kernels::advanceBeams, scores_.columnRange(0, 1), update(scores_), update(finished_),
              update(trail_), update(parents), update(step.ids(*chosen_)),
              step.value(*probabilities_), step.ids(*candidates_), progress_, beam_, endWord_,
              mostWords_, takesLog_ ? 1 : 0);
  for (const Followed& memory : memories_) {
    const View rowIds = step.scratch(memory.to->rows.extent, 1);
    step.launch(kernels::findPathRows, rowIds, assign(rowIds), parents, step.table(memory.places),
                1, 0);
    step.map(kernels::pickRows, assign(contentsOf(step, *memory.to)),
             contentsOf(step, *memory.from), rowIds);
  }
  for (const Followed& output : outputs_) {
    const View y = contentsOf(step, *output.from);
    step.launch(kernels::storeStep, y, update(output.history), y, progress_,
                static_cast<int>(y.rows));
  }
  step.launch(kernels::finishSearchStep, kOneElement, update(progress_), update(step.clock()),
              scores_, scores_.liveCount());
}

void Generation::forward(Step& step) {
  const int64_t beam = beam_;
  scores_ = step.scratch(samples_, 3 * beam + 1);
  finished_ = step.scratch(samples_, 3 * beam + 1);
  trail_ = step.scratch(samples_, 2 * beam * mostWords_);
  progress_ = step.scratchLike({.rows = 1, .columns = 2});
  TimeLoop::Search& search = loop_->search();
  search.goesOn = progress_.columnRange(1, 1);
  search.clock = step.scratchLike(step.clock());
  step.map(kernels::fill, assign(progress_), 0);
  step.map(kernels::copyRows, assign(search.clock), step.clock());
  for (Followed& output : outputs_) {
    const Extent rows = loop_->inner().schema.representative(output.from->rows.extent);
    const int64_t rowsOfStep = step.shape(loop_->inner().schema.extent(rows).most, 1).rows;
    output.history = step.scratchLike(
        {.rows = rowsOfStep * mostWords_, .columns = contentsOf(step, *output.to).columns});
  }

  loop_->forward(step);

  const View words = step.ids(*words_);
  const View paths = step.scratchLike(words);
  step.launch(kernels::traceResults, scores_.columnRange(0, 1), update(words), update(paths),
              finished_, trail_, beam_, resultCount_, mostWords_);
  for (const Followed& output : outputs_) {
    const View rowIds = step.ids(*output.marks);
    step.launch(kernels::findPathRows, rowIds, assign(rowIds), paths, step.table(output.places),
                mostWords_, static_cast<int>(output.history.rows / mostWords_));
    step.map(kernels::pickRows, assign(contentsOf(step, *output.to)), output.history, rowIds);
  }
  if (!list_) return;
  step.launch(kernels::listResults, kOneElement, step.toCount(list_->scores->rows.extent),
              update(step.table(list_->firstResults)), update(step.table(list_->places)),
              update(step.value(*list_->scores)), scores_, finished_, scores_.liveCount(), beam_,
              resultCount_);
}

}  // namespace gserver
