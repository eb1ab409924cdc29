#pragma once

#include <string>
#include <vector>

#include "gserver/features/key_map.h"

namespace math {
class ThreadPool;
}

namespace gserver {

// The ids of one embedding table. They are only ever added, at the end.
struct Vocabulary {
  // The values of one field. A vocabulary that is not for fields has one part, with no name.
  struct Part {
    std::string name;
    int32_t unknown = -1;  // class labels have none
    KeyMap ids;            // a key's value is its id plus one
  };

  std::string name;
  bool isHashed = false;
  bool isOfClasses = false;
  int64_t minCount = 1;
  int32_t size = 0;
  std::vector<Part> parts;

  // Adds the part if it is new.
  int32_t partNamed(const std::string& partName);
  void findIds(int32_t part, Cells keys, std::span<int32_t> ids) const;
  // Gives ids to the new keys that were counted often enough, for each part. The commonest come
  // first, which keeps the rows in most use together.
  void admit(std::vector<KeyMap>& counts, math::ThreadPool& pool);

  // By id.
  std::vector<std::string> keys() const;
  std::vector<int32_t> unknownIds() const;
};

}  // namespace gserver
