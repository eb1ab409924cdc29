#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>

#include "gserver/features/files/cell.h"
#include "tests/data/table_fixture.h"

namespace gserver {
namespace {

using enum DataPart;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class Features : public Tables {
 protected:
  std::unique_ptr<TableData> fit(const std::string& train, const std::string& test,
                                 const std::string& tables, const std::string& rest = "") {
    write("train", train);
    write("test", test);
    return load(R"(train_files: "train" test_files: "test" shuffle: false )" + tables, rest);
  }

  std::unique_ptr<TableData> fitFilms(const std::string& more = "", const std::string& rest = "") {
    write("films",
          "1::Am\xE9lie::Comedy|Love::2001\n2::Up::Comedy::\n3::Heat::Crime::1995\n"
          "9::New one::Comedy|Western::2030\n");
    return fit("user,film,time,rating\nann,1,10,5\nann,2,30,3\nann,3,20,4\nbob,1,5,4\n",
               "user,film,time,rating\nann,9,25,1\ncat,77,1,1\nann,2,99,1\n", R"(
        user_column: "user" item_column: "film"
        side_tables { name: "films" files: "films" key_column: "id" join_column: "film"
                      format { columns: ["id", "title", "genres", "year"] } }
        features { name: "user" type: "category" unknown_rate: 0 }
        features { name: "film" type: "category" unknown_rate: 0 }
        features { name: "genres" type: "categories" table: "films" separator: "|" unknown_rate: 0 }
        features { name: "year" type: "numbers" table: "films" }
        features { name: "history" type: "history" vocabulary: "film" form: "sequence" max_length: 2 }
        features { name: "share" type: "item_log_share" }
        features { name: "rating" type: "real_label" })" + more,
               rest);
  }
};

TEST_F(Features, CategoriesComeFromTrainingRowsOnly) {
  const auto data =
      fit("a,b\n18446744073709551615,x\n18446744073709551614,x\nx,18446744073709551615\n",
          "a,b\n18446744073709551615,x\n18446744073709551614,new\n", R"(
      features { name: "a" type: "category" min_count: 2 }
      features { name: "b" type: "category" vocabulary: "a" }
      features { name: "h" type: "category" columns: "b" size: 1000 })");
  EXPECT_THAT(data->features().keys("a"), ElementsAre("<unknown>", "x", "18446744073709551615"));
  EXPECT_THAT(show(*data, kTest, {"a", "b"}),
              ElementsAre("18446744073709551615 ; x", "<unknown> ; <unknown>"));
  const Texts hashes = show(*data, kTrain, {"h"});
  EXPECT_EQ(hashes[0], hashes[1]);
  EXPECT_NE(hashes[0], hashes[2]);
  EXPECT_EQ(show(*data, kTest, {"h"})[0], hashes[0]);
}

TEST_F(Features, TrainingShowsTheUnknownIdEvenIfAllAreFrequent) {
  std::string text = "a,b\n";
  for (int i = 0; i < 10'000; ++i) text += "x,y\n";
  const auto data = fit(text, text, R"(
      features { name: "flat" type: "fields" vocabulary: "v" }
      features { name: "steps" type: "fields" vocabulary: "v" form: "sequence" })");
  const Texts samples = show(*data, kTrain, {"flat", "steps"});
  for (const char* hidden :
       {"a=<unknown> b=y ; a=<unknown> / b=y", "a=x b=<unknown> ; a=x / b=<unknown>"}) {
    EXPECT_THAT(std::ranges::count(samples, hidden), AllOf(testing::Gt(60), testing::Lt(140)));
  }
  EXPECT_EQ(std::ranges::count(show(*data, kTest, {"flat"}), "a=x b=y"), 10'000);
}

TEST_F(Features, ListsAndTokens) {
  const auto data = fit("t,g\nThe cat  sat,a|b\n", "t,g\nTHE dog sat down,b| a ||c|b\n,x\n", R"(
      features { name: "t" type: "categories" form: "sequence" lowercase: true max_length: 3 }
      features { name: "g" type: "categories" separator: "|" form: "mean" }
      features { name: "r" type: "categories" columns: "g" separator: "|" form: "sqrt" max_length: 2 })");
  EXPECT_THAT(
      show(*data, kTest, {"t", "g", "r"}),
      ElementsAre("the / <unknown> / sat ; b:0.25 a:0.25 <unknown>:0.25 b:0.25 ; b:0.707 a:0.707",
                  " ; <unknown>:1 ; <unknown>:1"));
}

TEST_F(Features, Numbers) {
  const auto data = fit("x,c\n1,7\n3,7\nNA,7\n", "x,c\n5,7\n,8\n-9,7\n", R"(
      features { name: "z" type: "numbers" columns: ["x", "c"] }
      features { name: "l" type: "numbers" columns: "x" log: true standardize: false missing: 0 }
      features { name: "b" type: "buckets" columns: "x" boundaries: [0, 5] }
      features { name: "q" type: "buckets" columns: "x" buckets: 2 })");
  EXPECT_THAT(show(*data, kTest, {"z", "l", "b", "q"}),
              ElementsAre("3 0 ; 1.792 ; 3 ; 2", "0 1 ; 0 ; 0 ; 0", "-11 0 ; -2.303 ; 1 ; 1"));
}

TEST_F(Features, LabelsAndWeights) {
  const std::string train = "y,w\n10,1\n2,0.5\n2,0\n";
  const auto testRows = [&](const std::string& row, const std::string& feature) {
    return show(*fit(train, "y,w\n" + row, "features {" + feature + "}"), kTest,
                {feature.substr(6, 1)});
  };
  const std::string learnt = R"(name:"y" type: "class_label")";
  EXPECT_THAT(fit(train, train, "features {" + learnt + "}")->features().keys("y"),
              ElementsAre("2", "10"));
  EXPECT_THAT(errorOf([&] { testRows("3,1", learnt); }), HasSubstr("not among the classes"));
  EXPECT_THAT(testRows("3,1", learnt + "size: 11"), ElementsAre("3"));
  for (const std::string id : {"11", "-5", "4294967299", "1.5"}) {
    EXPECT_THAT(errorOf([&] { testRows(id + ",1", learnt + "size: 11"); }),
                AllOf(HasSubstr("test, line 2, column \"y\": \"" + id), HasSubstr("from 0 to 10")));
  }
  EXPECT_THAT(errorOf([&] { testRows("1,-1", R"(name:"w" type: "weight")"); }),
              HasSubstr("negative"));
  EXPECT_EQ(fit(train, train, R"(features { name: "w" type: "real_label" })")
                ->features()
                .configArgument(),
            "table_facts=:3;77:1:1:0:0.5:0.4082483");
}

TEST_F(Features, SideTablesLearnOnlyFromRowsThatTrainingRefersTo) {
  const auto data = fitFilms();
  EXPECT_THAT(show(*data, kTest, {"film", "genres", "year", "share"}),
              ElementsAre("<unknown> ; Comedy <unknown> ; 10.67 ; -1.386",
                          "<unknown> ;  ; 0 ; -1.386", "2 ; Comedy ; 0 ; -1.386"));
  EXPECT_EQ(show(*data, kTrain, {"share"})[0], "-0.6931");
  EXPECT_THAT(errorOf([&] {
                write("twice", "film,a\n1,x\n1,y\n");
                fitFilms(R"(side_tables { name: "t" files: "twice" key_column: "film" })");
              }),
              HasSubstr("twice, line 2, column \"film\": \"1\" is the key of more than one row"));
}

TEST_F(Features, EveryKeyLeadsBackToItsId) {
  write("shops", "shop,town\na,Oslo\nb,Rome\n");
  const std::string text = "shop,words\na,Big Red\nb,red\n";
  const auto data = fit(text, text, R"(
      side_tables { name: "s" files: "shops" key_column: "shop" }
      features { name: "words" type: "categories" lowercase: true }
      features { name: "own" type: "fields" }
      features { name: "joined" type: "fields" table: "s" })");
  const FeatureSet& set = data->features();
  for (const std::string& feature : set.names()) {
    const Texts keys = set.keys(feature);
    EXPECT_EQ(keys.size(), 3);
    for (int id = 0; const std::string& key : keys) EXPECT_EQ(set.idOf(feature, key), id++) << key;
  }
  EXPECT_EQ(set.idOf("words", "Big"), set.idOf("words", "big"));
}

TEST_F(Features, AHistoryHasOnlyEarlierItemsAndNeverItsOwn) {
  const auto timed = fitFilms(R"(time_column: "time")");
  EXPECT_THAT(show(*timed, kTrain, {"history"}), ElementsAre("", "1 / 3", "1", ""));
  EXPECT_THAT(show(*timed, kTest, {"history"}), ElementsAre("1 / 3", "", "1 / 3"));
  const Texts untimed = show(*fitFilms(), kTrain, {"history"});
  EXPECT_THAT(untimed,
              ElementsAre(testing::AnyOf("2 / 3", "3 / 2"), testing::AnyOf("1 / 3", "3 / 1"),
                          testing::AnyOf("1 / 2", "2 / 1"), ""));
}

TEST_F(Features, SavedFeaturesServeWithoutTheFiles) {
  const std::string bytes =
      fitFilms(R"(time_column: "time")", "selection { validation_fraction: 0.25 }")
          ->features()
          .toBytes();
  for (const char* file : {"train", "test", "films"}) std::filesystem::remove(file);
  const FeatureSet set = FeatureSet::fromBytes(bytes, "features");
  EXPECT_EQ(set.toBytes(), bytes);
  const int32_t ann = set.numberOf(Entity::kUser, "ann");
  const auto film = [&](const char* key) { return set.numberOf(Entity::kItem, key); };
  EXPECT_THAT(set.seenItems(ann, false), ElementsAre(film("1"), film("3")));
  EXPECT_EQ(set.seenItems(ann, true).size(), 3);
  EXPECT_EQ(set.idOf("film", "2"), 0);  // only the held-out row has it
  EXPECT_EQ(film("77"), -1);
  EXPECT_EQ(set.keyOf(Entity::kItem, film("9")), "9");
  EXPECT_TRUE(set.isDescribed(Entity::kItem, film("9")));
  EXPECT_TRUE(set.sources("genres").item && set.sources("history").user &&
              set.sources("rating").other);
  EXPECT_FALSE(set.sources("history").item);

  const Texts slots{"user", "film", "genres", "history"};
  const Texts expected{"ann ; <unknown> ; Comedy <unknown> ; 1 / 3", "<unknown> ; <unknown> ;  ; ",
                       "ann ; 3 ; Crime ; 1"};
  write("input", "film,user\n9,ann\n,\n3,ann\n");
  EXPECT_EQ(showInput("input", set, slots), expected);
}

TEST_F(Features, DamagedBytesAreRefusedOrHarmless) {
  const std::string bytes = fitFilms(R"(time_column: "time")")->features().toBytes();
  EXPECT_THAT(errorOf([&] { FeatureSet::fromBytes(bytes.substr(0, 99), "f"); }),
              HasSubstr("f: it is damaged"));
  constexpr size_t kHead = 24;
  int refused = 0;
  for (size_t place = kHead; place < bytes.size(); ++place) {
    std::string changed = bytes;
    changed[place] = static_cast<char>(changed[place] ^ (place % 3 == 0 ? 0x40 : 3));
    const uint64_t checksum = hashOfText(std::string_view(changed).substr(kHead));
    std::memcpy(&changed[kHead - sizeof(checksum)], &checksum, sizeof(checksum));
    try {
      const FeatureSet set = FeatureSet::fromBytes(changed, "f");
      EXPECT_EQ(showInput("test", set, set.names()).size(), 3);
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST_F(Features, AWarmStartAddsIdsAndMovesNone) {
  const std::string features = R"(features { name: "f" type: "fields" }
      features { name: "x" type: "numbers" })";
  options_.earlier = fit("a,b,x\np,q,1\nr,q,3\n", "a,b,x\np,q,1\n", features)->features();
  const Texts before = options_.earlier->keys("f");
  const auto grown = fit("b,a,x\nz,s,100\nz,s,100\nq,r,5\n", "a,b,x\np,z,4\n", features);
  Texts expected = before;
  expected.insert(expected.end(), {"a=s", "b=z"});
  EXPECT_EQ(grown->features().keys("f"), expected);
  EXPECT_EQ(options_.earlier->keys("f"), before);
  EXPECT_THAT(show(*grown, kTest, {"f", "x"}), ElementsAre("a=p b=z ; 2"));
  options_.grows = false;
  EXPECT_EQ(fit("a,b,x\ns,s,1\n", "a,b,x\np,z,4\n", features)->features().keys("f"), before);
}

TEST_F(Features, HeldOutRowsAreSeededOrTheLatest) {
  std::string text = "n,when\n";
  for (int i = 0; i < 50; ++i)
    text += fmt::format("{},2024-01-{:02}T10:00:00+01:00\n", i, 25 - i / 2);
  const auto heldOut = [&](const std::string& more) {
    const auto data =
        fit(text, text, more + R"(features { name: "id" type: "category" columns: "n" }
        features { name: "n" type: "numbers" standardize: false })",
            "selection {}");
    const Texts kept = show(*data, kTrain, {"n"});
    const Texts held = show(*data, kValidation, {"n"});
    std::set<std::string> all(kept.begin(), kept.end());
    all.insert(held.begin(), held.end());
    EXPECT_EQ(all.size(), 50);
    EXPECT_EQ(data->features().slotType("id").dim, 1 + kept.size());
    EXPECT_EQ(data->rows(kValidation), held.size());
    return held;
  };
  const Texts first = heldOut("");
  EXPECT_EQ(heldOut(""), first);
  const std::string whole = text;
  text += "50,2024-02-01\n51,2024-02-01\n";
  const auto longer = fit(
      text, text, R"(features { name: "n" type: "numbers" standardize: false })", "selection {}");
  EXPECT_THAT(show(*longer, kValidation, {"n"}), testing::IsSupersetOf(first));
  text = whole;
  options_.seed = 2;
  EXPECT_NE(heldOut(""), first);
  EXPECT_THAT(heldOut(R"(time_column: "when")"), UnorderedElementsAre("0", "1", "2", "3", "5"));
}

TEST_F(Features, MeasurementsAreToldFromCodesAndRowIds) {
  std::mt19937 random(7);
  std::vector<int> codes(300);
  for (int& code : codes) code = static_cast<int>(random() % 400);
  std::string text = "row,key,price,age,visits,shop,member,zip,flag,itemId,city\n";
  for (int i = 0; i < 5000; ++i) {
    const double uniform = static_cast<double>(random() % 10'000) / 10'000;
    const int visits = static_cast<int>(1 / (uniform + 0.001));
    text +=
        fmt::format("{},k{:x},{:.2f},{},{},{},{},{:05},{},{},c{}\n", i, random(), 50 * uniform,
                    i % 50 == 0 ? "?" : std::to_string(20 + random() % 25 + random() % 25), visits,
                    codes[(random() % 300) * (random() % 300) / 300 * (random() % 3) / 2],
                    random() % 900, random() % 20'000, i % 2, visits, random() % 9);
  }
  const auto describe = [&](const std::string& more) {
    return fit(text, text, more + R"(features { name: "f" type: "fields" }
        features { name: "m" type: "measurements" })")
        ->summary()
        .at(2);
  };
  EXPECT_THAT(
      describe(""),
      testing::EndsWith("9 fields; numeric: price, age, visits; left out as row ids: row, key"));
  EXPECT_THAT(describe(R"(numeric_columns: "row" ignored_columns: ["KEY", "zip"])"),
              testing::EndsWith("9 fields; numeric: row"));
  EXPECT_THAT(errorOf([&] { describe(R"(ignored_columns: "zap")"); }),
              HasSubstr("no column \"zap\""));
  EXPECT_THAT(show(*fit("a\nx\n", "a\nx\n", R"(features { name: "m" type: "measurements" })"),
                   kTest, {"m"}),
              ElementsAre("0"));
}

TEST_F(Features, OtherFilesMaySpellValuesTheirOwnWay) {
  const auto data = fit("a;x\n7;0,5\nTrue;2.900\n=b;1\n", "a;x\n7;2.900\nTRUE;1\n'=b;1\n07;1\n", R"(
      features { name: "a" type: "category" }
      features { name: "x" type: "numbers" standardize: false })");
  const Texts expected{"7 ; 2900", "true ; 1", "=b ; 1", "<unknown> ; 1"};
  EXPECT_EQ(show(*data, kTest, {"a", "x"}), expected);
  const FeatureSet set = FeatureSet::fromBytes(data->features().toBytes(), "f");
  EXPECT_EQ(showInput("test", set, {"a", "x"}), expected);
  EXPECT_THAT(
      show(*fit("a\n7.0\n", "a\n7\n", R"(features { name: "a" type: "category" })"), kTest, {"a"}),
      ElementsAre("7"));
}

TEST_F(Features, NeitherTestFilesNorLabelsLeakIntoTraining) {
  const std::string fields = R"(features { name: "f" type: "fields" })";
  const std::string text = "a,y\np,1\n";
  EXPECT_THAT(errorOf([&] { fit(text, text, R"(train_files: "./tes*")" + fields); }),
              HasSubstr("both a training file and a test file"));
  options_.earlier = fit(text + "q,0\n", text, fields)->features();
  EXPECT_THAT(
      errorOf([&] { fit(text, text, fields + R"(features { name: "y" type: "binary_label" })"); }),
      HasSubstr("has the column \"y\" among its \"f\""));
  EXPECT_THAT(fit(text, text, fields)->features().configArgument(), HasSubstr("table_facts=:2;"));
}

TEST_F(Features, UnknownItemsOfPairsStayDistinct) {
  const auto pairs =
      fit("u,i\na,x\n", "u,i\na,y\nb,z\na,y\na,x\n",
          R"(user_column: "u" item_column: "i" features { name: "u" type: "category" })")
          ->pairs(kTest);
  using testing::FieldsAre;
  EXPECT_THAT(pairs,
              ElementsAre(FieldsAre(0, -1), FieldsAre(-1, -2), FieldsAre(0, -1), FieldsAre(0, 0)));
}

TEST_F(Features, SettingsWithoutEffectAreRefused) {
  for (const auto& [feature, message] : std::vector<std::pair<std::string, std::string>>{
           {R"(type: "categry")", "must be one of category, "},
           {R"(type: "category" log: true)", "does not take `log`"},
           {R"(type: "category" size: 9 min_count: 2)", "hashed ids"},
           {R"(type: "category" unknown_rate: nan)", "unknown_rate must be"},
           {R"(type: "buckets" boundaries: [2, 1])", "must ascend"},
           {R"(type: "history")", "user and item columns"}}) {
    EXPECT_THAT(
        errorOf([&] { fit("a\n1\n", "a\n1\n", "features { name: \"a\" " + feature + "}"); }),
        AllOf(HasSubstr("feature \"a\": "), HasSubstr(message)));
  }
}

}  // namespace
}  // namespace gserver
