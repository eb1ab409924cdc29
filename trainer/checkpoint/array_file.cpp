#include "trainer/checkpoint/array_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <new>
#include <vector>

namespace trainer {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");
static_assert(sizeof(ParameterHeader) == 16);

constexpr int64_t kPieceValues = int64_t{1} << 18;

// Calls visit(first, piece) over `count` values with one buffer, which starts as zeros, until it
// returns false.
template <class Visit>
bool forEachPiece(int64_t count, const Visit& visit) {
  std::vector<float> buffer(std::min(count, kPieceValues));
  for (int64_t first = 0; first < count; first += kPieceValues) {
    if (!visit(first, std::span(buffer).first(std::min(count - first, kPieceValues)))) return false;
  }
  return true;
}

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
  array.forEachPiece([&](int64_t, std::span<float> piece) { write(piece); });
}

bool ArrayFile::read(ParameterHeader& header) {
  return readBytes(std::as_writable_bytes(std::span(&header, 1)));
}

bool ArrayFile::read(int64_t count, const Sink& sink) {
  return forEachPiece(count, [&](int64_t first, std::span<float> piece) {
    if (!readBytes(std::as_writable_bytes(piece))) return false;
    checkFinite(piece);
    sink(first, piece);
    return true;
  });
}

bool ArrayFile::read(const gserver::StoredArray& array) {
  return read(array.size(),
              [&](int64_t first, std::span<float> piece) { array.write(first, piece); });
}

void ArrayFile::skipRest() {
  std::vector<std::byte> piece(std::min(file_.bytesLeft(), kPieceValues * math::kElementBytes));
  while (const size_t count = file_.read(piece))
    XXH3_64bits_update(hash_.get(), piece.data(), count);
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
  forEachPiece(array.size(), [&](int64_t first, std::span<float> zeros) {
    array.write(first, zeros);
    return true;
  });
}

}  // namespace trainer
