// Scores three pairs with a model that was trained on the columns `user` and `item`.
#include <paddle/model.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 2) throw paddle::Error("usage: score MODEL");
  const paddle::Model model(argv[1]);
  const paddle::Output scores = model.predict({
      {"user", paddle::Integers{1, 1, 2}},
      {"item", paddle::Texts{"3", "5", "never seen"}},
  });
  for (const float score : scores.values) std::cout << score << '\n';
} catch (const paddle::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
