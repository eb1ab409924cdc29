#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "gserver/data/data_provider.h"
#include "gserver/layer_signal.h"
#include "gserver/parameters/parameter_set.h"
#include "gserver/parameters/row_gradient.h"

namespace gserver {

// What the layers and evaluators of one network declare into.
struct NetworkParts {
  NetworkParts(ParameterSet& allParameters, int64_t samplesInBatch)
      : parameters(allParameters), batchSize(samplesInBatch), schema(samplesInBatch) {}

  // The output of an earlier layer.
  Signal& find(const std::string& layerName);
  RowUse& useRows(const Parameter& table, const HostEntries& entries);
  // Checks that a signal holds ids, and that no id from `end` on can reach its reader.
  void requireIds(const Signal& signal, int64_t end, bool allowsNone);
  void requireSameRows(const Signal& a, const Signal& b, const std::string& reader);

  ParameterSet& parameters;
  int64_t batchSize;
  Schema schema;
  bool isTraining = false;
  bool isOnGpu = false;        // for RowGradient; a layer never asks
  bool carriesStates = false;  // --prev_batch_state
  std::vector<std::string> slotNames;
  std::vector<SlotType> slotTypes;
  std::map<int, IdLimit> idLimits;  // by slot
  std::deque<Signal> signals;
  std::map<std::string, Signal*> outputs;  // null for a data layer that is not fed
  std::map<std::pair<std::string, std::string>, Signal*> extraOutputs;  // by layer and argument
  RowGradients rowGradients;
};

// Throws unless the signal has values, which may be sparse, of the given width (0 for any).
void requireValues(const Signal& signal, int64_t width = 0);

}  // namespace gserver
