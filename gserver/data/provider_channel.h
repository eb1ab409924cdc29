#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "gserver/data/column.h"
#include "gserver/data/python_process.h"

namespace gserver {

// python/paddle/provider/reply.py is the other end.
struct Reply {
  // What follows the samples.
  enum class Outcome : int64_t { kMore, kEnd, kBadSample, kHugeId, kFailure };
  struct Place {
    int64_t entry = 0;
    int64_t sample = 0;  // within the entry, from 1; 0 if the place is unknown
  };
  struct Origin {
    int64_t position;  // in this reply; later samples follow on, until the next origin
    Place place;
  };
  struct Header {
    Outcome outcome = Outcome::kMore;
    Place trouble;
    int64_t slot = -1;
    int64_t samples = 0;
    int64_t origins = 0;
    int64_t words = 0;
    int64_t textBytes = 0;
  };

  Header header;
  std::vector<Origin> origins;
  std::vector<Word> chunk;
  std::string text;
};

// The child process that runs all the sources' providers. Requests are answered in order, and may
// be sent early, so that the child works while we train.
class ProviderChannel {
 public:
  static constexpr int kSources = 3;

  explicit ProviderChannel(const std::string& pythonBin) : process_(pythonBin, "paddle.provider") {}

  // `fields` are the other members of the request's JSON object, each after a comma.
  void tell(int source, std::string_view verb, std::string_view fields = "");
  void ask(int source, std::string_view verb, std::string_view fields);

  // The replies that `source` has asked for and not yet taken.
  size_t owed(int source) const;
  // The oldest of them. Any that other sources asked for earlier are kept for it.
  Reply take(int source);

 private:
  Reply receive();
  Reply deathAt(Reply::Place place) const;

  PythonProcess process_;
  std::deque<int> askers_;
  std::array<std::deque<Reply>, kSources> received_;
  std::string death_;  // how the child ended, once it has
};

}  // namespace gserver
