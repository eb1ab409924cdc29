#pragma once

#include <functional>
#include <optional>
#include <string>

#include "trainer/serving/trained_model.h"

namespace trainer {

struct EmbeddingChoice {
  std::string feature;             // by default, the item
  std::string parameter;           // by default, its vector or else its widest table
  std::optional<Names> keys = {};  // by default, all
};

struct Embeddings {
  std::string column;  // of the keys
  Names keys;
  Output vectors;
};

// The vectors of users or items, or the rows of a table.
struct EmbeddingSource {
  size_t count;
  size_t width;  // at least 1
  std::function<Embeddings(TrainedModel& lane, RowRange rows)> read;
};

// `features` may be null. The arguments must outlive the result.
EmbeddingSource chooseEmbeddings(const paddle::ModelConfig& model,
                                 const gserver::FeatureSet* features,
                                 const paddle::ServingConfig& serving,
                                 const EmbeddingChoice& choice);

}  // namespace trainer
