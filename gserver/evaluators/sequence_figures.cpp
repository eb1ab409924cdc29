// Evaluators that judge whole sequences.
#include <algorithm>
#include <array>
#include <numeric>

#include "gserver/config_errors.h"
#include "gserver/evaluators/evaluator_types.h"
#include "gserver/evaluators/scored_labels.h"
#include "gserver/evaluators/scored_row.h"

namespace gserver {
namespace {

struct Mean {
  double sum;
  double count;

  void add(double x) { *this = {sum + x, count + 1}; }
  double value() const { return ratio(sum, count); }
};

// The share of sequences with any error.
class SequenceError final : public Gatherer<Mean> {
 public:
  explicit SequenceError(const EvaluatorSetup& setup)
      : name_(setup.config.name()),
        label_(errorLabel(setup.config)),
        recordErrors_(errorOfRows(setup)),
        rows_(setup.inputs[0]->rows.extent),
        sequences_(setup.sequences(0)),
        weight_(setup.weight),
        sums_(setup.network.schema.addResult(sequences_.count, 1)) {}

  void record(Step& step) const override {
    const View errors = step.scratch(rows_, 1);
    const View sums = step.scratch(sequences_.count, 1);
    recordErrors_(step, assign(errors), step.value(weight_));
    step.map(kernels::sumEntries, assign(sums), errors, step.table(sequences_.starts), {}, {});
    step.keep(sums_, sums);
  }

 private:
  void gather(const BatchResults& results, Mean& share) const override {
    for (const float sum : results.values(sums_)) share.add(sum > 0 ? 1 : 0);
  }
  Reading read(Mean& share) const override { return figure(name_, share.value(), label_); }

  std::string name_, label_;
  RecordRows recordErrors_;
  Extent rows_;
  Spans sequences_;
  const Signal* weight_;
  Result sums_;
};

// The mean of the sequences' areas. A row's clicks are positive, and its other views negative.
class RankAuc final : public Gatherer<Mean> {
 public:
  explicit RankAuc(const EvaluatorSetup& setup)
      : name_(setup.config.name()),
        rows_(setup),
        starts_(setup.network.schema, setup.sequences(0)) {
    setup.values(0, 1);
  }

  void record(Step& step) const override {
    rows_.record(step);
    starts_.record(step);
  }

 private:
  void gather(const BatchResults& results, Mean& area) const override {
    const auto [scores, clicks, views] = rows_.read(results);
    const std::vector<int32_t> starts = starts_.read(results);
    std::vector<ScoredRow> rows;
    for (size_t sequence = 0; sequence + 1 < starts.size(); ++sequence) {
      rows.clear();
      for (int32_t row = starts[sequence]; row < starts[sequence + 1]; ++row) {
        if (!(clicks[row] >= 0 && clicks[row] <= views[row])) {
          throw math::Error(R"(evaluator "{}": a row has {} clicks in {} views)", name_,
                            clicks[row], views[row]);
        }
        rows.emplace_back(rankOfScore(scores[row]), true, clicks[row]);
        rows.emplace_back(rankOfScore(scores[row]), false, views[row] - clicks[row]);
      }
      area.add(countPairs(rows).area());
    }
  }
  Reading read(Mean& area) const override { return figure(name_, area.value()); }

  std::string name_;
  ScoredLabels rows_;
  KeptStarts starts_;
};

struct ChunkCounts {
  int64_t labelled;
  int64_t predicted;
  int64_t correct;
};

class ChunkF1 final : public Gatherer<ChunkCounts> {
 public:
  explicit ChunkF1(const EvaluatorSetup& setup)
      : name_(setup.config.name()),
        tags_(findByName(kSchemes, setup.config.chunk_scheme(), "chunk_scheme").tags),
        types_(setup.config.num_chunk_types()),
        excluded_(setup.config.excluded_chunk_types().begin(),
                  setup.config.excluded_chunk_types().end()),
        guesses_(setup.network, &setup.ids(0)),
        labels_(setup.network, &setup.ids(1)),
        starts_(setup.network.schema, setup.sequences(1)) {
    if (types_ < 1) throw math::Error("num_chunk_types is {}, but it must be 1 or more", types_);
    for (const int32_t type : excluded_) {
      if (type >= 0 && type < types_) continue;
      throw math::Error("excluded_chunk_types has {}, but the types are 0 to {}", type, types_ - 1);
    }
  }

