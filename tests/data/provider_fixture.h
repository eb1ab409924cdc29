#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "gserver/data/data_provider.h"

namespace gserver {

// Runs each test in an empty working directory.
class InScratchFolder : public testing::Test {
 protected:
  InScratchFolder();
  ~InScratchFolder() override;

  static void write(const std::string& path, const std::string& text);
  static std::string read(const std::string& path);

 private:
  std::filesystem::path before_;
  std::filesystem::path folder_;
};

struct OpenSources {
  std::unique_ptr<DataProvider> train, test, validation;
};

// `config` is a TrainerConfig as text.
OpenSources openFromText(const std::string& config, bool testOnly = false);

std::vector<Batch> drawRest(DataProvider& provider, int atATime = 3);
std::vector<Batch> drawPass(DataProvider& provider, int64_t batchSize, uint64_t seed = 1,
                            int atATime = 3);
// The ids of slot 0.
std::vector<std::vector<int32_t>> idsByBatch(const std::vector<Batch>& batches);
std::vector<int32_t> allIds(const std::vector<Batch>& batches);
std::vector<int32_t> upTo(int end);

// The message of the math::Error that `action` throws.
std::string errorOf(const std::function<void()>& action);

bool hasChildProcess();

}  // namespace gserver
