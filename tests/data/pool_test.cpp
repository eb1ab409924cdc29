#include <algorithm>
#include <map>
#include <random>

#include "gserver/data/pooled_provider.h"
#include "tests/data/provider_fixture.h"

namespace gserver {
namespace {

using Ids = std::vector<int32_t>;

// Sample n is the id n, and a sparse row of n % 5 copies of n. It weighs n % 5 too.
class CountingSource : public SampleSource {
 public:
  struct Record {
    int starts = 0;
    size_t largestTable = 0;
  };
  CountingSource(int samples, int largestChunk, Record& record)
      : samples_(samples), largestChunk_(largestChunk), record_(record) {}

  void limitIds(const std::vector<IdLimit>&) override {}
  void start(std::optional<uint64_t>) override {
    next_ = 0;
    ++record_.starts;
  }
  bool read(SampleTable& table, ReadAhead) override {
    const int first = next_;
    next_ = std::min<int>(samples_, first + random_() % (largestChunk_ + 1));
    Ids chunk;
    for (int n = first; n < next_; ++n) chunk.push_back(n);
    for (int n = first; n < next_; ++n) chunk.push_back(n % 5 * 4);
    for (int n = first; n < next_; ++n) chunk.insert(chunk.end(), n % 5, n);
    for (int n = first; n < next_; ++n) chunk.push_back(n % 5);
    table.append(chunk, next_ - first);
    record_.largestTable = std::max(record_.largestTable, table.size());
    return next_ < samples_;
  }

 private:
  const int samples_, largestChunk_;
  Record& record_;
  int next_ = 0;
  std::mt19937 random_;
};

class PoolTest : public testing::Test {
 protected:
  PooledProvider make(int samples, PoolOptions options, bool weighted = false, int chunk = 50) {
    SampleLayout layout{
        {{"id", {SlotKind::kIndex, samples}, 0}, {"row", {SlotKind::kSparseBinary, samples}, 1}},
        {1, SampleLayout::kVaries, 1},
        weighted};
    return {std::make_unique<CountingSource>(samples, chunk, record_), layout, options};
  }
  static PoolOptions shuffled(int64_t poolSize = -1, int64_t minPoolSize = -1) {
    PoolOptions options;
    options.shuffle = true;
    options.poolSize = poolSize;
    options.minPoolSize = minPoolSize;
    return options;
  }

