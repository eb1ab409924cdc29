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

Manifest parseManifest(const Json& json) {
  Manifest manifest;
  json.at("pass").get_to(manifest.pass);
  json.at("batches").get_to(manifest.batches);
  json.at("arguments").get_to(manifest.arguments);
  json.at("config").get_to(manifest.config);
  for (const auto& [name, entry] : json.at("parameters").get_ref<const Json::object_t&>()) {
    manifest.parameters[name] = {entry.at("shape").get<Shape>(), entry.at("xxh3")};
  }
  if (json.contains("training_state")) manifest.state = parseState(json.at("training_state"));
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
  // An argument that is not UTF-8 must not cost a trained pass.
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

std::optional<Manifest> readManifest(const Path& folder) {
  const Path path = folder / kManifestFile;
  if (!exists(path)) return std::nullopt;
  try {
    const Json json = Json::parse(readText(path));
    const int version = json.at("format_version");
    if (version != kFormatVersion) {
      throw math::Error("{} has format version {}, but {} reads version {}; use a newer release",
                        path.string(), version, kProgramAndVersion, kFormatVersion);
    }
    return parseManifest(json);
  } catch (const Json::exception& error) {
    throw math::Error(
        "{} is damaged ({:.200}); restore it, or delete it to load the files unchecked",
        path.string(), error.what());
  }
}

}  // namespace trainer
