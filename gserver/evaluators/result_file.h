#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <memory>
#include <string>

#include "proto/ModelConfig.pb.h"

namespace gserver {

// An evaluator's result_file, which all networks of the process share. What it held before is
// dropped only by the first text, so a job that is refused or has nothing to do leaves it alone.
class ResultFile {
 public:
  // In bytes, by the paths in the config.
  using Lengths = std::map<std::string, int64_t>;

  // Throws if it cannot be written.
  static std::shared_ptr<ResultFile> open(const std::string& path);
  void append(const std::string& text);

  // These two concern the model's files that are open, but for pipes and devices.
  static Lengths lengthsOf(const paddle::ModelConfig& model);
  // Further text follows that many of each file's bytes, or all of them if it has no length.
  static void continueAt(const paddle::ModelConfig& model, const Lengths& lengths);

 private:
  explicit ResultFile(const std::string& path);

  template <class Visit>
  static void forEachOf(const paddle::ModelConfig& model, const Visit& visit);
  int64_t bytesOnDisk() const;
  void cutTo(int64_t bytes);

  std::ofstream stream_;
  std::string path_;
  bool isPlain_;
  bool isStale_;  // what it holds is an earlier run's
};

}  // namespace gserver
