#include <fmt/format.h>
#include <glog/logging.h>

#include <bit>
#include <sstream>

#include "gserver/layers/core/core_layers.h"
#include "gserver/predicted_output.h"

namespace gserver {
namespace {

std::string listOf(std::span<const int32_t> numbers) {
  return fmt::format("[{}{}]\n", fmt::join(numbers, " "), numbers.empty() ? "" : " ");
}

std::string describe(const OutputRows& rows) {
  const bool isSparse = !rows.starts.empty();
  if (!isSparse && !rows.ids.empty()) return "ids:\n" + listOf(rows.ids);
  std::string text = "value:\n";
  for (int64_t row = 0; row < rows.rows; ++row) {
    const int64_t end = isSparse ? rows.starts[row + 1] : (row + 1) * rows.width;
    for (int64_t k = isSparse ? rows.starts[row] : row * rows.width; k < end; ++k) {
      if (isSparse) text += fmt::format("{}:", rows.ids[k]);
      text += fmt::format("{:g} ", rows.values.empty() ? 1 : rows.values[k]);
    }
    text += '\n';
  }
  return text;
}

// One input, with the starts of its sequences.
class Printed {
 public:
  Printed(Schema& schema, const Signal& signal) : rows_(schema, signal) {
    for (const auto& [title, spans] :
         {std::pair("sequence pos:\n", signal.rows.sequences),
          std::pair("sub-sequence pos:\n", signal.rows.subSequences)}) {
      if (spans.starts == Table::kNone) continue;
      levels_.push_back(
          {title, spans.starts, schema.addStartsResult(spans.count, signal.rows.extent)});
    }
  }

  void record(Step& step) const {
    rows_.record(step);
    for (const Level& level : levels_) step.keep(level.kept, step.table(level.starts));
  }

  std::string text(const BatchResults& results) const {
    PredictedOutput::Storage storage;
    const OutputRows rows = rows_.read(results, storage);
    std::string text = describe(rows);
    for (const Level& level : levels_) {
      std::vector<int32_t> starts;
      for (const float bits : results.values(level.kept)) {
        starts.push_back(std::bit_cast<int32_t>(bits));
      }
      starts.push_back(static_cast<int32_t>(rows.rows));
      text += level.title + listOf(starts);
    }
    return text;
  }

 private:
  struct Level {
    const char* title;
    Table starts;
    Result kept;
  };

  PredictedOutput rows_;
  std::vector<Level> levels_;
};

// Logs its inputs for every batch, each in place of the next %s of a format.
class Print final : public Layer {
 public:
  explicit Print(LayerSetup& setup) {
    paddle::LayerConfig& config = setup.config();
    std::string format = config.user_arg();
    for (int i = 0; i < setup.inputCount(); ++i) {
      const Signal& x = setup.unmatchedInput(i);
      inputs_.emplace_back(setup.schema(), x);
      if (config.user_arg().empty()) format += fmt::format("layer={} %s\n", x.name);
    }
    size_t start = 0;
    for (size_t mark = 0; (mark = format.find("%s", start)) != std::string::npos;
         start = mark + 2) {
      pieces_.push_back(format.substr(start, mark - start));
    }
    if (pieces_.size() > inputs_.size()) {
      throw math::Error("its format has {} of %s, but it has {} input(s)", pieces_.size(),
                        inputs_.size());
    }
    ending_ = format.substr(start);
    // Every layer has an output, but this one's has no size to store.
    config.clear_size();
    setup.output(1);
    config.clear_size();
  }

  void forward(Step& step) override {
    for (size_t i = 0; i < pieces_.size(); ++i) inputs_[i].record(step);
  }

  void inspect(const BatchResults& results) override {
    std::stringstream text;
    for (size_t i = 0; i < pieces_.size(); ++i) text << pieces_[i] << inputs_[i].text(results);
    text << ending_;
    for (std::string line; std::getline(text, line);) LOG_IF(INFO, !line.empty()) << line;
  }

 private:
  std::vector<Printed> inputs_;
  std::vector<std::string> pieces_;  // what comes before each input
  std::string ending_;
};

}  // namespace

std::unique_ptr<Layer> makePrint(LayerSetup& setup) { return std::make_unique<Print>(setup); }

}  // namespace gserver
