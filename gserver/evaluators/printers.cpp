// Evaluators that write each batch to the log.
#include <fmt/format.h>
#include <glog/logging.h>

#include <algorithm>
#include <numeric>

#include "gserver/evaluators/evaluator_types.h"
#include "gserver/evaluators/kept_rows.h"
#include "gserver/evaluators/scored_row.h"

namespace gserver {
namespace {

// glog cuts a message short at 30,000 characters, so a long one goes in parts.
void logWhole(std::string_view text) {
  constexpr size_t kLongest = 20000;
  while (text.size() > kLongest) {
    size_t cut = text.rfind('\n', kLongest);
    if (cut == std::string_view::npos) cut = std::min(kLongest, text.rfind(' ', kLongest));
    LOG(INFO) << text.substr(0, cut + 1);
    text.remove_prefix(cut + 1);
  }
  if (!text.empty()) LOG(INFO) << text;
}

std::string matrixText(std::span<const float> values, size_t width) {
  std::string text;
  for (size_t i = 0; i < values.size(); ++i) {
    fmt::format_to(std::back_inserter(text), "{:g} {}", values[i],
                   (i + 1) % width == 0 ? "\n" : "");
  }
  return text;
}

std::string listText(std::span<const int32_t> numbers) {
  return fmt::format("[{}{}]\n", fmt::join(numbers, " "), numbers.empty() ? "" : " ");
}

// The places and values of the largest, in descending order.
std::string largestText(std::span<const float> values, size_t most) {
  std::vector<int32_t> places(values.size());
  std::iota(places.begin(), places.end(), 0);
  const size_t count = std::min(most, values.size());
  std::ranges::partial_sort(places, std::next(places.begin(), static_cast<int64_t>(count)), {},
                            [&](int32_t i) { return std::pair(~rankOfScore(values[i]), i); });
  std::string text;
  for (const int32_t i : std::span(places).first(count)) {
    text += fmt::format("{} : {:g}, ", i, values[i]);
  }
  return text;
}

// Each section is a heading, and a text made from a matrix and a list of starts.
class LogPrinter final : public Printer {
 public:
  using Source = std::function<View(Step&)>;
  using Format = std::function<std::string(std::span<const float>, std::span<const int32_t>)>;

  explicit LogPrinter(const EvaluatorSetup& setup, bool runsAfterBackward = false)
      : Printer(setup), schema_(setup.network.schema), runsAfterBackward_(runsAfterBackward) {}

  void add(std::string heading, Extent rows, int64_t width, Source source, Format format,
           const Spans& spans = {}) {
    const Result matrix = source ? schema_.addResult(rows, width) : Result::kNone;
    sections_.push_back(
        {std::move(heading), std::move(source), matrix, {schema_, spans}, std::move(format)});
  }

  void addMatrix(std::string heading, Extent rows, int64_t width, Source source) {
    add(std::move(heading), rows, width, std::move(source),
        [width](auto values, auto) { return matrixText(values, width); });
  }

  void addStarts(std::string heading, const Spans& spans) {
    if (spans.starts == Table::kNone) return;
    add(
        std::move(heading), Extent::kNone, 0, {},
        [](auto, auto starts) { return listText(starts); }, spans);
  }

  void record(Step& step) const override {
    if (!runsAfterBackward_) keepAll(step);
  }
  void recordGradients(Step& step) const override {
    if (runsAfterBackward_) keepAll(step);
  }

  void inspect(const BatchResults& results) override {
    for (const Section& section : sections_) {
      const auto values =
          section.source ? results.values(section.matrix) : std::span<const float>();
      logWhole(section.heading + ":\n" + section.format(values, section.starts.read(results)));
    }
  }

 private:
  struct Section {
    std::string heading;
    Source source;
    Result matrix;
    KeptStarts starts;
    Format format;
  };

  void keepAll(Step& step) const {
    for (const Section& section : sections_) {
      if (section.source) step.keep(section.matrix, section.source(step));
      section.starts.record(step);
    }
  }