  void record(Step& step) const override {
    guesses_.record(step);
    labels_.record(step);
    starts_.record(step);
  }

 private:
  struct Scheme {
    std::string_view name;
    std::string_view tags;
  };
  static constexpr std::array<Scheme, 4> kSchemes = {
      {{"IOB", "BI"}, {"IOE", "IE"}, {"IOBES", "BIES"}, {"plain", "I"}}};

  struct Chunk {
    int32_t first, last, type;
    auto operator<=>(const Chunk&) const = default;
  };

  // In ascending order.
  std::vector<Chunk> findChunks(const ColumnOfBatch& ids, std::span<const int32_t> starts) const {
    const auto tagCount = static_cast<int32_t>(tags_.size());
    const int64_t outside = int64_t{types_} * tagCount;
    std::vector<Chunk> chunks;
    for (size_t sequence = 0; sequence + 1 < starts.size(); ++sequence) {
      int32_t openType = -1;  // of a chunk that the next row may continue
      for (int32_t row = starts[sequence]; row < starts[sequence + 1]; ++row) {
        const int32_t id = ids.id(row);
        if (id < 0 || id > outside) {
          throw math::Error(R"(evaluator "{}": it got the id {}, but its tags are 0 to {})", name_,
                            id, outside);
        }
        const int32_t type = id / tagCount;
        const char tag = tags_[id % tagCount];
        if (type == openType && tag != 'B' && tag != 'S') {
          chunks.back().last = row;
        } else if (id != outside) {
          chunks.push_back({row, row, type});
        }
        openType = id == outside || tag == 'E' || tag == 'S' ? -1 : type;
      }
    }
    std::erase_if(chunks,
                  [&](const Chunk& own) { return std::ranges::count(excluded_, own.type); });
    return chunks;
  }

  void gather(const BatchResults& results, ChunkCounts& counts) const override {
    const std::vector<int32_t> starts = starts_.read(results);
    const std::vector<Chunk> labelled = findChunks(labels_.read(results), starts);
    const std::vector<Chunk> predicted = findChunks(guesses_.read(results), starts);
    std::vector<Chunk> correct;
    std::ranges::set_intersection(labelled, predicted, std::back_inserter(correct));
    counts.labelled += std::ssize(labelled);
    counts.predicted += std::ssize(predicted);
    counts.correct += std::ssize(correct);
  }

  Reading read(ChunkCounts& counts) const override {
    const auto [labelled, predicted, correct] = counts;
    const auto hits = static_cast<double>(correct);
    const double f1 = ratio(2 * hits, static_cast<double>(labelled + predicted));
    return {fmt::format("{} true_chunks={} result_chunks={} correct_chunks={}",
                        figure(name_, f1).text, labelled, predicted, correct),
            {{name_ + ".precision", ratio(hits, static_cast<double>(predicted))},
             {name_ + ".recall", ratio(hits, static_cast<double>(labelled))},
             {name_ + ".F1-score", f1}}};
  }

