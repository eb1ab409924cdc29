#include "gserver/metrics.h"

#include <charconv>
#include <sstream>

namespace gserver {

std::vector<Figure> Summary::figures() const {
  std::vector<Figure> found{{"cost", averageCost()}};
  std::istringstream words(evaluators);
  for (std::string word; words >> word;) {
    const size_t equals = word.rfind('=');
    if (equals == std::string::npos) continue;
    double value = 0;
    const char* end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data() + equals + 1, end, value);
    if (error == std::errc() && stop == end) found.push_back({word.substr(0, equals), value});
  }
  return found;
}

}  // namespace gserver
