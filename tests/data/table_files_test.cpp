#include <fmt/format.h>
#include <sys/resource.h>
#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <thread>

#include "tests/data/table_fixture.h"

namespace gserver {
namespace {

namespace fs = std::filesystem;
using enum DataPart;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kFeatures = R"(
    features { name: "name" type: "category" }
    features { name: "price" type: "numbers" standardize: false }
    features { name: "click" type: "binary_label" })";
const Texts kSlots{"name", "price", "click"};

class TableFiles : public Tables {
 protected:
  Texts rowsOf(const std::string& text, const std::string& format = "") {
    write("a.csv", text);
    return rowsOfFiles("a.csv", format);
  }
  Texts rowsOfFiles(const std::string& files, const std::string& format = "") {
    const auto data = load(fmt::format(
        R"(train_files: "{0}" test_files: "{0}" format {{ {1} }} {2})", files, format, kFeatures));
    return show(*data, kTest, kSlots);
  }
  std::string faultOf(const std::string& text, const std::string& format = "") {
    return errorOf([&] { rowsOf(text, format); });
  }

  static void writeGzip(const char* path, const std::string& text) {
    gzFile file = gzopen(path, "wb1");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
  }

  // Over two chunks of text for 150,000 rows. Each row has its number as its price.
  static std::string manyRows(int count) {
    std::string text = "name,price,click,note\n";
    for (int i = 0; i < count; ++i)
      text += fmt::format("n{},{},{},a note to take room\n", i % 97, i, i % 2);
    return text;
  }
  // A file that was only just written is not cached.
  static void writeSettled(const std::string& path, const std::string& text) {
    write(path, text);
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
  }
  static std::vector<fs::path> cachedFiles() {
    std::error_code failure;
    return {fs::directory_iterator("cache/paddle_trainer/tables", failure), {}};
  }
  static bool isCached(const TableData& data) { return data.summary()[0].ends_with("cache)"); }
  static std::vector<float> prices(const TableData& data, uint64_t seed, int atATime = 3) {
    std::vector<float> all;
    for (const Batch& batch : drawPass(*data.open(kTrain, {"price"}), 1000, seed, atATime)) {
      all.insert(all.end(), batch.slots[0].values.begin(), batch.slots[0].values.end());
    }
    return all;
  }
};

TEST_F(TableFiles, FilesAsPeopleSaveThemGiveTheSameRows) {
  for (const std::string text : {
           "name,price,click\nAnn Lee,1.5,1\nBob,-20,0\n",
           "name,price,click\nAnn Lee,1.5,1\nBob,-20,0",
           "\xEF\xBB\xBFname,price,click\r\nAnn Lee,1.5,1\r\nBob,-20,0\r\n",
           "name,price,click\rAnn Lee,1.5,1\rBob,-20,0\r",
           "name;price;click\nAnn Lee;1,500;TRUE\nBob;-20;FALSE\n",
           "sep=;\nname;price;click\nAnn Lee;1,5;1\nBob;-20;0\n",
           "name\tprice\tclick\nAnn Lee\t+1.5\t+1\nBob\t-2e1\t-1\n",
           "name::price::click\nAnn Lee::1.5::1.0\nBob::-20::0.0\n",
           "name|price|click\nAnn Lee|1.5|yes\nBob|-20|No\n",
           "name  price click\n\"Ann Lee\" 1.5   1\n  Bob -20 0 \n",
           "\"name\",\"price\",\"click\"\n\"Ann Lee\",\"1.5\",\"1\"\n\"Bob\",\"-20\",\"0\"\n",
           "Click, Price , NAME\n1, 1.5, \"Ann Lee\"\n0 , -20, Bob\n",
           "Clicks, by day\n\nname,price,click\n\nAnn Lee,1.5,1\n,,\n  \nBob,-20,0\n,,\n\n",
           "Report,,,\n,name,price,click,\n0,Ann Lee,1.5,1,\n1,Bob,-20,0,,\n",
       }) {
    EXPECT_THAT(rowsOf(text), ElementsAre("Ann Lee ; 1.5 ; 1", "Bob ; -20 ; 0")) << text;
  }
}

TEST_F(TableFiles, NamedColumnsNeedNoHeaderButAllowOne) {
  const std::string format = R"(columns: ["name", "price", "click"])";
  for (const std::string text : {"a: b|c\xE9::2::1\n", "click\tname\tprice\n1\ta: b|c\xE9\t2\n"}) {
    EXPECT_THAT(rowsOf(text, format), ElementsAre("a: b|c\xE9 ; 2 ; 1"));
  }
  EXPECT_THAT(rowsOf("\"a~2~1\n", format + R"(separator: "~" quoting: false)"),
              ElementsAre("\"a ; 2 ; 1"));
}

TEST_F(TableFiles, AnyCellSurvivesQuotingAcrossChunks) {
  std::mt19937 random(5);
  std::string text = "name,price,click\r\n";
  Texts expected;
  while (text.size() < 5'000'000) {
    std::string name = "x";
    for (int length = static_cast<int>(random() % 300); length > 0; --length)
      name += "ab ,;\"\n\r"[random() % 8];
    name += "x";
    text += '"';
    for (const char c : name) text.append(c == '"' ? 2 : 1, c);
    text += "\",1,0\r\n5\" disk,2,1\r\n";
    expected.insert(expected.end(), {name + " ; 1 ; 0", "5\" disk ; 2 ; 1"});
  }
  EXPECT_TRUE(rowsOf(text) == expected);
}

TEST_F(TableFiles, RandomBytesGiveRowsOrAnError) {
  std::mt19937 random(6);
  const Texts pieces{",", "\"", "\n", "\r", " ",  "1",
                     "0", ":",  "::", "#",  "\t", "longer than eight"};
  int refused = 0;
  for (int trial = 0; trial < 600; ++trial) {
    std::string text = trial % 3 == 0 ? "a,b\n" : "";
    for (int count = static_cast<int>(random() % 14); count > 0; --count)
      text += pieces[random() % pieces.size()];
    write("a", text);
    const std::array formats{"", R"(columns: ["a", "b"])", R"(type: "libsvm")"};
    try {
      const auto data = load(
          fmt::format(R"(train_files: "a" format {{ {} }} features {{ name: "f" type: "fields" }})",
                      formats[trial % 3]));
      EXPECT_EQ(std::ssize(show(*data, kTrain, {"f"})), data->rows(kTrain));
    } catch (const std::runtime_error& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("(^|: )a[ ,]"));
      ++refused;
    }
  }
  EXPECT_THAT(refused, AllOf(testing::Gt(50), testing::Lt(550)));
}

