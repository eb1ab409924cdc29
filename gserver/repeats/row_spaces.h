#pragma once

#include <map>
#include <memory>
#include <utility>

#include "gserver/engine/layer_stack.h"
#include "gserver/layers/projections.h"
#include "gserver/repeats/row_key.h"

namespace gserver {

// The rows that signals have under each key, and the ways from one key's rows to another's. Each
// is declared when first asked for, with a stage that plans it.
class RowSpaces {
 public:
  RowSpaces(NetworkParts& network, LayerStack& layers) : network_(network), layers_(layers) {}

  // A sequence slot's data layer must have been added.
  const Rows& rows(const RowKey& key, Grain grain) { return space(key, grain).rows; }

  // For each row of the batch, its row under a key that is in use. Absent if that merges nothing.
  Table places(const RowKey& key, Grain grain) const {
    return key.merges() ? spaces_.at({key, grain}).places : Table::kNone;
  }

  // A copy of a data layer's output, with the rows of `key`.
  Signal& select(const Signal& data, const RowKey& key, Grain grain);

  // The term that repeats x's rows, which are those of key `from`, to give those of key `to`.
  // Rows that `from` tells apart must differ under `to` as well.
  std::unique_ptr<Projection> spread(const Signal& x, const RowKey& from, const RowKey& to,
                                     Grain grain);

  // Both tables are absent for the rows of the batch.
  struct Space {
    Rows rows;
    Table sources = Table::kNone;  // for each row, one of the batch that it stands for
    Table places = Table::kNone;   // for each row of the batch, the one that stands for it
  };
  class Route;

 private:
  const Space& space(const RowKey& key, Grain grain);
  Space declare(const RowKey& key, Grain grain);
  void addStage(std::unique_ptr<Layer> stage);

  NetworkParts& network_;
  LayerStack& layers_;
  std::map<std::pair<RowKey, Grain>, Space> spaces_;
  std::map<std::pair<const Space*, const Space*>, Route*> routes_;
};

}  // namespace gserver
