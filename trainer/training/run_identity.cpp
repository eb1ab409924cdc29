#include "trainer/training/run_identity.h"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "gserver/features/files/text_source.h"
#include "math/error.h"
#include "trainer/checkpoint/array_file.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/config_text.h"
#include "trainer/job_config.h"

namespace trainer {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Settings = std::map<std::string, std::string>;

// The rest of a longer list is known only by its names.
constexpr size_t kMostFilesSampled = 1000;
constexpr int64_t kSampledBytes = 8 << 20;  // of all files together
constexpr int64_t kPiecesOfFile = 8;
constexpr size_t kMostDifferencesListed = 8;
constexpr std::string_view kSideTable = "side table ";  // before such a file's name

bool isPlainFile(const Path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored);
}

// What a provider is called for. They are mostly files. It is for the provider to refuse a list.
std::vector<std::string> entriesOf(const std::string& files) try {
  constexpr std::string_view kInline = "inline:";
  if (files.starts_with(kInline)) return nlohmann::json::parse(files.substr(kInline.size()));
  return isPlainFile(files) ? readLines(files) : std::vector<std::string>();
} catch (const std::exception&) {
  return {};
}

// It is for its reader to refuse one that is missing.
std::vector<std::string> filesOf(const paddle::SideTableConfig& table) try {
  const std::vector<std::string> names(table.files().begin(), table.files().end());
  return gserver::expandFileNames(names);
} catch (const math::Error&) {
  return {};
}

Manifest::DataFile fingerprint(const std::string& name, int64_t mostBytes) try {
  if (!isPlainFile(name)) return {name};
  File file = File::open(name);
  const int64_t size = file.bytesLeft();
  const int64_t pieces = size > mostBytes ? kPiecesOfFile : 1;
  const int64_t length = std::min(size, mostBytes) / pieces;
  std::string sample(pieces * length, '\0');
  for (int64_t piece = 0; piece < pieces; ++piece) {
    file.seek(piece == 0 ? 0 : (size - length) * piece / (pieces - 1));
    file.read(std::as_writable_bytes(std::span(sample).subspan(piece * length, length)));
  }
  return {name, size, checksumOf(sample)};
} catch (const math::Error&) {
  return {name};
}

std::vector<Manifest::DataFile> fingerprints(std::span<const std::string> names) {
  const std::span sampled = names.first(std::min(names.size(), kMostFilesSampled));
  std::vector<Manifest::DataFile> files;
  for (const std::string& name : sampled) {
    files.push_back(fingerprint(name, kSampledBytes / std::ssize(sampled)));
  }
  if (const std::span rest = names.subspan(sampled.size()); !rest.empty()) {
    files.push_back({fmt::format("a list of {} more", rest.size()), 0,
                     checksumOf(fmt::format("{}", fmt::join(rest, "\n")))});
  }
  return files;
}

// An item of a list goes by its name, if it has one.
std::string keyOf(const Message& item, int index) {
  const FieldDescriptor* name = item.GetDescriptor()->FindFieldByName("name");
  if (name == nullptr || !item.GetReflection()->HasField(item, name)) return std::to_string(index);
  return fmt::format("\"{}\"", item.GetReflection()->GetString(item, name));
}

void flatten(const Message& message, const std::string& prefix, Settings& settings) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const std::string path = prefix + field->name();
    const int count = field->is_repeated() ? reflection.FieldSize(message, field) : 1;
    for (int index = 0; index < count; ++index) {
      if (field->message_type() == nullptr) {
        std::string text;
        google::protobuf::TextFormat::PrintFieldValueToString(
            message, field, field->is_repeated() ? index : -1, &text);
        settings[path] += (index > 0 ? ", " : "") + text;
      } else if (field->is_repeated()) {
        const Message& item = reflection.GetRepeatedMessage(message, field, index);
        flatten(item, fmt::format("{}[{}].", path, keyOf(item, index)), settings);
      } else {
        flatten(reflection.GetMessage(message, field), path + ".", settings);
      }
    }
  }
}

Settings configOf(const Manifest& manifest, const Path& folder, std::string_view part) {
  Settings settings;
  flatten(parseConfigText(manifest.config, (folder / kManifestFile).string() + " (config)"), "",
          settings);
  std::erase_if(settings, [&](const auto& entry) { return !entry.first.starts_with(part); });
  return settings;
}

