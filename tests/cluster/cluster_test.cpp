#include <gtest/gtest.h>

#include <random>

#include "math/cluster/thread_ranks.h"
#include "math/error.h"

namespace math {
namespace {

std::vector<float> valuesOf(int rank, size_t count) {
  std::mt19937 random(rank * 1000 + count);
  std::vector<float> values(count);
  for (float& value : values) value = std::normal_distribution<float>()(random);
  return values;
}

TEST(Communicator, SumsInRankOrderWhileOtherCallsGoOn) {
  for (const int size : {1, 2, 3, 5}) {
    runThreadRanks(size, [&](Communicator& ranks) {
      std::vector<std::vector<float>> all;
      for (const size_t count : {0, 1, 33, 20011, 4}) all.push_back(valuesOf(ranks.rank(), count));
      for (std::vector<float>& values : all) {
        ranks.startSum(values);
        EXPECT_EQ(ranks.fromEach(ranks.rank()).back(), size - 1);
      }
      ranks.finishSums();
      for (const std::vector<float>& values : all) {
        std::vector<float> expected = valuesOf(0, values.size());
        for (int rank = 1; rank < size; ++rank) {
          for (size_t i = 0; const float term : valuesOf(rank, values.size()))
            expected[i++] += term;
        }
        EXPECT_EQ(values, expected);
      }
    });
  }
}

TEST(Communicator, ALargeSumSendsUnderTwiceItsBytes) {
  runThreadRanks(4, [](Communicator& ranks) {
    std::vector<float> values(40000);
    ranks.startSum(values);
    ranks.finishSums();
    EXPECT_EQ(ranks.bytesSent(), 2 * 3 * 10000 * 4);
  });
}

TEST(Communicator, ExchangesListsOfAnyLength) {
  const auto list = [](int from, int to) { return valuesOf(from * 4 + to, (from + 2 * to) % 3); };
  runThreadRanks(4, [&](Communicator& ranks) {
    std::vector<std::vector<float>> sent, received;
    for (int to = 0; to < 4; ++to) sent.push_back(list(ranks.rank(), to));
    ranks.allToAll(sent, received);
    const auto gathered = ranks.gather<float>(sent[0], 2);
    for (int from = 0; from < 4; ++from) {
      EXPECT_EQ(received[from], list(from, ranks.rank()));
      EXPECT_EQ(gathered[from], ranks.rank() == 2 ? list(from, 0) : std::vector<float>());
    }
    std::string text(ranks.rank(), 'x');
    ranks.broadcast(text, 3);
    EXPECT_EQ(text, "xxx");
  });
}

TEST(Communicator, OneRanksFailureEndsTheOthers) {
  const auto work = [](Communicator& ranks) {
    if (ranks.rank() == 1) {
      EXPECT_FALSE(ranks.allMeetWithin(std::chrono::seconds(0)));
      throw Error("mine");
    }
    ranks.barrier();
    ADD_FAILURE();
  };
  EXPECT_THROW(runThreadRanks(3, work), Error);
}

}  // namespace
}  // namespace math
