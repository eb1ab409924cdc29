#include "trainer/checkpoint/parameter_file.h"

#include <fmt/format.h>
#include <glog/logging.h>

#include <algorithm>
#include <limits>

#include "gserver/config_errors.h"
#include "math/cpu/cpu_device.h"
#include "trainer/checkpoint/describe.h"
#include "trainer/checkpoint/layout.h"

namespace trainer {
namespace {

std::string shapeText(const Shape& shape) { return fmt::format("{}", fmt::join(shape, "x")); }

// The rows of a "csr" matrix, or the columns of a "csc" one.
uint64_t lineCount(const paddle::ParameterConfig& parameter) {
  if (parameter.dims_size() != 2 || std::ranges::max(parameter.dims()) > INT32_MAX) {
    throw math::Error("the sparse parameter \"{}\" needs two dims below 2^31", parameter.name());
  }
  return parameter.dims(parameter.format() == "csr" ? 0 : 1);
}

}  // namespace

void writeParameter(ArrayFile& out, const ParameterArrays& arrays) {
  const gserver::SparsePattern* pattern = arrays.pattern;
  if (pattern == nullptr) {
    out.write(ParameterHeader{.values = static_cast<uint64_t>(arrays.values.size())});
    out.write(arrays.values);
    return;
  }
  std::vector<float> values(pattern->indices().size());
  arrays.values.read(0, values);
  out.write(ParameterHeader{.values = values.size()});
  out.write(values);
  out.write(pattern->isByRows() ? pattern->offsets() : pattern->indices());
  out.write(pattern->isByRows() ? pattern->indices() : pattern->offsets());
}

int64_t bytesAfter(const ParameterHeader& header, const paddle::ParameterConfig& parameter) {
  constexpr uint64_t kMostValues = uint64_t{1} << 56;
  if (header.values > kMostValues) return std::numeric_limits<int64_t>::max();
  const uint64_t indices = parameter.is_sparse() ? header.values + lineCount(parameter) + 1 : 0;
  return static_cast<int64_t>(header.values + indices) * math::kElementBytes;
}

ParameterReader::ParameterReader(const StoredModel& model, const paddle::ParameterConfig& parameter,
                                 const LoadOptions& options)
    : parameter_(parameter),
      acceptsEdits_(options.acceptEdits),
      wanted_(fmt::format("the config needs {} ({} values)", shapeText(shapeOf(parameter)),
                          parameter.size())),
      in_(model.openParameter(parameter.name())) {
  if (model.manifest() && model.manifest()->parameters.contains(parameter.name())) {
    saved_ = &model.manifest()->parameters.at(parameter.name());
    wanted_ = fmt::format("it was saved as {} and {}", shapeText(saved_->shape), wanted_);
  }
  readHeader();
}

Shape ParameterReader::shape() const {
  return parameter_.dims().empty() && saved_ != nullptr ? saved_->shape : shapeOf(parameter_);
}

void ParameterReader::readHeader() {
  if (!in_.read(header_)) {
    throw math::Error("{} is cut short within its header; {}", path(), wanted_);
  }
  if (header_.layout == 1 && header_.valueBytes == sizeof(float)) {
    throw math::Error("{} has MKL-DNN's transposed layout, which is not supported", path());
  }
  if (header_.layout == 0 && header_.valueBytes == sizeof(double)) {
    throw math::Error("{} holds float64 values; convert it to float32", path());
  }
  if (header_.layout != 0 || header_.valueBytes != sizeof(float)) {
    throw math::Error("{} is damaged, or is not a parameter file: its header is wrong; {}", path(),
                      wanted_);
  }
}

void ParameterReader::readInto(const ParameterArrays& arrays) {
  if (arrays.pattern != nullptr) {
    readSparse(arrays);
  } else {
    readDense(arrays.values.size(),
              [&](int64_t first, std::span<float> piece) { arrays.values.write(first, piece); });
  }
  compareWithManifest(shape());
}

void ParameterReader::readIntoCorner(const gserver::StoredArray& values) {
  const int64_t oldWidth = saved_->shape[1];
  const int64_t width = shapeOf(parameter_)[1];
  readDense(saved_->shape[0] * oldWidth, [&](int64_t first, std::span<float> piece) {
    if (width == oldWidth) return values.write(first, piece);
    while (!piece.empty()) {
      const int64_t count = std::min(std::ssize(piece), oldWidth - first % oldWidth);
      values.write(first / oldWidth * width + first % oldWidth, piece.first(count));
      piece = piece.subspan(count);
      first += count;
    }
  });
  compareWithManifest(saved_->shape);
}

void ParameterReader::copyTo(ArrayFile& out) {
  if (!parameter_.is_sparse()) {
    out.write(header_);
    readDense(static_cast<int64_t>(parameter_.size()),
              [&](int64_t, std::span<float> piece) { out.write(piece); });
    return compareWithManifest(shape());
  }
  // Its pattern is checked, or made from a dense file, just as for a machine.
  lineCount(parameter_);
  math::ThreadPool pool(1);
  const auto device = math::openCpuDevice(pool);
  paddle::ParameterConfig completed = parameter_;
  gserver::SparsePattern pattern(completed, shapeOf(completed)[0], shapeOf(completed)[1]);
  pattern.allocate(*device);
  const auto values = math::Matrix::create(*device, pattern.capacity(), 1);
  const ParameterArrays arrays{{*device, values->view()}, &pattern};
  readInto(arrays);
  writeParameter(out, arrays);
}

void ParameterReader::readDense(int64_t count, const gserver::PieceVisitor& sink) {
  if (std::cmp_not_equal(header_.values, count)) {
    throw math::Error("{} holds {} values; {}", path(), header_.values, wanted_);
  }
  const int64_t present = in_.file().bytesLeft() / math::kElementBytes;
  if (!in_.read(count, sink)) {
    throw math::Error("{} is cut short after {} values; {}", path(), present, wanted_);
  }
}

// With need_compact the file may also be dense, and is then too short to be sparse.
void ParameterReader::readSparse(const ParameterArrays& arrays) {
  gserver::SparsePattern& pattern = *arrays.pattern;
  std::vector<float> values;
  const auto append = [&](int64_t, std::span<float> piece) {
    values.insert(values.end(), piece.begin(), piece.end());
  };
  if (bytesAfter(header_, parameter_) <= in_.file().bytesLeft()) {
    std::vector<int32_t> offsets(pattern.lineCount() + 1);
    std::vector<int32_t> indices(header_.values);
    readDense(std::ssize(indices), append);
    in_.read(pattern.isByRows() ? offsets : indices);
    in_.read(pattern.isByRows() ? indices : offsets);
    gserver::within(path(), [&] { pattern.set(std::move(offsets), std::move(indices)); });
    values.resize(pattern.capacity());
  } else if (parameter_.need_compact()) {
    readDense(pattern.rows() * pattern.columns(), append);
    values = pattern.compact(values);
  } else {
    throw math::Error("{} is too short for a sparse matrix of {} entries; {}", path(),
                      header_.values, wanted_);
  }
  arrays.values.write(0, values);
}

void ParameterReader::compareWithManifest(const Shape& shape) {
  if (!in_.allFinite()) throw math::Error("{} holds a value that is not finite", path());
  if (saved_ == nullptr) return;
  std::string finding;
  if (saved_->shape != shape) {
    finding = fmt::format("{} has another shape: {}", path(), wanted_);
  } else if (saved_->checksum != in_.checksum()) {
    finding = fmt::format("{} ({}) was damaged or edited: its checksum is not the one in {}",
                          path(), shapeText(shape), kManifestFile);
  } else {
    return;
  }
  if (!acceptsEdits_) {
    throw math::Error("{}; if the change is intended, pass --accept_edited_model", finding);
  }
  LOG(WARNING) << finding;
  isEdited_ = true;
}

}  // namespace trainer
