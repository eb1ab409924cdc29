#include "trainer/checkpoint/manifest.h"

#include <nlohmann/json.hpp>

#include "math/error.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/version.h"

namespace trainer {
namespace {

using Json = nlohmann::json;

constexpr int kFormatVersion = 1;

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
                          selection.at("batches_in_pass")};
  }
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
               {"written_by", kProgramAndVersion},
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
                         {"batches_in_pass", manifest.selection->batchesInPass}};
  }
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
                      origin, version, kProgramAndVersion, kFormatVersion);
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

}  // namespace trainer
