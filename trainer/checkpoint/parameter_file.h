#pragma once

#include <string>

#include "trainer/checkpoint/array_file.h"
#include "trainer/checkpoint/stored_model.h"

namespace trainer {

// A parameter in a machine.
struct ParameterArrays {
  gserver::StoredArray values;
  gserver::SparsePattern* pattern;  // null if it is dense
};

void writeParameter(ArrayFile& out, const ParameterArrays& arrays);

// How much follows this header in a whole file; the greatest int64_t if that is absurd.
int64_t bytesAfter(const ParameterHeader& header, const paddle::ParameterConfig& parameter);

// Reads one of a model's parameters, once, and checks it against the config and the manifest.
class ParameterReader {
 public:
  ParameterReader(const StoredModel& model, const paddle::ParameterConfig& parameter,
                  const LoadOptions& options);

  // Null unless the manifest gives it.
  const Shape* savedShape() const { return saved_ ? &saved_->shape : nullptr; }
  // The config's. If that gives only a size, the manifest's.
  Shape shape() const;

  void readInto(const ParameterArrays& arrays);
  // Fills the first rows and columns of a matrix that has grown since it was saved.
  void readIntoCorner(const gserver::StoredArray& values);
  void copyTo(ArrayFile& out);

  // After reading: whether the manifest vouches for the values.
  bool isAsSaved() const { return saved_ != nullptr && !isEdited_; }

 private:
  void readHeader();
  void readDense(int64_t count, const gserver::PieceVisitor& sink);
  void readSparse(const ParameterArrays& arrays);
  void compareWithManifest(const Shape& shape);
  std::string path() { return in_.file().path().string(); }

  const paddle::ParameterConfig& parameter_;
  bool acceptsEdits_;
  const Manifest::Parameter* saved_ = nullptr;
  std::string wanted_;  // describes the parameter, and the file's shape too if that is known
  ArrayFile in_;
  ParameterHeader header_;
  bool isEdited_ = false;
};

}  // namespace trainer
