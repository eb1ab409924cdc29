#include "trainer/checkpoint/array_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <new>
#include <vector>

namespace trainer {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");
static_assert(sizeof(ParameterHeader) == 16);

// Calls visit(first, piece) over the array with one buffer, which starts as zeros, until it
// returns false.
template <class Visit>
bool forEachPiece(const gserver::StoredArray& array, const Visit& visit) {
  constexpr int64_t kPieceValues = int64_t{1} << 18;
  std::vector<float> buffer(std::min(array.size(), kPieceValues));
  for (int64_t first = 0; first < array.size(); first += kPieceValues) {
    const auto piece = std::span(buffer).first(std::min(array.size() - first, kPieceValues));
    if (!visit(first, piece)) return false;
  }
  return true;
}

}  // namespace

ArrayFile::ArrayFile(File file)
    : file_(std::move(file)), hash_(XXH3_createState(), XXH3_freeState) {
  if (!hash_) throw std::bad_alloc();
  XXH3_64bits_reset(hash_.get());
}

void ArrayFile::write(const ParameterHeader& header) {
  XXH3_64bits_update(hash_.get(), &header, sizeof header);
  file_.write(std::as_bytes(std::span(&header, 1)));
}

void ArrayFile::write(const gserver::StoredArray& array) {
  forEachPiece(array, [&](int64_t first, std::span<float> piece) {
    array.read(first, piece);
    note(piece);
    file_.write(std::as_bytes(piece));
    return true;
  });
}

bool ArrayFile::read(ParameterHeader& header) {
  if (file_.read(std::as_writable_bytes(std::span(&header, 1))) < sizeof header) return false;
  XXH3_64bits_update(hash_.get(), &header, sizeof header);
  return true;
}

bool ArrayFile::read(const gserver::StoredArray& array) {
  return forEachPiece(array, [&](int64_t first, std::span<float> piece) {
    if (file_.read(std::as_writable_bytes(piece)) < piece.size_bytes()) return false;
    note(piece);
    array.write(first, piece);
    return true;
  });
}

std::string ArrayFile::checksum() const {
  return fmt::format("{:016x}", XXH3_64bits_digest(hash_.get()));
}

void ArrayFile::note(std::span<const float> piece) {
  XXH3_64bits_update(hash_.get(), piece.data(), piece.size_bytes());
  allFinite_ = allFinite_ && std::ranges::all_of(piece, [](float x) { return std::isfinite(x); });
}

void fillWithZeros(const gserver::StoredArray& array) {
  forEachPiece(array, [&](int64_t first, std::span<float> zeros) {
    array.write(first, zeros);
    return true;
  });
}

}  // namespace trainer