  Schema& schema_;
  bool runsAfterBackward_;
  std::vector<Section> sections_;
};

std::string headingOf(const Signal& layer, std::string_view subject) {
  return fmt::format("layer={} {}", layer.name, subject);
}

LogPrinter::Source valuesOf(const Signal& signal) {
  return [&signal](Step& step) { return step.value(signal); };
}

size_t resultCount(const EvaluatorSetup& setup) {
  const int count = setup.config.num_results();
  if (count < 1) throw math::Error("num_results is {}, but it must be 1 or more", count);
  return count;
}

}  // namespace

std::unique_ptr<Evaluator> makeValuePrinter(const EvaluatorSetup& setup) {
  auto printer = std::make_unique<LogPrinter>(setup);
  for (const Signal* layer : setup.inputs) {
    const Rows& rows = layer->rows;
    if (const Signal& values = layer->preferringValues(); values.kind != Signal::Kind::kIds) {
      printer->addMatrix(headingOf(*layer, "value"), rows.extent, values.width, valuesOf(values));
    }
    if (layer->kind == Signal::Kind::kIds) {
      printer->add(
          headingOf(*layer, "ids"), rows.extent, layer->idsPerRow,
          [layer](Step& step) { return step.ids(*layer); },
          [](std::span<const float> bits, auto) {
            std::vector<int32_t> ids;
            for (const float id : bits) ids.push_back(std::bit_cast<int32_t>(id));
            return listText(ids);
          });
    }
    printer->addStarts(headingOf(*layer, "sequence pos"), rows.sequences);
    printer->addStarts(headingOf(*layer, "sub-sequence pos"), rows.subSequences);
  }
  return printer;
}

std::unique_ptr<Evaluator> makeGradientPrinter(const EvaluatorSetup& setup) {
  auto printer = std::make_unique<LogPrinter>(setup, /*runsAfterBackward=*/true);
  for (const Signal* layer : setup.inputs) {
    if (!setup.network.isTraining || !layer->needsGradient) continue;
    printer->addMatrix(headingOf(*layer, "grad matrix"), layer->rows.extent, layer->width,
                       [layer](Step& step) { return step.gradient(*layer); });
  }
  return printer;
}

std::unique_ptr<Evaluator> makeMaxIdPrinter(const EvaluatorSetup& setup) {
  auto printer = std::make_unique<LogPrinter>(setup);
  for (int i = 0; i < std::ssize(setup.inputs); ++i) {
    const Signal& layer = setup.values(i);
    printer->add(headingOf(layer, "row max id vector"), layer.rows.extent, layer.width,
                 valuesOf(layer),
                 [width = layer.width, most = resultCount(setup)](auto values, auto) {
                   std::string text;
                   for (; !values.empty(); values = values.subspan(width)) {
                     text += largestText(values.first(width), most) + '\n';
                   }
                   return text;
                 });
  }
  return printer;
}

std::unique_ptr<Evaluator> makeMaxFramePrinter(const EvaluatorSetup& setup) {
  auto printer = std::make_unique<LogPrinter>(setup);
  const auto format = [most = resultCount(setup)](auto values, auto starts) {
    std::string text;
    for (size_t i = 0; i + 1 < starts.size(); ++i) {
      const auto frames = values.subspan(starts[i], starts[i + 1] - starts[i]);
      text += fmt::format("{}total {} frames\n", largestText(frames, most), frames.size());
    }
    return text;
  };
  for (int i = 0; i < std::ssize(setup.inputs); ++i) {
    const Signal& layer = setup.values(i, 1);
    printer->add(headingOf(layer, "sequence max frames"), layer.rows.extent, 1, valuesOf(layer),
                 format, setup.sequences(i));
  }
  return printer;
}

std::unique_ptr<Evaluator> makeErrorPrinter(const EvaluatorSetup& setup) {
  auto printer = std::make_unique<LogPrinter>(setup);
  const Rows& rows = setup.inputs[0]->rows;
  const std::string title = "Printer=" + setup.config.name();
  printer->addMatrix(title + " Classification Error", rows.extent, 1,
                     [&rows, recordErrors = errorOfRows(setup)](Step& step) {
                       const View errors = step.scratch(rows.extent, 1);
                       recordErrors(step, assign(errors), {});
                       return errors;
                     });
  printer->addStarts(title + " sequence pos vector", rows.sequences);
  return printer;
}

}  // namespace gserver
