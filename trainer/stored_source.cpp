#include "trainer/stored_source.h"

#include <algorithm>
#include <string_view>

namespace trainer {
namespace {

// Whether a pickle uses only those opcodes of protocol 0 that build numbers, strings, lists,
// tuples and dicts. The others can import and call.
bool isPlainPickle(std::string_view pickle) {
  constexpr std::string_view kAlone = "().0Nadlst";
  constexpr std::string_view kFollowedByLine = "FILSVgp";
  for (size_t at = 0; at < pickle.size(); ++at) {
    if (kFollowedByLine.find(pickle[at]) != std::string_view::npos) {
      at = pickle.find('\n', at);
      if (at == std::string_view::npos) return false;
    } else if (kAlone.find(pickle[at]) == std::string_view::npos) {
      return false;
    }
  }
  return true;
}

bool isWithin(const Path& inner, const Path& outer) {
  const Path relation =
      weakly_canonical(absolute(inner)).lexically_relative(weakly_canonical(absolute(outer)));
  return *relation.begin() != "..";
}

const char* wayToRunCode(const paddle::DataConfig& source, const Path& modelFolder) {
  for (const paddle::DataConfig& part : source.sub_data_configs()) {
    if (const char* way = wayToRunCode(part, modelFolder)) return way;
  }
  if (!isPlainPickle(source.load_data_args())) {
    return "its provider's arguments are not plain data";
  }
  if (!source.has_load_data_module()) return nullptr;
  // Python imports from the working directory first.
  const std::string& module = source.load_data_module();
  const Path package = Path(".") / module.substr(0, module.find_first_of("./"));
  if (isWithin(".", modelFolder) || isWithin(modelFolder, package)) {
    return "its provider could be imported from the model's own files";
  }
  return nullptr;
}

}  // namespace

const char* riskOfRunning(const paddle::TrainerConfig& config, const Path& model) {
  for (const auto* source :
       {&config.data_config(), &config.test_data_config(), &config.validation_data_config()}) {
    if (const char* way = wayToRunCode(*source, model)) return way;
  }
  for (const paddle::EvaluatorConfig& evaluator : config.model_config().evaluators()) {
    if (!evaluator.result_file().empty()) return "an evaluator in it would overwrite a file";
  }
  return nullptr;
}

}  // namespace trainer
