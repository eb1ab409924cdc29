#pragma once

#include <cstdint>
#include <vector>

#include "gserver/repeats/row_key.h"

namespace paddle {
class LayerConfig;
}

namespace gserver {

class ModelOutline;
struct NetworkParts;

// A layer of the top level, or a term: the product of one input of a layer that adds up such
// products. Where that input is a concat which nothing else reads, the concat is open: each of its
// own inputs has a term, with its rows of the weight, and it shares its reader's key.
struct RowNode {
  paddle::LayerConfig* layer = nullptr;
  bool isTerm = false;
  bool isData = false;
  bool isOpenConcat = false;
  std::vector<int> inputs = {};  // earlier nodes; a layer's are in the order of its config
  int readers = 0;               // among the nodes
  // Something other than a node needs it, with all the rows of the batch.
  bool isNeededOutside = false;

  Grain grain = kOtherGrain;
  // The key that merges the most of its rows, and the one that it is computed under.
  RowKey bestKey = {};
  RowKey key = {};

  // For each row. The values are those that its kernels pass over.
  int64_t width = 0;
  double multiplyAdds = 0;
  double values = 0;
};

// In running order.
using RowGraph = std::vector<RowNode>;

// Sequences and sparse rows are taken to be this long, since a config does not say.
inline constexpr double kUsualLength = 8;

// Finds out what each layer's rows depend on. To learn their shapes it builds the layers once,
// aside from `network`, which completes the config and declares the parameters as a plain build
// would.
RowGraph surveyRows(const NetworkParts& network, const ModelOutline& outline);

}  // namespace gserver
