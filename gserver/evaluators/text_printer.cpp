// Writes sequences of ids to a file, as words or as numbers.
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>

#include "gserver/cluster/sharing.h"
#include "gserver/evaluators/evaluator_types.h"
#include "gserver/evaluators/kept_rows.h"
#include "gserver/evaluators/result_file.h"

namespace gserver {
namespace {

namespace fs = std::filesystem;

// One word a line. An empty line is a word too, so that the numbering holds.
std::vector<std::string> readDictionary(const std::string& path) {
  std::error_code error;
  std::ifstream file(path, std::ios::binary);
  if (!file || fs::is_directory(path, error)) {
    throw math::Error("cannot read dict_file {}: {}", path, std::strerror(file ? EISDIR : errno));
  }
  std::vector<std::string> words;
  std::string word;
  char previous = 0;
  for (char next = 0; file.get(next); previous = next) {
    if (next == 0) throw math::Error("dict_file {} is not text in UTF-8; save it as that", path);
    if (next == '\n' && previous == '\r') continue;
    if (next == '\n' || next == '\r') {
      words.push_back(std::exchange(word, {}));
    } else {
      word += next;
    }
  }
  if (!word.empty()) words.push_back(word);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (!words.empty() && words[0].starts_with(kByteOrderMark)) {
    words[0].erase(0, kByteOrderMark.size());
  }
  return words;
}

class TextPrinter final : public Printer {
 public:
  explicit TextPrinter(const EvaluatorSetup& setup)
      : Printer(setup),
        input_(*setup.inputs.back()),
        separator_(setup.config.delimited() ? " " : ""),
        ids_(setup.network.schema.addResult(input_.rows.extent, 1)),
        sampleIds_(setup.network, setup.inputs.size() > 1 ? &setup.ids(0) : nullptr),
        scores_(setup.network, &input_.preferringValues() == &input_ ? input_.companion : nullptr),
        starts_(setup.network.schema, input_.rows.sequences),
        subStarts_(setup.network.schema, input_.rows.subSequences),
        firstSubs_(setup.network.schema, {input_.rows.sequences.count, input_.rows.firstSubs}) {
    if (setup.inputs.size() > 2) throw math::Error("it takes at most 2 inputs");
    setup.network.requireIds(input_, INT32_MAX, true);
    if (setup.inputs.size() > 1) {
      const bool isPlain = input_.rows.level == SequenceLevel::kPlain;
      setup.network.schema.requireSame(
          setup.inputs[0]->rows.extent, isPlain ? input_.rows.extent : input_.rows.sequences.count,
          fmt::format(R"(evaluator "{}": id_input must have one id for each sequence)", name_));
    }
    const std::string& path = setup.config.result_file();
    if (const std::string& dictionary = setup.config.dict_file(); !dictionary.empty()) {
      words_ = readDictionary(dictionary);
      if (std::error_code error; fs::equivalent(dictionary, path, error)) {
        throw math::Error("result_file would overwrite dict_file, {}", dictionary);
      }
    }
    // Every rank gets all the rows, and the first writes them.
    const Sharing* sharing = setup.network.schema.sharing();
    if (sharing == nullptr || sharing->ranks().rank() == 0) file_ = ResultFile::open(path);
  }

  void record(Step& step) const override {
    step.keep(ids_, step.ids(input_));
    sampleIds_.record(step);
    scores_.record(step);
    for (const KeptStarts* table : {&starts_, &subStarts_, &firstSubs_}) table->record(step);
  }

  void inspect(const BatchResults& results) override {
    const ColumnOfBatch ids{results.values(ids_), true};
    const ColumnOfBatch sampleIds = sampleIds_.read(results);
    const ColumnOfBatch scores = scores_.read(results);
    const std::vector<int32_t> starts = starts_.read(results);
    const std::vector<int32_t> subStarts = subStarts_.read(results);
    const std::vector<int32_t> firstSubs = firstSubs_.read(results);
    const auto samples = static_cast<int32_t>(starts.empty() ? ids.size() : starts.size() - 1);
    std::string text;
    for (int32_t i = 0; i < samples; ++i) {
      text += std::to_string(sampleIds.holdsIds ? sampleIds.id(i) : i);
      if (firstSubs.empty()) {
        text += starts.empty() ? line(ids, i, i + 1) : line(ids, starts[i], starts[i + 1]);
        continue;
      }
      const bool isScored = scores.size() > 0;
      if (isScored) text += '\n';
      for (int32_t sub = firstSubs[i]; sub < firstSubs[i + 1]; ++sub) {
        if (isScored) text += fmt::format("{}\t{:g}", sub - firstSubs[i], scores[sub]);
        text += line(ids, subStarts[sub], subStarts[sub + 1]);
      }
      text += '\n';
    }
    if (file_) file_->append(text);
  }

 private:
  std::string line(const ColumnOfBatch& ids, int32_t begin, int32_t end) const {
    std::string text = "\t";
    for (int32_t row = begin; row < end; ++row) {
      const int32_t id = ids.id(row);
      if (id < 0) continue;  // it stands for no word
      if (words_ && id >= std::ssize(*words_)) {
        throw math::Error(R"(evaluator "{}": it got the id {}, but dict_file has only {} lines)",
                          name_, id, words_->size());
      }
      text += separator_ + (words_ ? (*words_)[id] : std::to_string(id));
    }
    return text + '\n';
  }

  const Signal& input_;
  std::string separator_;
  Result ids_;
  KeptColumn sampleIds_, scores_;
  KeptStarts starts_, subStarts_, firstSubs_;
  std::optional<std::vector<std::string>> words_;
  std::shared_ptr<ResultFile> file_;
};

}  // namespace

std::unique_ptr<Evaluator> makeTextPrinter(const EvaluatorSetup& setup) {
  return std::make_unique<TextPrinter>(setup);
}

}  // namespace gserver
