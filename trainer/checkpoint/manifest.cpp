#include "trainer/checkpoint/manifest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "math/error.h"
#include "math/release.h"
#include "trainer/checkpoint/layout.h"

namespace trainer {
namespace {

using Json = nlohmann::json;

constexpr int kFormatVersion = 1;
constexpr std::array<std::string_view, 7> kDutyNames = {
    "validate", "test", "save", "train", "validate_pass", "test_pass", "next_pass"};

Json stateJson(const Manifest::TrainingState& state) {
  Json arrays = Json::array();
  for (const auto& array : state.arrays) {
    arrays.push_back({{"parameter", array.parameter}, {"role", array.role}, {"size", array.size}});
  }
  return {{"learning_method", state.learningMethod},
          {"counters", state.counters},
          {"arrays", arrays},
          {"xxh3", state.checksum}};
}

Manifest::TrainingState parseState(const Json& json) {
  Manifest::TrainingState state;
  json.at("learning_method").get_to(state.learningMethod);
  json.at("counters").get_to(state.counters);
  json.at("xxh3").get_to(state.checksum);
  for (const Json& array : json.at("arrays")) {
    state.arrays.push_back({array.at("parameter"), array.at("role"), array.at("size")});
  }
  return state;
}

Json runJson(const Manifest::Run& run) {
  Json json = {{"next", kDutyNames[static_cast<size_t>(run.next)]},
               {"records_at_step", run.recordsAtStep},
               {"capacities", run.capacities}};
  if (run.passToDelete) json["pass_to_delete"] = *run.passToDelete;
  if (!run.resultBytes.empty()) json["result_bytes"] = run.resultBytes;
  return json;
}

Manifest::Run parseRun(const Json& json) {
  const auto* next = std::ranges::find(kDutyNames, json.at("next").get<std::string>());
  if (next == kDutyNames.end()) throw Json::other_error::create(0, "\"next\" is unknown", &json);
  Manifest::Run run;
  run.next = static_cast<Duty>(next - kDutyNames.begin());
  json.at("records_at_step").get_to(run.recordsAtStep);
  json.at("capacities").get_to(run.capacities);
  if (json.contains("pass_to_delete")) run.passToDelete = json.at("pass_to_delete").get<int>();
  if (json.contains("result_bytes")) json.at("result_bytes").get_to(run.resultBytes);
  if (std::ranges::any_of(run.resultBytes, [](const auto& file) { return file.second < 0; })) {
    throw Json::other_error::create(0, "\"result_bytes\" is negative", &json);
  }
  return run;
}

Json scoreJson(const Manifest::Score& score) {
  return {{"pass", score.moment.pass},
          {"batches", score.moment.batches},
          {"figure", score.figure},
          {"cost", score.cost}};
}

Manifest::Score parseScore(const Json& json) {
  return {{json.at("pass"), json.at("batches")},
          json.at("figure").is_null() ? NAN : json.at("figure").get<double>(),
          json.at("cost")};
}

Manifest fromJson(const Json& json) {
  Manifest manifest;
  json.at("pass").get_to(manifest.pass);
  json.at("batches").get_to(manifest.batches);
  json.at("arguments").get_to(manifest.arguments);
  json.at("config").get_to(manifest.config);
  for (const auto& [name, entry] : json.at("parameters").get_ref<const Json::object_t&>()) {
    manifest.parameters[name] = {entry.at("shape").get<Shape>(), entry.at("xxh3")};
  }
  if (json.contains("training_state")) manifest.state = parseState(json.at("training_state"));
  if (json.contains("selection")) {
    const Json& selection = json.at("selection");
    manifest.selection = {selection.at("validations_since_best").get<int>(),
                          selection.at("batches_in_pass"), selection.value("is_validated", false),
                          selection.value("gives_up", false)};
  }
  if (json.contains("pass_state")) manifest.passStateChecksum = json.at("pass_state").at("xxh3");
  if (json.contains("run")) manifest.run = parseRun(json.at("run"));
  if (json.contains("data")) {
    manifest.data.emplace();
    for (const Json& file : json.at("data")) {
      manifest.data->push_back({file.at("name"), file.at("bytes"), file.at("sample_xxh3")});
    }
  }
  if (json.contains("best_score")) manifest.bestScore = parseScore(json.at("best_score"));
  if (json.contains("best_by")) manifest.bestBy = json.at("best_by");
  if (json.contains("features")) manifest.featuresChecksum = json.at("features").at("xxh3");
  return manifest;
}

}  // namespace

bool fitsManifest(const std::string& text) try {
  return !Json(text).dump().empty();
} catch (const Json::type_error&) {
  return false;
}

std::string manifestText(const Manifest& manifest) {
  Json json = {{"format_version", kFormatVersion},
               {"written_by", math::kProgramAndVersion},
               {"pass", manifest.pass},
               {"batches", manifest.batches},
               {"arguments", manifest.arguments},
               {"parameters", Json::object()},
               {"config", manifest.config}};
  for (const auto& [name, parameter] : manifest.parameters) {
    json["parameters"][name] = {{"shape", parameter.shape}, {"xxh3", parameter.checksum}};
  }
  if (manifest.state) json["training_state"] = stateJson(*manifest.state);
  if (manifest.selection) {
    json["selection"] = {{"validations_since_best", manifest.selection->validationsSinceBest},
                         {"batches_in_pass", manifest.selection->batchesInPass},
                         {"is_validated", manifest.selection->isValidated},
                         {"gives_up", manifest.selection->givesUp}};
  }
  if (manifest.passStateChecksum) json["pass_state"]["xxh3"] = *manifest.passStateChecksum;
  if (manifest.run) json["run"] = runJson(*manifest.run);
  if (manifest.data) {
    json["data"] = Json::array();
    for (const auto& [name, bytes, checksum] : *manifest.data) {
      json["data"].push_back({{"name", name}, {"bytes", bytes}, {"sample_xxh3", checksum}});
    }
  }
  if (manifest.bestScore) json["best_score"] = scoreJson(*manifest.bestScore);
  if (manifest.bestBy) json["best_by"] = *manifest.bestBy;
  if (manifest.featuresChecksum) json["features"]["xxh3"] = *manifest.featuresChecksum;
  // An argument that is not UTF-8 must not cost a trained pass.
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

Manifest parseManifest(const std::string& text, const std::string& origin,
                       std::string_view remedy) try {
  const Json json = Json::parse(text);
  const int version = json.at("format_version");
  if (version != kFormatVersion) {
    throw math::Error("{} has format version {}, but {} reads version {}; use a newer release",
                      origin, version, math::kProgramAndVersion, kFormatVersion);
  }
  return fromJson(json);
} catch (const Json::exception& error) {
  throw math::Error("{} is damaged ({:.200}); {}", origin, error.what(), remedy);
}

std::optional<Manifest> readManifest(const Path& folder) {
  const Path path = folder / kManifestFile;
  if (!exists(path)) return std::nullopt;
  return parseManifest(readText(path), path,
                       "restore it, or delete it to load the files unchecked");
}

bool wasKeptAsBest(const Path& folder) try {
  const std::optional<Manifest> manifest = readManifest(folder);
  return manifest && manifest->bestBy;
} catch (const math::Error&) {
  return false;
}

}  // namespace trainer