  CountingSource::Record record_;
};

TEST_F(PoolTest, AnyOptionsGiveEachSampleOnceInBatchesThatDependOnlyOnTheSeed) {
  std::mt19937 random(7);
  const auto coin = [&] { return random() % 2 == 0; };
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  for (int trial = 0; trial < 600; ++trial) {
    SCOPED_TRACE(trial);
    const PoolOptions options{
        coin(), coin(), coin(), coin() ? -1 : below(60), coin() ? -1 : below(60), {}};
    const int samples = below(400), batchSize = 1 + below(40);
    const bool weighted = coin();
    PooledProvider fresh = make(samples, options, weighted, 1 + below(80));
    const auto batches = drawPass(fresh, batchSize, trial, 1);

    int64_t total = 0;
    for (const Batch& batch : batches) {
      Ids entries, starts = {0};
      for (const int id : batch.slots[0].ids) {
        entries.insert(entries.end(), id % 5, id);
        starts.push_back(static_cast<int>(entries.size()));
      }
      ASSERT_EQ(batch.slots[1].ids, entries);
      ASSERT_EQ(batch.slots[1].entryStarts, starts);
      ASSERT_EQ(batch.weight, weighted ? std::ssize(entries) : batch.samples);
      const bool mayExceed = weighted && options.canOverBatchSize;
      ASSERT_LE(batch.weight, mayExceed ? batchSize + 3 : std::max(batchSize, weighted ? 4 : 1));
      if (&batch != &batches.back()) {
        ASSERT_GE(batch.weight, weighted && !mayExceed ? batchSize - 3 : batchSize);
      }
      total += batch.weight;
    }
    ASSERT_EQ(fresh.passWeight(), total);
    Ids ids = allIds(batches);
    if (options.shuffle) std::ranges::sort(ids);
    ASSERT_EQ(ids, upTo(samples));

    PooledProvider used = make(samples, options, weighted, 1 + below(80));
    used.startPass(3, 99);
    used.draw(2);
    for (int pass = 0; pass < 2; ++pass) {
      ASSERT_EQ(idsByBatch(drawPass(used, batchSize, trial, 1 + below(9))), idsByBatch(batches));
    }
  }
}

TEST_F(PoolTest, ShufflesAreUniform) {
  for (const PoolOptions& options : {shuffled(), shuffled(4)}) {
    PooledProvider provider = make(4, options);
    std::map<Ids, int> counts;
    for (int seed = 0; seed < 12000; ++seed) ++counts[allIds(drawPass(provider, 2, seed))];
    EXPECT_EQ(counts.size(), 24);
    for (const auto& [order, count] : counts) EXPECT_NEAR(count, 500, 90);  // 4 deviations
  }
}

TEST_F(PoolTest, ABoundedPoolBoundsMemory) {
  for (const PoolOptions& options : {shuffled(1000), shuffled(-1, 1000), PoolOptions{}}) {
    PooledProvider provider = make(200000, options);
    EXPECT_EQ(allIds(drawPass(provider, 20)).size(), 200000);
    EXPECT_LE(record_.largestTable, 1400);
  }
}

TEST_F(PoolTest, ThePoolStartsAtItsMinimumAndGrowsToItsSize) {
  PooledProvider provider = make(5000, shuffled(500, 20));
  const Ids ids = allIds(drawPass(provider, 10));
  int earliest = 0;
  for (int i = 0; i < std::ssize(ids); ++i) earliest = std::max(earliest, ids[i] - i);
  EXPECT_LT(*std::max_element(ids.begin(), ids.begin() + 10), 20);
  EXPECT_NEAR(earliest, 475, 24);
}

TEST_F(PoolTest, ACacheIsReadOnceAndShuffledAfresh) {
  PoolOptions options = shuffled(10);
  options.cache = true;
  PooledProvider provider = make(100, options);
  EXPECT_NE(allIds(drawPass(provider, 7, 1)), allIds(drawPass(provider, 7, 2)));
  EXPECT_EQ(record_.starts, 1);
}

TEST_F(PoolTest, ASampleHeavierThanTheBatchGetsItsOwn) {
  PoolOptions options;
  options.canOverBatchSize = false;
  PooledProvider provider = make(8, options, /*weighted=*/true);
  EXPECT_EQ(idsByBatch(drawPass(provider, 2)),
            (std::vector<Ids>{{0, 1}, {2}, {3}, {4}, {5, 6}, {7}}));
}

TEST(SampleTableTest, RefusesABatchThatPassesInt32) {
  for (const SequenceLevel level : {SequenceLevel::kPlain, SequenceLevel::kSequence}) {
    SampleTable table({{{"wide", {SlotKind::kSparseBinary, 9, level}}}, {SampleLayout::kVaries}});
    Ids chunk(1 + (1 << 20), 0);
    chunk[0] = 4 << 20;
    table.append(chunk, 1);
    Batch batch;
    batch.slots.resize(1);
    EXPECT_THAT(errorOf([&] { table.gather(std::vector<SampleNumber>(2048, 0), batch); }),
                testing::HasSubstr("2147483648 rows or entries in slot \"wide\""));
  }
}

TEST(ColumnTest, StoresOffsetsOnlyOnceLengthsDifferAndSurvivesGrowth) {
  Column column;
  const Ids words = upTo(30000);
  for (int chunk = 0; chunk < 200; ++chunk) column.append(words, Ids(10000, 3));
  EXPECT_TRUE(column.isUniform());
  column.append(Ids{7}, Ids{0, 1});
  EXPECT_FALSE(column.isUniform());
  const auto run = [&](size_t sample) { return Ids(column[sample].begin(), column[sample].end()); };
  EXPECT_EQ(run(1), (Ids{3, 4, 5}));
  EXPECT_EQ(run(1999999), (Ids{29997, 29998, 29999}));
  EXPECT_EQ(run(2000000), Ids{});
  EXPECT_EQ(run(2000001), Ids{7});
}

}  // namespace
}  // namespace gserver