TEST_F(TableFiles, FaultsNameTheirPlace) {
  const std::string head = "name,price,click\r\n\"two\r\nlines\",1,1\r\n\r\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a,1\n", "a.csv, line 5: it has 2 cells separated by \",\", but there are 3 columns"},
      {"a,1,1,9\n", "line 5: it has 4 cells"},
      {"a,nan,1\n", "line 5, column \"price\": \"nan\" is not a finite number"},
      {"a,-inf,1\n", "\"-inf\" is not a finite number"},
      {"a,1e39,1\n", "\"1e39\" is not a finite number"},
      {"a,cheap,1\n", "\"cheap\" is not a number"},
      {"a,\"1,234\",1\n", "set decimal_mark"},
      {"a,1,2\n", "line 5, column \"click\": \"2\" is not a binary label"},
      {"a,1,\n", "\"\" is not a binary label"},
      {"\"a,1,1\nb,1,1\n", "line 5: a quotation mark"},
      {std::string("a\0,1,1\n", 7), "line 5: it has a NUL byte"}};
  for (const auto& [row, message] : cases) EXPECT_THAT(faultOf(head + row), HasSubstr(message));
  EXPECT_THAT(faultOf(manyRows(150'000) + "a,1\n"), HasSubstr("line 150002:"));
  EXPECT_THAT(faultOf("name,price,click\n"), HasSubstr("the training set is empty: a.csv"));
  EXPECT_THAT(faultOf(""), HasSubstr("the training set is empty"));
  EXPECT_THAT(faultOf("a,1,1\nb,2,0\n"),
              HasSubstr("no column \"name\"; it has \"a\", \"1\", \"1\""));
  EXPECT_THAT(faultOf("name,price,price,click\na,1,1,1\n"), HasSubstr("several columns named"));
  EXPECT_THAT(faultOf("\xFF\xFEn"), HasSubstr("UTF-16"));
  EXPECT_THAT(faultOf("name,price,click\n" + std::string(17 << 20, 'x')), HasSubstr("longer than"));
  EXPECT_THAT(errorOf([&] { rowsOfFiles("absent*"); }), HasSubstr("there is no such file"));
}

TEST_F(TableFiles, TheDecimalMarkSettlesAmbiguousNumbers) {
  const std::string text = "name\tprice\tclick\na\t1,234\t1\nb\t1.234\t1\n";
  EXPECT_THAT(rowsOf(text, R"(decimal_mark: ".")"), ElementsAre("a ; 1234 ; 1", "b ; 1.234 ; 1"));
  EXPECT_THAT(rowsOf(text, R"(decimal_mark: ",")"), ElementsAre("a ; 1.234 ; 1", "b ; 1234 ; 1"));
}

TEST_F(TableFiles, ThousandsMayBeGrouped) {
  for (const std::string number : {"1.234", "1 234", "1\u202f234,0", "1'234"}) {
    EXPECT_THAT(rowsOf("name;price;click\na;0,5;1\nb;" + number + ";1\n"),
                ElementsAre("a ; 0.5 ; 1", "b ; 1234 ; 1"));
  }
  EXPECT_THAT(rowsOf("name;price;click\na;1.234;1\n"), ElementsAre("a ; 1.234 ; 1"));
  EXPECT_THAT(faultOf("name,price,click\na,12 34,1\n"), HasSubstr("is not a number"));
}

TEST_F(TableFiles, HeldOutAndKeptRowsDivideAFileOfManyBlocks) {
  constexpr int kRows = 150'001;
  write("a.csv", manyRows(kRows));
  for (const char* fraction : {"0.00002", "0.13", "0.9"}) {
    const auto data = load(R"(train_files: "a.csv")" + kFeatures,
                           fmt::format("selection {{ validation_fraction: {} }}", fraction));
    std::vector<float> rows = prices(*data, 1);
    EXPECT_EQ(std::ssize(rows), data->rows(kTrain));
    for (const Batch& batch : drawPass(*data->open(kValidation, {"price"}), 1000)) {
      rows.insert(rows.end(), batch.slots[0].values.begin(), batch.slots[0].values.end());
    }
    std::ranges::sort(rows);
    EXPECT_EQ(rows.size(), kRows);
    EXPECT_EQ(std::ranges::adjacent_find(rows), rows.end());
  }
}

TEST_F(TableFiles, GlobsFoldersListsAndGzip) {
  fs::create_directory("parts");
  write("parts/1.csv", "name,price,click\na,1,1\n");
  writeGzip("parts/2.csv.gz", "click,name,price\n0,b,2\n");
  write("parts/3.csv", "");
  write("parts/_SUCCESS", "done");
  write("parts/_all.list", "1.csv\r\n\r\nparts/2*\r\n");
  for (const char* files : {"parts", "parts/*.csv*", "parts/_all.list"}) {
    EXPECT_THAT(rowsOfFiles(files), ElementsAre("a ; 1 ; 1", "b ; 2 ; 0")) << files;
  }
  writeGzip("cut.gz", manyRows(1000));
  fs::resize_file("cut.gz", fs::file_size("cut.gz") / 2);
  EXPECT_THAT(errorOf([&] { rowsOfFiles("cut.gz"); }), HasSubstr("cut short"));
}

TEST_F(TableFiles, LibsvmHasOneNumberingEverywhere) {
  write("train", "1 qid:7 2:0.5 # note 9:1\r\n# a comment\n-1 0:1\t123456789012:2 \n+1");
  write("test", "-1 02:1 99:3 0:-1e1#x");
  write("input", "0:1 2:2\n");
  const auto data = load(R"(train_files: "train" test_files: "test" format { type: "libsvm" }
      shuffle: false features { name: "x" type: "fields" unknown_rate: 0 standardize: false }
      features { name: "click" type: "binary_label" })");
  EXPECT_THAT(show(*data, kTrain, {"x", "click"}),
              ElementsAre("2:0.5 ; 1", "0:1 123456789012:2 ; 0", " ; 1"));
  EXPECT_THAT(show(*data, kTest, {"x"}), ElementsAre("2:1 <unknown>:3 0:-10"));
  const FeatureSet& features = data->features();
  EXPECT_THAT(showInput("input", features, {"x"}), ElementsAre("0:1 2:2"));
  for (const std::string entry : {"-5:1", "3", "3:", "1:2:3", "3:nan"}) {
    write("input", "1 1:1\n1 " + entry);
    EXPECT_THAT(errorOf([&] { showInput("input", features, {"x"}); }),
                AllOf(HasSubstr("input, line 2"), HasSubstr(entry)));
  }
}

TEST_F(TableFiles, LargeEntryValuesAreScaled) {
  write("train", "1 1:-500 2:0.5\n0 1:100 2:0.25\n");
  write("test", "1 1:1000 2:0.5 3:70\n");
  const std::string config = R"(train_files: "train" test_files: "test" format { type: "libsvm" }
      features { name: "x" type: "fields" })";
  const auto data = load(config);
  EXPECT_THAT(show(*data, kTest, {"x"}), ElementsAre("1:2 2:0.5 <unknown>:1"));
  options_.earlier = data->features();
  write("train", "1 1:9000 3:140\n");
  EXPECT_THAT(show(*load(config), kTest, {"x"}), ElementsAre("1:2 2:0.5 3:0.5"));
}

TEST_F(TableFiles, EntriesGoByField) {
  const auto byField = [&](const std::string& format, const char* train, const char* test) {
    write("train", train);
    write("test", test);
    return show(*load(R"(train_files: "train" test_files: "test" format { type: ")" + format +
                      R"(" } features { name: "x" type: "fields" form: "sequence" })"),
                kTest, {"x"});
  };
  EXPECT_THAT(byField("libfm", "1 1:1 5:1\n0 2:1 6:1\n", "1 2:1 5:2\n1 1:1\n1 1:1 5:1 6:1\n"),
              ElementsAre("2:1 / 5:2", "1:1 / ", "1:1 / 5:1 6:1"));
  EXPECT_THAT(byField("libsvm", "1 1:1 5:1\n0 2:1\n", "1 2:1 5:2\n"), ElementsAre("2:1 5:2"));
  EXPECT_THAT(byField("libffm", "1 3:7:1 0:7:1\n0 1:2:1\n", "1 3:7:2 9:1:1 0:7:1 3:8:1\n"),
              ElementsAre("0=7:1 /  / 3=7:2 3=<unknown>:1"));
}

