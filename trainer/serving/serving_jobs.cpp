#include "trainer/serving/serving_jobs.h"

#include <glog/logging.h>

#include "gserver/features/files/lists.h"
#include "math/error.h"
#include "trainer/serving/csv_writer.h"
#include "trainer/serving/served_model.h"
#include "trainer/serving/serving_flags.h"

namespace trainer {
namespace {

using gserver::Entity;

void appendRow(const Output& output, int64_t row, CsvText& csv) {
  for (int64_t i = row * output.width; i < (row + 1) * output.width; ++i) {
    output.ids.empty() ? csv.number(output.values[i]) : csv.number(int64_t{output.ids[i]});
  }
}

// Each piece brings the header, since its columns may follow from the results.
Delivery writing(CsvWriter& file, Names header, CsvText rows) {
  return [&file, header = std::move(header), rows = std::move(rows)] { file.write(header, rows); };
}

void writePredictions(ServedModel& model, const ServingFlags& flags, CsvWriter& file) {
  const Names& layers = flags.layers.empty() ? model.predictionLayers() : flags.layers;
  const Names names = flags.layers.empty() && layers.size() == 1 ? Names{"prediction"} : layers;
  model.predict(layers, flags.input, [&](const std::vector<Output>& outputs) {
    Names header;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].sequenceStarts.empty()) {
        throw math::Error("a prediction is one row for each input row, but {} gives sequences",
                          layers[i]);
      }
      for (int64_t column = 0; column < outputs[i].width; ++column) {
        header.push_back(outputs[i].width == 1 ? names[i] : fmt::format("{}_{}", names[i], column));
      }
    }
    CsvText csv;
    for (int64_t row = 0; row < outputs.front().rows; ++row) {
      for (const Output& output : outputs) appendRow(output, row, csv);
      csv.endRow();
    }
    return writing(file, std::move(header), std::move(csv));
  });
}

// Absent for all.
std::optional<Names> chosenUsers(const gserver::FeatureSet& features, const ServingFlags& flags) {
  if (!flags.choosesUsers) return std::nullopt;
  Names users = flags.users;
  if (!flags.usersFile.empty()) {
    const auto isKnown = [&](std::string_view id) {
      return features.numberOf(Entity::kUser, id) >= 0;
    };
    std::ranges::move(gserver::readIds(flags.usersFile, features.column(Entity::kUser), isKnown),
                      std::back_inserter(users));
  }
  if (users.empty()) throw math::Error("--users and --users_file name no user");
  return users;
}

void writeRecommendations(ServedModel& model, const ServingFlags& flags, CsvWriter& file) {
  const gserver::FeatureSet& features = model.requireFeatures();
  const std::optional<Names> chosen = chosenUsers(features, flags);
  const std::vector<int32_t> users = model.usersNamed(chosen);
  if (const auto first = std::ranges::find(users, -1); first != users.end()) {
    LOG(WARNING) << fmt::format(
        "The model does not know {} of the {} users, such as \"{}\"; they get a new user's items",
        std::ranges::count(users, -1), users.size(), (*chosen)[first - users.begin()]);
  }
  const Names header{features.column(Entity::kUser), features.column(Entity::kItem), "rank",
                     "score"};
  model.recommend(
      users, flags.topK, flags.includeSeen, [&](const ServedModel::Recommendations& some) {
        CsvText csv;
        for (size_t place = some.firstUser; const auto& list : some.lists) {
          const std::string_view user = chosen ? std::string_view((*chosen)[place])
                                               : features.keyOf(Entity::kUser, users[place]);
          ++place;
          for (int64_t rank = 0; const auto& [item, score] : list) {
            csv.text(user);
            csv.text(features.keyOf(Entity::kItem, item));
            csv.number(++rank);
            csv.number(score);
            csv.endRow();
          }
        }
        return writing(file, header, std::move(csv));
      });
}

void writeEmbeddings(ServedModel& model, const ServingFlags& flags, CsvWriter& file) {
  model.embeddings({flags.feature, flags.parameter}, [&](const Embeddings& some) {
    Names header{some.column};
    for (int64_t i = 0; i < some.vectors.width; ++i) header.push_back(fmt::format("e{}", i));
    CsvText csv;
    for (int64_t row = 0; row < some.vectors.rows; ++row) {
      csv.text(some.keys[row]);
      appendRow(some.vectors, row, csv);
      csv.endRow();
    }
    return writing(file, std::move(header), std::move(csv));
  });
}

}  // namespace

void runServingJob(const Options& options) {
  const ServingFlags flags = servingFlags(options.job);
  ServedModel model(flags.model, {.device = options.device,
                                  .load = options.load,
                                  .pythonBin = options.pythonBin,
                                  .seed = options.seed,
                                  .useCusparse = options.useCusparse,
                                  .rowMerging = options.rowMerging,
                                  .isQuiet = false});
  CsvWriter file(flags.output);
  const auto write = options.job == Job::kPredict     ? writePredictions
                     : options.job == Job::kRecommend ? writeRecommendations
                                                      : writeEmbeddings;
  write(model, flags, file);
  file.finish();
}

}  // namespace trainer
