#include "tests/data/provider_fixture.h"

#include <google/protobuf/text_format.h>
#include <sys/wait.h>

#include <fstream>
#include <numeric>

#include "gserver/data/open_provider.h"
#include "math/error.h"

namespace gserver {

InScratchFolder::InScratchFolder() : before_(std::filesystem::current_path()) {
  std::string pattern = testing::TempDir() + "data_test_XXXXXX";
  folder_ = mkdtemp(pattern.data());
  std::filesystem::current_path(folder_);
}

InScratchFolder::~InScratchFolder() {
  std::filesystem::current_path(before_);
  std::filesystem::remove_all(folder_);
}

void InScratchFolder::write(const std::string& path, const std::string& text) {
  std::ofstream(path) << text;
  std::filesystem::remove_all("__pycache__");  // it cannot tell versions from the same second apart
}

std::string InScratchFolder::read(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

OpenSources openFromText(const std::string& config, bool testOnly) {
  paddle::TrainerConfig message;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowPartialMessage(true);
  EXPECT_TRUE(parser.ParseFromString(config, &message));
  auto [train, test, validation] = openProviders(message, {.testOnly = testOnly});
  return {std::move(train), std::move(test), std::move(validation)};
}

std::vector<Batch> drawRest(DataProvider& provider, int atATime) {
  std::vector<Batch> batches;
  Batch refilled;
  while (const int count = provider.draw(atATime)) {
    for (int drawn = 0; drawn < count; ++drawn) {
      provider.assemble(drawn, refilled);
      batches.push_back(refilled);
    }
  }
  return batches;
}

std::vector<Batch> drawPass(DataProvider& provider, int64_t batchSize, uint64_t seed, int atATime) {
  provider.startPass(batchSize, seed);
  return drawRest(provider, atATime);
}

std::vector<std::vector<int32_t>> idsByBatch(const std::vector<Batch>& batches) {
  std::vector<std::vector<int32_t>> ids;
  for (const Batch& batch : batches) ids.push_back(batch.slots[0].ids);
  return ids;
}

std::vector<int32_t> allIds(const std::vector<Batch>& batches) {
  std::vector<int32_t> all;
  for (const auto& ids : idsByBatch(batches)) all.insert(all.end(), ids.begin(), ids.end());
  return all;
}

std::vector<int32_t> upTo(int end) {
  std::vector<int32_t> numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const math::Error& error) {
    return error.what();
  }
  return "no error";
}

bool hasChildProcess() {
  siginfo_t info;
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace gserver
