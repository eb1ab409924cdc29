#include <algorithm>

#include "gserver/bytes.h"
#include "gserver/features/files/parsed_files.h"
#include "math/cluster/communicator.h"

namespace gserver {

void ParsedFiles::shareAmong(math::Communicator& ranks, BlockStore::Limits limits) {
  const auto transfer = [&](auto&& archive) {
    archive(cacheName_);
    archive.each(files_, [&](ParsedFile& file) {
      archive(file.path, file.numbers.decimalMark, file.numbers.favoursComma);
      archive.each(file.numbers.missing, [&](std::string& text) { archive(text); });
    });
    transferIndex(archive);
  };
  const bool isSource = ranks.rank() == 0;
  std::string index;
  if (isSource) transfer(ByteWriter(index));
  ranks.broadcast(index);

  std::string buffer;
  bool hasBlocks = isSource;
  if (!isSource) {
    transfer(ByteReader(index));
    for (ParsedFile& file : files_) file.index();
    // The checksums tell whether this rank can see the very cache file that rank 0 uses.
    store_ = std::make_unique<BlockStore>(cacheName_, limits);
    hasBlocks = store_->openPublished() && std::ranges::all_of(blocks_, [&](const auto& block) {
                  return store_->isIntact(block.stored, buffer);
                });
    if (!hasBlocks) store_ = std::make_unique<BlockStore>("", limits);
  }

  const std::vector<char> holders = ranks.fromEach<char>(hasBlocks);
  if (!isSource && hasBlocks) return;
  if (std::ranges::count(holders, 0) == 0) return;
  std::vector<math::Communicator::Bytes> to(ranks.size());
  std::vector<math::Communicator::Room> from(ranks.size());
  for (BlockPlace& block : blocks_) {
    if (isSource) {
      const auto bytes = std::as_bytes(std::span(store_->get(block.stored, buffer)));
      for (int rank = 0; rank < ranks.size(); ++rank) {
        if (holders[rank] == 0) to[rank] = bytes;
      }
    } else {
      buffer.resize(block.stored.size);
      from[0] = std::as_writable_bytes(std::span(buffer));
    }
    ranks.exchange(to, from);
    if (!isSource) block.stored = store_->put(buffer);
  }
}

}  // namespace gserver
