#include "gserver/cluster/across_ranks.h"

#include <algorithm>
#include <array>

#include "gserver/cluster/sharing.h"
#include "math/exchange.h"

namespace gserver {
namespace {

// Ranks take different numbers of steps, so they cannot meet in each.
Sharing* sharingOutsideLoops(LayerSetup& setup) {
  if (setup.schema().outer() != nullptr) {
    requireOneRank(setup, "it looks across the rows of a recurrent group's step");
  }
  return setup.schema().sharing();
}

std::vector<float> readFirstRows(math::Device& device, const View& view, int64_t rows) {
  std::vector<float> values(rows * view.columns);
  if (rows > 0) device.read(view.rowRange(0, rows), values.data());
  return values;
}

void writeFirstRows(math::Device& device, const View& view, std::span<const float> values) {
  if (!values.empty())
    device.write(view.rowRange(0, std::ssize(values) / view.columns), values.data());
}

// Records an exchange that hands `use` the number of rows of x in the whole batch, and for each
// column the means over them of three terms of two statistics: a, b and a squared.
template <class Use>
void recordPooling(Step& step, math::Communicator& ranks, const View& x, const View& a,
                   const View& b, Use use) {
  const View count = step.scratchLike({.rows = 1, .columns = 1});
  step.map(kernels::idsToValues, assign(count), x.liveCount());
  math::recordExchange(step, [=, &ranks](math::Device& device, int /*run*/) {
    const double rows = readFirstRows(device, count, 1).front();
    const auto first = readFirstRows(device, a, 1), second = readFirstRows(device, b, 1);
    std::vector<double> sums;
    for (size_t c = 0; c < first.size(); ++c) {
      sums.insert(sums.end(), {rows * first[c], rows * second[c], rows * first[c] * first[c]});
    }
    sums.push_back(rows);
    ranks.sum(std::span(sums));
    const double allRows = sums.back();
    std::vector<std::array<double, 3>> means(first.size());
    for (size_t i = 0; i + 1 < sums.size(); ++i)
      means[i / 3][i % 3] = sums[i] / std::max(1.0, allRows);
    use(device, allRows, means);
  });
}

}  // namespace

HostEntries readRows(LayerSetup& setup, Parameter& table, const HostEntries& entries) {
  if (entries.ids != Table::kNone) --table.wholeReaders;
  return readMoreRows(setup, table, entries);
}

HostEntries readMoreRows(LayerSetup& setup, Parameter& table, const HostEntries& entries) {
  HostEntries read = entries;
  Sharing* sharing = setup.schema().sharing();
  if (sharing != nullptr && entries.ids != Table::kNone) {
    read.ids = sharing->tables().addRead(setup.schema(), table, entries);
  }
  return read;
}

void requireOneRank(LayerSetup& setup, std::string_view reason) {
  if (setup.schema().sharing() != nullptr) {
    throw math::Error("it needs a job of one rank, since {}", reason);
  }
}

Table rowNumbers(LayerSetup& setup, Extent rows) {
  Schema& schema = setup.schema();
  if (schema.isOnDevice(rows)) {
    requireOneRank(setup, "it draws at random for rows whose number a layer computes");
  }
  const Schema* outer = schema.outer();
  if (outer != nullptr && (outer->outer() != nullptr || !setup.network().isTraining ||
                           schema.representative(rows) != Extent::kSamples)) {
    requireOneRank(setup, "it draws at random in a recurrent group that is nested or not trained");
  }
  return schema.sharing() != nullptr ? schema.sharing()->addRowNumbers(schema, rows) : Table::kNone;
}

WholeBatch::WholeBatch(LayerSetup& setup, const Signal& data, Needs needs)
    : sharing_(sharingOutsideLoops(setup)), rows_(data.rows.extent), ids_(data.entries.ids) {
  if (sharing_ == nullptr) return;
  if (data.slot < 0) requireOneRank(setup, fmt::format("\"{}\" is not a data layer", data.name));
  Schema& schema = setup.schema();
  rows_ = schema.extent(rows_).isSteady ? schema.addSteadyExtent() : schema.addExtent();
  starts_ = schema.addColumn(rows_);
  ids_ = needs == Needs::kIds ? schema.addColumn(rows_) : Table::kNone;
  sharing_->add({data.slot, rows_, starts_, ids_});
}

int32_t WholeBatch::firstOwnRow(const BatchPlan& plan) const {
  return sharing_ != nullptr ? plan.read(starts_)[sharing_->ranks().rank()] : 0;
}

View WholeBatch::value(Step& step, const Signal* signal) const {
  if (sharing_ == nullptr || signal == nullptr) return step.value(signal);
  const View own = step.scratch(signal->rows.extent, signal->width);
  const View all = step.scratch(rows_, signal->width);
  step.copy(assign(own), step.value(*signal));  // which may lie in the feed
  math::recordExchange(step, [=, this](math::Device& device, int run) {
    math::Communicator& ranks = sharing_->ranks();
    const auto starts = sharing_->planOf(run).read(starts_);
    const auto values = readFirstRows(device, own, starts[ranks.rank() + 1] - starts[ranks.rank()]);
    std::vector<float> joined;
    for (const auto& share : ranks.allGather<float>(values)) {
      joined.insert(joined.end(), share.begin(), share.end());
    }
    writeFirstRows(device, all, joined);
  });
  return all;
}

void WholeBatch::addToGradient(Step& step, const Signal& signal,
                               const std::function<void(const Target&)>& record) const {
  if (sharing_ == nullptr) return record(step.toGradient(signal));
  const View all = step.scratch(rows_, signal.width);
  const View own = step.scratch(signal.rows.extent, signal.width);
  record(assign(all));
  math::recordExchange(step, [=, this](math::Device& device, int run) {
    math::Communicator& ranks = sharing_->ranks();
    const auto starts = sharing_->planOf(run).read(starts_);
    const auto values = readFirstRows(device, all, starts.back());
    std::vector<std::vector<float>> sent, terms;
    for (int rank = 0; rank < ranks.size(); ++rank) {
      sent.emplace_back(values.begin() + starts[rank] * all.columns,
                        values.begin() + starts[rank + 1] * all.columns);
    }
    ranks.allToAll(sent, terms);
    for (const auto& term : std::span(terms).subspan(1)) {
      std::ranges::transform(terms[0], term, terms[0].begin(), std::plus());
    }
    writeFirstRows(device, own, terms[0]);
  });
  step.copy(step.toGradient(signal), own);
}

BatchStatistics::BatchStatistics(LayerSetup& setup) : sharing_(sharingOutsideLoops(setup)) {}

void BatchStatistics::poolMeans(Step& step, const View& x, const View& first,
                                const View& second) const {
  if (sharing_ == nullptr) return;
  recordPooling(step, sharing_->ranks(), x, first, second,
                [=](math::Device& device, double /*rows*/, const auto& means) {
                  for (const auto& [term, view] : {std::pair(0, first), std::pair(1, second)}) {
                    std::vector<float> row;
                    for (const auto& column : means)
                      row.push_back(static_cast<float>(column[term]));
                    writeFirstRows(device, view, row);
                  }
                });
}

void BatchStatistics::poolMoments(Step& step, const View& x, const Moments& batch,
                                  const Moments& moving, float kept) const {
  if (sharing_ == nullptr) return;
  const auto pool = [=](math::Device& device, double rows, const auto& columns) {
    std::vector<float> means, variances;
    for (const auto& [mean, withinRanks, square] : columns) {
      means.push_back(static_cast<float>(mean));
      variances.push_back(static_cast<float>(withinRanks + std::max(0.0, square - mean * mean)));
    }
    const auto put = [&](const View& view, const View& movingView, const std::vector<float>& row) {
      writeFirstRows(device, view, row);
      if (!movingView || rows == 0) return;
      std::vector<float> moved = readFirstRows(device, movingView, 1);
      for (size_t c = 0; c < row.size(); ++c) moved[c] = kept * moved[c] + (1 - kept) * row[c];
      writeFirstRows(device, movingView, moved);
    };
    put(batch.means, moving.means, means);
    put(batch.variances, moving.variances, variances);
  };
  recordPooling(step, sharing_->ranks(), x, batch.means, batch.variances, pool);
}

}  // namespace gserver
