#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "gserver/data/descriptor.h"

namespace gserver {

// Where a block's bytes are.
struct StoredBytes {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t checksum = 0;
  std::string held{};  // the bytes themselves, if they are not in the file
};

// Keeps parsed blocks: in a file of the user's cache folder, or else in memory, and in a temporary
// file once there are many. A cache that is missing, damaged or unwritable costs only time.
class BlockStore {
 public:
  struct Limits {
    uint64_t memoryBytes = 0;  // held before a temporary file is made
    uint64_t cacheBytes = 0;   // of all the files in the cache folder
  };

  // An empty `name` uses no cache.
  BlockStore(const std::string& name, Limits limits);
  BlockStore(const BlockStore&) = delete;
  BlockStore& operator=(const BlockStore&) = delete;
  ~BlockStore();

  // The index that an earlier run published under this name. Its blocks have yet to be checked.
  std::optional<std::string> openPublished();
  bool isIntact(const StoredBytes& stored, std::string& buffer) const;

  // Forgets any published file, to take new blocks.
  void beginWriting();
  // Several threads may call these two at once.
  StoredBytes put(std::string_view bytes);
  std::string_view get(const StoredBytes& stored, std::string& buffer) const;
  // Offers the blocks to later runs, if they are all in the file.
  void publish(std::string_view index);

 private:
  std::optional<uint64_t> reserve(size_t bytes);
  bool read(uint64_t offset, uint64_t size, std::string& buffer) const;

  const Limits limits_;
  std::filesystem::path published_;  // empty without a cache
  std::string draft_;
  Descriptor file_;

  std::mutex mutex_;
  uint64_t fileBytes_ = 0;
  uint64_t heldBytes_ = 0;
  bool fileHasFailed_ = false;
};

}  // namespace gserver
