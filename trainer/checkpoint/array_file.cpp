#include "trainer/checkpoint/array_file.h"

#include <fmt/core.h>

#include <bit>
#include <new>

namespace trainer {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");
static_assert(sizeof(ParameterHeader) == 16);

std::string hexOf(uint64_t hash) { return fmt::format("{:016x}", hash); }

}  // namespace

ArrayFile::ArrayFile(File file)
    : file_(std::move(file)), hash_(XXH3_createState(), XXH3_freeState) {
  if (!hash_) throw std::bad_alloc();
  XXH3_64bits_reset(hash_.get());
}

void ArrayFile::write(const ParameterHeader& header) {
  writeBytes(std::as_bytes(std::span(&header, 1)));
}

void ArrayFile::write(std::span<const float> values) {
  checkFinite(values);
  writeBytes(std::as_bytes(values));
}

void ArrayFile::write(const gserver::StoredArray& array) {
  array.gatherPieces([&](int64_t, std::span<float> piece) { write(piece); });
}

bool ArrayFile::read(ParameterHeader& header) {
  return readBytes(std::as_writable_bytes(std::span(&header, 1)));
}

bool ArrayFile::read(int64_t count, const gserver::PieceVisitor& sink) {
  if (count > file_.bytesLeft() / math::kElementBytes) return false;
  bool isWhole = true;  // the file may shrink meanwhile
  gserver::forEachPiece(count, [&](int64_t first, std::span<float> piece) {
    isWhole = isWhole && readBytes(std::as_writable_bytes(piece));
    if (!isWhole) return;
    checkFinite(piece);
    sink(first, piece);
  });
  return isWhole;
}

bool ArrayFile::read(const gserver::StoredArray& array) {
  return read(array.size(),
              [&](int64_t first, std::span<float> piece) { array.write(first, piece); });
}

void ArrayFile::skipRest() {
  const int64_t words = (file_.bytesLeft() + math::kElementBytes - 1) / math::kElementBytes;
  gserver::forEachPiece(words, [&](int64_t, std::span<float> piece) {
    XXH3_64bits_update(hash_.get(), piece.data(), file_.read(std::as_writable_bytes(piece)));
  });
}

std::string ArrayFile::checksum() const { return hexOf(XXH3_64bits_digest(hash_.get())); }

void ArrayFile::writeBytes(std::span<const std::byte> bytes) {
  XXH3_64bits_update(hash_.get(), bytes.data(), bytes.size());
  file_.write(bytes);
  // The disk works while the rest is prepared.
  constexpr size_t kBytesBetweenSyncs = size_t{16} << 20;
  unsyncedBytes_ += bytes.size();
  if (unsyncedBytes_ < kBytesBetweenSyncs) return;
  unsyncedBytes_ = 0;
  file_.startSync();
}

bool ArrayFile::readBytes(std::span<std::byte> bytes) {
  if (file_.read(bytes) < bytes.size()) return false;
  XXH3_64bits_update(hash_.get(), bytes.data(), bytes.size());
  return true;
}

void ArrayFile::checkFinite(std::span<const float> values) {
  // An exponent of all ones carries into the sign. Runs of a fixed length are vectorised.
  uint32_t carries = 0;
  const auto add = [&](auto run) {
    for (const float x : run) carries |= (std::bit_cast<uint32_t>(x) & 0x7F800000) + 0x00800000;
  };
  constexpr size_t kRun = 256;
  for (; values.size() >= kRun; values = values.subspan(kRun)) add(values.first<kRun>());
  add(values);
  allFinite_ = allFinite_ && carries >> 31 == 0;
}

std::string checksumOf(std::string_view bytes) {
  return hexOf(XXH3_64bits(bytes.data(), bytes.size()));
}

std::string checksumOfFile(const Path& path) {
  ArrayFile in(File::open(path));
  in.skipRest();
  return in.checksum();
}

void fillWithZeros(const gserver::StoredArray& array) {
  gserver::forEachPiece(array.size(),
                        [&](int64_t first, std::span<float> zeros) { array.write(first, zeros); });
}

}  // namespace trainer
