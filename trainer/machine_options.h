#pragma once

#include "gserver/gradient_machine.h"
#include "trainer/options.h"

// What the flags mean for a machine, on the command line and in a script alike.
namespace trainer {

inline gserver::MachineOptions machineOptionsFor(const Options& flags) {
  gserver::MachineOptions options;
  options.seed = flags.seed;
  options.prefersSparseLibrary = flags.useCusparse;
  options.carriesStates = flags.prevBatchState;
  options.rowMerging = flags.rowMerging;
  if (flags.ranks->size() > 1) options.ranks = flags.ranks;
  return options;
}

// A maxid layer that has no beam_size of its own takes the flag's.
inline void applyBeamSize(paddle::ModelConfig& model, int beamSize) {
  for (paddle::LayerConfig& layer : *model.mutable_layers()) {
    if (beamSize > 1 && layer.type() == "maxid" && !layer.has_beam_size()) {
      layer.set_beam_size(beamSize);
    }
  }
}

}  // namespace trainer
