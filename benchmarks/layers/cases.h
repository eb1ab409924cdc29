#pragma once

#include <string>
#include <vector>

#include "gserver/data/batch.h"

namespace benchmarks {

struct Scale {
  std::string name;
  int rows;     // of a batch: samples, or the steps of all its sequences
  int width;    // of a usual input
  int steps;    // in a sequence
  int classes;  // of a vocabulary
  int images;   // in a batch
  int channels;
  int side;
};

std::vector<Scale> scales();

// One input of the layer that is timed, with the data that feeds it.
struct Input {
  gserver::SlotType type;
  std::string fields = {};      // more of its LayerInputConfig
  bool isTrained = false;       // it is a layer that takes a gradient, not data
  int entries = 0;              // in each sparse row
  std::string shape = {};       // more of the config of the layer that it is
  std::vector<float> row = {};  // what every dense row holds; random if empty
  int steps = 0;                // in each sequence, if not as many as the scale says
};

struct Case {
  std::string type;
  std::vector<Input> inputs;
  std::string fields = {};  // if they list inputs, no others are added
  std::string variant = {};
  int samples = 0;  // by default, as many as make the scale's rows
  // For each row: the multiplications and additions of the forward pass that are in no product.
  double arithmetic = 0;
  bool givesValues = true;  // and not ids, or nothing
  std::string before = {};  // more of the model, before the layer
  std::string after = {};
};

// The layer is called "y", and its inputs "x0", "x1" and so on. The time of any other layer whose
// name starts with "y" counts too, and so does the update of a parameter called "table...".
std::vector<Case> casesAt(const Scale& scale);

}  // namespace benchmarks
