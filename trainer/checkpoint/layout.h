#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "trainer/file.h"

// The names in a save_dir and in a pass folder. See docs/checkpoints.md.
namespace trainer {

inline constexpr const char* kBestFolder = "best";
inline constexpr const char* kResumePointFolder = "resume-point";
inline constexpr const char* kEndingFile = ".ending";
inline constexpr const char* kMetricsFile = "metrics.jsonl";

inline constexpr const char* kFeaturesFile = "features.bin";
inline constexpr const char* kDoneFile = "done";
inline constexpr const char* kConfigPointerFile = "path.txt";
inline constexpr const char* kManifestFile = "manifest.json";
inline constexpr const char* kStateFile = "training_state.bin";
inline constexpr const char* kPassStateFile = "pass_state.bin";

std::string passName(int pass);
std::string passName(int pass, int64_t saveWithinPass);
bool isPassName(const std::string& name);
// That of a pass, of the best model or of the resume point.
bool isModelName(const std::string& name);

// A new name for a TensorBoard event file.
std::string eventFileName();
// Whether it is that of the metrics or of an event file of ours.
bool isRecordName(const std::string& name);

// Whether the folder's save was completed.
bool isDone(const Path& folder);

// The folder of a pass that is found by its number. If that pass was not saved, the Error ends
// with `advice`.
Path savedPass(const Path& saveDir, int pass, std::string_view advice);

// Throws unless the path exists.
void requireModel(const Path& path);

// If the folder is a save_dir: its best model, or else its last whole pass or its resume point.
std::optional<Path> modelInSaveDir(const Path& folder);

// If the folder is a save_dir, a clause that points to that model; otherwise empty.
std::string adviceForSaveDir(const Path& folder);

}  // namespace trainer
