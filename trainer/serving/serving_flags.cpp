#include "trainer/serving/serving_flags.h"

#include <gflags/gflags.h>

#include <filesystem>
#include <sstream>

#include "gserver/features/files/cell.h"
#include "gserver/features/files/lists.h"
#include "math/error.h"
#include "trainer/flag_checks.h"
#include "trainer/legacy_flags.h"

DEFINE_string(model, "", "A model folder, a save_dir or a merged model");
DEFINE_string(output, "", "The CSV file to write; by default, standard output");
DEFINE_string(input, "", "The rows to predict: a file, a folder, a glob or a .list file");
DEFINE_string(layers, "", "The layers to write, in place of the model's prediction");
DEFINE_int32(top_k, 10, "How many items each user gets");
DEFINE_string(users, "", "The users to recommend for, as a,b,c; by default, all");
DEFINE_string(users_file, "", "A file with one such user a line, or a table with their column");
DEFINE_bool(include_seen, false, "Recommend items that the user has had, too");
DEFINE_string(feature, "", "The feature whose embeddings are written; by default, the item");
DEFINE_string(parameter, "", "Which of that feature's tables");

namespace trainer {
namespace {

std::vector<std::string> wordsOf(const std::string& flag) {
  std::vector<std::string> words;
  std::istringstream stream(flag);
  for (std::string word; std::getline(stream, word, ',');) {
    if (!gserver::trimmed(word).empty()) words.emplace_back(gserver::trimmed(word));
  }
  return words;
}

void refuseToReplaceSources() {
  if (std::error_code absent; !std::filesystem::is_regular_file(FLAGS_output, absent)) return;
  std::vector<std::string> sources;
  if (!FLAGS_input.empty()) sources = gserver::expandFileNames({FLAGS_input});
  sources.insert(sources.end(), {FLAGS_input, FLAGS_users_file, FLAGS_model});
  for (const std::string& source : sources) {
    if (std::error_code absent; std::filesystem::equivalent(source, FLAGS_output, absent)) {
      throw math::Error("--output would replace {}, which this job reads", source);
    }
  }
}

}  // namespace

void refuseStrayServingFlags(Job job) {
  if (job == Job::kHelp || job == Job::kVersion) return;
  const auto only = [](bool isUsed, const char* commands,
                       std::initializer_list<const char*> flags) {
    for (const char* flag : flags) {
      if (!isUsed && wasGiven(flag)) throw math::Error("--{} is for paddle {}", flag, commands);
    }
  };
  only(job == Job::kPredict || job == Job::kRecommend || job == Job::kEmbeddings,
       "predict, recommend and embeddings", {"model", "output"});
  only(job == Job::kPredict, "predict", {"input", "layers"});
  only(job == Job::kRecommend, "recommend", {"top_k", "users", "users_file", "include_seen"});
  only(job == Job::kEmbeddings, "embeddings", {"feature", "parameter"});
}

ServingFlags servingFlags(Job job) {
  if (FLAGS_model.empty()) {
    throw math::Error(
        "pass --model=DIR: the --save_dir of a run, one of its folders, or a merged model");
  }
  if (job == Job::kPredict && FLAGS_input.empty()) {
    throw math::Error("pass --input=FILE, which has the columns of the training data");
  }
  for (const char* flag :
       {"config", "config_args", "init_model_path", "beam_size", "prev_batch_state"}) {
    if (differsFromDefault(flag)) {
      throw math::Error("--{} cannot take effect: this job uses --model as it was saved", flag);
    }
  }
  refuseToReplaceSources();
  return {.model = FLAGS_model,
          .output = FLAGS_output,
          .input = FLAGS_input,
          .layers = wordsOf(FLAGS_layers),
          .topK = within("top_k", FLAGS_top_k, 1),
          .choosesUsers = wasGiven("users") || wasGiven("users_file"),
          .users = wordsOf(FLAGS_users),
          .usersFile = FLAGS_users_file,
          .includeSeen = FLAGS_include_seen,
          .feature = FLAGS_feature,
          .parameter = FLAGS_parameter};
}

}  // namespace trainer
