#pragma once

#include "gserver/layer.h"

// One time step of each recurrent layer.
namespace gserver {

// Numbered as in math/kernels/recurrent/cells.inc.
struct CellActivations {
  int candidate;
  int gates;
  int state;
};

// z = x + hBefore * weight, which overwrites x; without a weight, z = x.
struct LstmOperands {
  const Signal &x, &cellBefore, &h, &cell;
  const Signal* hBefore;
  const Parameter* weight;
  const Parameter* bias;  // the gates' if there is a weight, and then the peepholes
  CellActivations activations;
};

struct GruOperands {
  const Signal &x, &hBefore, &h;
  const Parameter& weight;
  const Parameter* bias;
  CellActivations activations;
};

// z = x + hBefore * weight, which overwrites x.
struct LinearCellOperands {
  const Signal &x, &hBefore;
  const Parameter& weight;
  const Signal* learns;  // if set, hBefore is a constant in the rows where this is 0
};

std::unique_ptr<Layer> makeCell(const LstmOperands& operands);
std::unique_ptr<Layer> makeCell(const GruOperands& operands);
std::unique_ptr<Layer> makeCell(const LinearCellOperands& operands);

}  // namespace gserver