  std::string name_;
  std::string_view tags_;
  int32_t types_;
  std::vector<int32_t> excluded_;
  KeptColumn guesses_, labels_;
  KeptStarts starts_;
};

// Levenshtein's, at unit costs.
int32_t editDistance(std::span<const int32_t> a, std::span<const int32_t> b) {
  std::vector<int32_t> distances(b.size() + 1);
  std::iota(distances.begin(), distances.end(), 0);
  for (const int32_t id : a) {
    int32_t diagonal = distances[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const int32_t best =
          std::min({diagonal + (id == b[j] ? 0 : 1), distances[j] + 1, distances[j + 1] + 1});
      diagonal = std::exchange(distances[j + 1], best);
    }
  }
  return distances.back();
}

struct EditRates {
  Mean all, deletions, insertions, substitutions, sequences;
};

// From the best path, with runs merged and blanks dropped, to the label.
class EditDistance final : public Gatherer<EditRates> {
 public:
  explicit EditDistance(const EvaluatorSetup& setup)
      : name_(setup.config.name()),
        blank_(setup.values(0).width - 1),
        path_(setup.network.schema, setup.values(0)),
        labels_(setup.network, &setup.ids(1)),
        pathStarts_(setup.network.schema, setup.sequences(0)),
        labelStarts_(setup.network.schema, setup.sequences(1)) {
    setup.network.schema.requireSame(
        setup.sequences(0).count, setup.sequences(1).count,
        fmt::format(R"(evaluator "{}": its inputs must have equally many sequences)", name_));
  }

  void record(Step& step) const override {
    path_.record(step);
    labels_.record(step);
    pathStarts_.record(step);
    labelStarts_.record(step);
  }

 private:
  void gather(const BatchResults& results, EditRates& rates) const override {
    const ColumnOfBatch path = path_.read(results);
    const ColumnOfBatch labels = labels_.read(results);
    const std::vector<int32_t> pathStarts = pathStarts_.read(results);
    const std::vector<int32_t> labelStarts = labelStarts_.read(results);
    for (size_t i = 0; i + 1 < pathStarts.size(); ++i) {
      std::vector<int32_t> decoded, label;
      for (int32_t row = pathStarts[i]; row < pathStarts[i + 1]; ++row) {
        const bool repeats = row > pathStarts[i] && path.id(row) == path.id(row - 1);
        if (!repeats && path.id(row) != blank_) decoded.push_back(path.id(row));
      }
      for (int32_t row = labelStarts[i]; row < labelStarts[i + 1]; ++row) {
        label.push_back(labels.id(row));
      }
      const double distance = editDistance(decoded, label);
      const auto longer = static_cast<double>(std::max(label.size(), decoded.size()));
      const auto shortfall = static_cast<double>(std::ssize(label) - std::ssize(decoded));
      rates.all.add(ratio(distance, longer));
      rates.deletions.add(ratio(std::max(0.0, shortfall), longer));
      rates.insertions.add(ratio(std::max(0.0, -shortfall), longer));
      rates.substitutions.add(ratio(distance - std::abs(shortfall), longer));
      rates.sequences.add(distance > 0 ? 1 : 0);
    }
  }

  Reading read(EditRates& rates) const override {
    Reading reading{name_, {}};
    const auto add = [&](const char* label, const char* part, const Mean& rate) {
      reading.text += fmt::format(" {} = {:g}", label, rate.value());
      reading.metrics.push_back({name_ + '.' + part, rate.value()});
    };
    add("error", "error", rates.all);
    add("deletions error", "deletion_error", rates.deletions);
    add("insertions error", "insertion_error", rates.insertions);
    add("substitution error", "substitution_error", rates.substitutions);
    add("sequence error", "sequence_error", rates.sequences);
    return reading;
  }

  std::string name_;
  int64_t blank_;
  KeptWinners path_;
  KeptColumn labels_;
  KeptStarts pathStarts_, labelStarts_;
};

}  // namespace

std::unique_ptr<Evaluator> makeSequenceError(const EvaluatorSetup& setup) {
  return std::make_unique<SequenceError>(setup);
}
std::unique_ptr<Evaluator> makeRankAuc(const EvaluatorSetup& setup) {
  return std::make_unique<RankAuc>(setup);
}
std::unique_ptr<Evaluator> makeChunkF1(const EvaluatorSetup& setup) {
  return std::make_unique<ChunkF1>(setup);
}
std::unique_ptr<Evaluator> makeEditDistance(const EvaluatorSetup& setup) {
  return std::make_unique<EditDistance>(setup);
}

}  // namespace gserver
