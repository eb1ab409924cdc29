#include "trainer/serving/serving_flags.h"

#include <gflags/gflags.h>

#include <sstream>

#include "math/error.h"
#include "trainer/file.h"
#include "trainer/flag_checks.h"

DEFINE_string(model, "", "A model folder, a save_dir or a merged model");
DEFINE_string(output, "", "The CSV file to write; by default, standard output");
DEFINE_string(input, "", "The rows to predict: a file, a folder, a glob or a .list file");
DEFINE_string(layers, "", "The layers to write, in place of the model's prediction");
DEFINE_int32(top_k, 10, "How many items each user gets");
DEFINE_string(users, "", "The users to recommend for, as a,b,c; by default, all");
DEFINE_string(users_file, "", "A file with one such user a line");
DEFINE_bool(include_seen, false, "Recommend items that the user has had, too");
DEFINE_string(feature, "", "The feature whose embeddings are written; by default, the item");
DEFINE_string(parameter, "", "Which of that feature's tables");

namespace trainer {
namespace {

void appendWords(std::vector<std::string>& words, const std::string& text, char separator) {
  constexpr const char* kSpace = " \t\r";
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) {
    const size_t first = word.find_first_not_of(kSpace);
    if (first == std::string::npos) continue;
    words.push_back(word.substr(first, word.find_last_not_of(kSpace) + 1 - first));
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
  const int topK = within("top_k", FLAGS_top_k, 1);
  for (const std::string& source : {FLAGS_input, FLAGS_users_file, FLAGS_model}) {
    if (std::error_code absent; std::filesystem::equivalent(source, FLAGS_output, absent) &&
                                std::filesystem::is_regular_file(source)) {
      throw math::Error("--output would replace {}, which this job reads", source);
    }
  }
  ServingFlags flags{.model = FLAGS_model,
                     .output = FLAGS_output,
                     .input = FLAGS_input,
                     .layers = {},
                     .topK = topK,
                     .users = {},
                     .includeSeen = FLAGS_include_seen,
                     .feature = FLAGS_feature,
                     .parameter = FLAGS_parameter};
  appendWords(flags.layers, FLAGS_layers, ',');
  if (wasGiven("users") || wasGiven("users_file")) {
    appendWords(flags.users.emplace(), FLAGS_users, ',');
    if (wasGiven("users_file")) appendWords(*flags.users, readText(FLAGS_users_file), '\n');
    if (flags.users->empty()) throw math::Error("--users and --users_file name no user");
  }
  return flags;
}

}  // namespace trainer
