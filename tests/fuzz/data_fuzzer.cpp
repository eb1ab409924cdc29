// Reads a data file for training, and again with the stored features for prediction.
// An input's first line is the config.
#include <cmath>

#include "gserver/features/table_data.h"
#include "gserver/features/table_provider.h"
#include "math/thread_pool.h"
#include "tests/fuzz/fuzzing.h"
#include "trainer/config_text.h"

namespace {

constexpr const char* kAnyModel = R"( model_config { layers { name: "x" type: "data" size: 1 } })";

void readPass(gserver::DataProvider* provider) {
  if (provider == nullptr) return;
  provider->limitIds(std::vector<gserver::IdLimit>(provider->slotTypes().size()));
  provider->startPass(/*batchSize=*/7, /*shuffleSeed=*/1);
  gserver::Batch batch;
  while (provider->draw(1) > 0) {
    provider->assemble(0, batch);
    for (size_t slot = 0; slot < batch.slots.size(); ++slot) {
      const int64_t end = provider->slotTypes()[slot].dim;
      for (const int32_t id : batch.slots[slot].ids) CHECK(id >= -1 && id < end) << id;
      for (const float value : batch.slots[slot].values) CHECK(std::isfinite(value));
    }
  }
}

// The fuzzer may change how a file is read, but not which.
void confineFiles(paddle::TablesConfig& tables) {
  const auto confine = [](auto& files) { std::ranges::fill(files, "data"); };
  confine(*tables.mutable_train_files());
  confine(*tables.mutable_validation_files());
  confine(*tables.mutable_test_files());
  for (auto& side : *tables.mutable_side_tables()) confine(*side.mutable_files());
  tables.set_cache(false);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static math::ThreadPool pool(1);
  tests::doOrRefuse([&] {
    const auto [declaration, contents] = tests::lineAndFile(data, size);
    paddle::TrainerConfig config =
        trainer::parseConfigText(declaration + kAnyModel, "the first line");
    confineFiles(*config.mutable_tables());
    tests::writeFile("data", contents);

    const gserver::TableData tables(config, {.read = {pool}});
    const std::vector<std::string> slots = tables.features().names();
    tables.summary();
    readPass(tables.open(gserver::DataPart::kTrain, slots).get());
    readPass(tables.open(gserver::DataPart::kValidation, slots).get());

    const std::string bytes = tables.features().toBytes();
    std::optional<gserver::FeatureSet> stored;
    tests::doOrRefuse([&] { stored = gserver::FeatureSet::fromBytes(bytes, "its features"); });
    CHECK(stored) << "features that were fitted cannot be loaded";
    auto rows = gserver::RowSelection::allOf(stored->parse({"data"}, slots, {pool}));
    gserver::TableProvider input(stored->fitted(), std::move(rows), slots, pool,
                                 {.poolBytes = 1 << 20});
    readPass(&input);
  });
  return 0;
}
