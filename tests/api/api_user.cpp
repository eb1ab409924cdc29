// Uses the public library as a server would, and prints what it gets for a test to compare.
//   api_user CLICK_MODEL PAIR_MODEL PROVIDER_MODEL
#include <paddle/model.h>

#include <future>
#include <iomanip>
#include <iostream>

namespace {

using paddle::Integers;
using paddle::Texts;

void print(const char* name, const paddle::Floats& values) {
  std::cout << name;
  for (const float value : values) std::cout << ' ' << std::setprecision(9) << value;
  std::cout << '\n';
}

paddle::Floats score(const paddle::Model& model, int rows) {
  Integers items;
  for (int row = 0; row < rows; ++row) items.push_back(row % 40);
  return model
      .predict({{.name = "user", .values = Texts{"3"}, .isRepeated = true},
                {"item", items},
                {.name = "tags", .values = Texts{"a", "c"}, .starts = {{0, 2}}, .isRepeated = true},
                {"price", paddle::Doubles(rows, 2.5)},
                {"shop", Texts(rows, "north")}})
      .values;
}

// From the first call on, when no network has been built.
bool agreesOnAllThreads(const paddle::Model& model) {
  const auto calls = [model] {
    paddle::Floats all;
    for (const int rows : {1, 700, 3, 9000, 200}) {
      const paddle::Floats some = score(model, rows);
      all.insert(all.end(), some.begin(), some.end());
      all.push_back(model.embeddingsOf({"5"}).values.at(0));
      all.push_back(model.predict({{"item", Integers{rows}}}, {"item_vector"})[0].values.at(0));
    }
    return all;
  };
  std::vector<std::future<paddle::Floats>> others(3);
  for (auto& other : others) other = std::async(std::launch::async, calls);
  const paddle::Floats own = calls();
  bool agrees = true;
  for (auto& other : others) agrees &= other.get() == own;
  return agrees;
}

void printRefusal(const paddle::Model& model, const std::vector<paddle::Column>& columns) try {
  model.predict(columns);
} catch (const paddle::Error& error) {
  std::cout << "refused " << error.what() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const paddle::Model clicks(argv[1], {.threads = 2});
  std::cout << "agrees " << agreesOnAllThreads(clicks) << '\n';
  print("scores", score(clicks, 3));
  printRefusal(clicks, {{"user", Integers{1}}});
  printRefusal(clicks, {{"user", Integers{1}, {{0, 5}}}});

  const paddle::Model pairs(argv[2]);
  std::cout << "items";
  for (const auto& list : pairs.recommend({"3"}, 4)) {
    for (const auto& [item, score] : list) std::cout << ' ' << item;
  }
  std::cout << '\n';
  print("vector", pairs.embeddingsOf({"3"}, "user").values);

  const paddle::Output classes = paddle::Model(argv[3]).predict({
      {"user", Integers{4, 9}},
      {"words", Integers{1, 2, 3}, {{0, 1, 3}}},
      {.name = "tags", .values = {}, .starts = {{0, 0, 2}}, .isSparse = true, .indices = {0, 5}},
      {"numbers", paddle::Floats{0.5, 1, -2, 0}, {{0, 2, 4}}},
  });
  print("classes", classes.values);
}