TEST_F(TableFiles, CriteoComesInThreeShapes) {
  std::string cells = "-1,";
  std::string names = "Id,Label";
  for (int i = 1; i < 39; ++i) cells += i == 13 ? "05db9164," : i < 38 ? "," : "";
  for (int i = 1; i <= 39; ++i)
    names += i <= 13 ? fmt::format(",I{}", i) : fmt::format(",C{}", i - 13);
  write("test", names + "\n100,1," + cells + "\n");
  std::ranges::replace(cells, ',', '\t');
  write("train", "0\t" + cells + "\n");
  write("input", cells + "\n");
  const auto data = load(R"(train_files: "train" test_files: "test" format { type: "criteo" }
      features { name: "C1" type: "category" } features { name: "click" type: "binary_label" }
      features { name: "I1" type: "numbers" standardize: false })");
  EXPECT_THAT(show(*data, kTest, {"click", "I1", "C1"}), ElementsAre("1 ; -1 ; 05db9164"));
  EXPECT_THAT(showInput("input", data->features(), {"C1"}), ElementsAre("05db9164"));
}

TEST_F(TableFiles, StreamingGivesEveryRowOnceWhateverTheThreads) {
  constexpr int kRows = 300'000;
  write("a.csv", manyRows(kRows));
  const std::string config = R"(train_files: "a.csv" cache: false pool_megabytes: 0.4)" + kFeatures;
  const auto data = load(config);
  std::vector<float> order = prices(*data, 1);
  EXPECT_NE(prices(*data, 2), order);

  math::ThreadPool three(3);
  const auto threaded = load(config, "", &three);
  EXPECT_EQ(threaded->features().toBytes(), data->features().toBytes());
  EXPECT_TRUE(prices(*threaded, 1, 7) == order);

  // A pool never held the whole file, and no batch but the last is short.
  const auto provider = data->open(kTrain, {"price"});
  drawPass(*provider, 999, 5);
  provider->startPass(999, 5);
  provider->draw(2);
  const std::vector<Batch> batches = drawPass(*provider, 1000, 1);
  EXPECT_EQ(batches.size(), kRows / 1000);
  EXPECT_EQ(batches[0].slots[0].values, std::vector(order.begin(), order.begin() + 1000));
  std::vector<bool> tenths(10);
  for (const float row : batches[0].slots[0].values)
    tenths[static_cast<int>(row) * 10 / kRows] = true;
  EXPECT_LT(std::ranges::count(tenths, true), 10);

  std::ranges::sort(order);
  ASSERT_EQ(order.size(), kRows);
  for (int row = 0; row < kRows; ++row) ASSERT_EQ(order[row], row);
  EXPECT_TRUE(cachedFiles().empty());
}

