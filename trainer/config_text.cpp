#include "trainer/config_text.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include "gserver/model_ends.h"
#include "math/error.h"

namespace trainer {
namespace {

constexpr int kDeepestNesting = 32;

// Later errors only follow from the first.
class FirstError final : public google::protobuf::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& message) override {
    if (text.empty()) text = fmt::format("{}:{}: {:.300}", line + 1, column + 1, message);
  }

  std::string text;
};

void fillType(paddle::DataConfig& data) {
  if (!data.has_type()) data.set_type("py2");
}

}  // namespace

paddle::TrainerConfig withTrivialFields(paddle::TrainerConfig config) {
  paddle::ModelConfig& model = *config.mutable_model_config();
  if (!model.has_type()) model.set_type("nn");
  if (!config.opt_config().has_algorithm()) config.mutable_opt_config()->set_algorithm("sgd");
  if (config.has_data_config()) fillType(*config.mutable_data_config());
  if (config.has_test_data_config()) fillType(*config.mutable_test_data_config());
  if (config.has_validation_data_config()) fillType(*config.mutable_validation_data_config());
  for (auto& evaluator : *model.mutable_evaluators()) {
    if (!evaluator.has_name()) evaluator.set_name(evaluator.type());
  }
  gserver::inferInputsAndOutputs(model);
  return config;
}

paddle::TrainerConfig parseConfigText(const std::string& text, const std::string& origin) {
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.AllowPartialMessage(true);
  parser.SetRecursionLimit(kDeepestNesting);
  paddle::TrainerConfig config;
  // The tokenizer reports some errors without failing the parse.
  if (!parser.ParseFromString(text, &config) || !error.text.empty()) {
    throw math::Error("{}:{}", origin, error.text);
  }
  if (config.model_config().layers().empty()) throw math::Error("{} defines no layers", origin);
  return withTrivialFields(std::move(config));
}

}  // namespace trainer