// --config_args counts by what the config makes of it.
Settings flagsOf(const Manifest& manifest) {
  Settings flags;
  for (const auto& [name, value] : manifest.arguments) {
    if (name != kConfigArgsKey) flags["--" + name] = value;
  }
  return flags;
}

void compare(const Settings& before, const Settings& now, std::vector<std::string>& lines) {
  std::set<std::string> names;
  for (const Settings* settings : {&before, &now}) {
    for (const auto& [name, value] : *settings) names.insert(name);
  }
  for (const std::string& name : names) {
    const auto valueIn = [&](const Settings& in) {
      return in.contains(name) ? in.at(name) : "unset";
    };
    if (valueIn(before) == valueIn(now)) continue;
    lines.push_back(
        fmt::format("{} was {:.80}, and is now {:.80}", name, valueIn(before), valueIn(now)));
  }
}

void compare(const std::vector<Manifest::DataFile>& before, std::vector<Manifest::DataFile> now,
             std::vector<std::string>& lines) {
  // Releases up to 1.2.0 did not record these.
  const auto isSideTable = [](const auto& file) { return file.name.starts_with(kSideTable); };
  if (std::ranges::none_of(before, isSideTable)) std::erase_if(now, isSideTable);
  const auto [gone, come] =
      std::ranges::mismatch(before, now, {}, &Manifest::DataFile::name, &Manifest::DataFile::name);
  if (gone != before.end() || come != now.end()) {
    lines.push_back(fmt::format(
        "data file {} was {:.200}, and is now {:.200}", gone - before.begin() + 1,
        gone != before.end() ? gone->name : "none", come != now.end() ? come->name : "none"));
    return;
  }
  for (size_t i = 0; i < now.size(); ++i) {
    if (now[i].bytes != before[i].bytes) {
      lines.push_back(fmt::format("{} had {} bytes, and now has {}", now[i].name, before[i].bytes,
                                  now[i].bytes));
    } else if (now[i].checksum != before[i].checksum) {
      lines.push_back(fmt::format("{} has other contents", now[i].name));
    }
  }
}

}  // namespace

std::vector<Manifest::DataFile> fingerprintData(const paddle::TrainerConfig& config) {
  const paddle::TablesConfig& tables = config.tables();
  std::vector<std::string> names(tables.train_files().begin(), tables.train_files().end());
  names.insert(names.end(), tables.validation_files().begin(), tables.validation_files().end());
  names = gserver::expandFileNames(names);
  for (const paddle::DataConfig* data : {&config.data_config(), &config.validation_data_config()}) {
    std::ranges::move(entriesOf(data->files()), std::back_inserter(names));
  }
  std::vector<Manifest::DataFile> files = fingerprints(names);
  for (const paddle::SideTableConfig& table : tables.side_tables()) {
    for (Manifest::DataFile& file : fingerprints(filesOf(table))) {
      file.name.insert(0, kSideTable);
      files.push_back(std::move(file));
    }
  }
  return files;
}

void requireSameRun(const Manifest& current, const Manifest& saved, const Path& folder,
                    std::string_view configPart) {
  // A manifest alters text that is not UTF-8.
  const Manifest now = parseManifest(manifestText(current), kManifestFile, "");
  std::vector<std::string> lines;
  compare(flagsOf(saved), flagsOf(now), lines);
  if (saved.data) compare(*saved.data, *now.data, lines);
  if (saved.config != now.config) {
    compare(configOf(saved, folder, configPart), configOf(now, folder, configPart), lines);
  }
  if (lines.empty()) return;
  if (lines.size() > kMostDifferencesListed) {
    lines[kMostDifferencesListed] =
        fmt::format("and {} more", lines.size() - kMostDifferencesListed);
    lines.resize(kMostDifferencesListed + 1);
  }
  throw math::Error(
      "--resume cannot carry on from {0}, since the job has changed:\n  {1}\nUndo that, or pass "
      "another --save_dir; --init_model_path={0} then starts from its values",
      folder.string(), fmt::join(lines, "\n  "));
}

}  // namespace trainer