TEST_F(TableFiles, TheCacheChangesNothingAndFollowsEdits) {
  std::string text = manyRows(20'000);
  writeSettled("a.csv", text);
  const std::string config = R"(train_files: "a.csv")" + kFeatures;
  const auto fresh = load(config);
  const auto cached = load(config);
  EXPECT_FALSE(isCached(*fresh));
  EXPECT_TRUE(isCached(*cached));
  const auto uncached = load(config + "cache: false");
  for (const TableData* other : {cached.get(), uncached.get()}) {
    EXPECT_EQ(other->features().toBytes(), fresh->features().toBytes());
    EXPECT_TRUE(show(*other, kTrain, kSlots) == show(*fresh, kTrain, kSlots));
  }
  ASSERT_EQ(cachedFiles().size(), 1);
  EXPECT_EQ(fs::status(cachedFiles()[0]).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(fs::status(cachedFiles()[0].parent_path()).permissions(), fs::perms::owner_all);

  const auto written = fs::last_write_time("a.csv");
  text[text.find("n0")] = 'm';
  writeSettled("a.csv", text);
  fs::last_write_time("a.csv", written);
  EXPECT_NE(load(config)->features().idOf("name", "m0"), 0);
  // A job that has the old file open goes on with it.
  EXPECT_TRUE(prices(*cached, 1) == prices(*uncached, 1));
}

TEST_F(TableFiles, ADamagedCacheIsRebuilt) {
  writeSettled("a.csv", manyRows(20'000));
  const std::string config = R"(train_files: "a.csv")" + kFeatures;
  const std::vector<float> expected = prices(*load(config), 1);
  for (const uintmax_t keptBytes : {0, 5000, -1}) {
    const fs::path file = cachedFiles().at(0);
    std::fstream(file).seekp(3000) << "damage";
    fs::resize_file(file, std::min(keptBytes, fs::file_size(file)));
    const auto data = load(config);
    EXPECT_FALSE(isCached(*data));
    EXPECT_TRUE(prices(*data, 1) == expected);
    EXPECT_TRUE(isCached(*load(config)));
  }
}

TEST_F(TableFiles, TheCacheIsBoundedAndSurvivesAFullDisk) {
  for (const char* name : {"a.csv", "b.csv"}) writeSettled(name, manyRows(20'000));
  const std::string bounded = "cache_megabytes: 0.6" + kFeatures;
  load(R"(train_files: "a.csv")" + bounded);
  write(cachedFiles().at(0).string() + ".draft-dead00", "of a job that was killed");
  load(R"(train_files: "b.csv")" + bounded);
  EXPECT_EQ(cachedFiles().size(), 1);
  EXPECT_TRUE(isCached(*load(R"(train_files: "b.csv")" + bounded)));

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{1 << 16, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &full);
  const size_t rows = prices(*load(R"(train_files: "a.csv")" + bounded), 1).size();
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(rows, 20'000);
  EXPECT_EQ(cachedFiles().size(), 1);
}

}  // namespace
}  // namespace gserver
