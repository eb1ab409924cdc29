// The LSTM and the GRU. Each kernel is launched over the n columns of the state. Wider operands
// are blocks of n columns. Activations are numbered: 0 linear, 1 sigmoid, 2 tanh and 3 relu.

// No logarithm is taken of a gate, so its sigmoid may come from tanh, which is much quicker.
FORMULA Real activated(int activation, Real z) {
  if (activation == 1) return 0.5f + 0.5f * tanhOf(0.5f * atMost(z, 13.0f));
  if (activation == 2) return tanhOf(z);
  if (activation == 3) return atLeast(z, 0.0f);
  return z;
}

// The gradient before an activation, from the gradient g and the value u after it.
FORMULA Real unactivated(int activation, Real g, Real u) {
  if (activation == 1) return sigmoidGradient(g, u, u);
  if (activation == 2) return tanhGradient(g, u, u);
  if (activation == 3) return reluGradient(g, u, u);
  return g;
}

FORMULA Floats blockOf(Work w, Floats m, int block) { return fromColumn(m, block * w.columns); }

FORMULA Real loadBlock(Work w, Floats m, int block, Column c) {
  return load(blockOf(w, m, block), w.row, c);
}

// A block of a bias, which is optional.
FORMULA Real biasBlock(Work w, Floats bias, int block, Column c) {
  if (!present(bias)) return 0.0f;
  return load(blockOf(w, bias, block), 0, c);
}

FORMULA Real biased(Work w, Floats z, Floats bias, int block, Column c) {
  return loadBlock(w, z, block, c) + biasBlock(w, bias, block, c);
}

// z, gates, bias: [candidate, input, forget, output]. peepholes: the last three of these.
// `gates` may be z itself.
FORMULA void putLstmStep(Work w, Floats h, Floats cell, Floats gates, Floats z, Floats cellBefore,
                         Floats bias, Floats peepholes, int activation, int gateActivation,
                         int stateActivation) {
  EACH_COLUMN(c) {
    const Real before = load(cellBefore, w.row, c);
    const Real a = activated(activation, biased(w, z, bias, 0, c));
    const Real i = activated(gateActivation,
                             biased(w, z, bias, 1, c) + biasBlock(w, peepholes, 0, c) * before);
    const Real f = activated(gateActivation,
                             biased(w, z, bias, 2, c) + biasBlock(w, peepholes, 1, c) * before);
    store(blockOf(w, gates, 0), w.row, c, a);
    store(blockOf(w, gates, 1), w.row, c, i);
    store(blockOf(w, gates, 2), w.row, c, f);
    store(cell, w.row, c, a * i + before * f);
  }
  // In a loop of its own, the long wait for each column's cell overlaps with other columns' work.
  EACH_COLUMN(c) {
    const Real now = load(cell, w.row, c);
    const Real o =
        activated(gateActivation, biased(w, z, bias, 3, c) + biasBlock(w, peepholes, 2, c) * now);
    store(blockOf(w, gates, 3), w.row, c, o);
    store(h, w.row, c, o * activated(stateActivation, now));
  }
}

KERNEL lstmForward(Work w, Out h, Out cell, Out gates, In z, In cellBefore, InAny bias,
                   InAny peepholes, int activation, int gateActivation, int stateActivation) {
  if (activation == 2 && gateActivation == 1 && stateActivation == 2) {  // as in nearly every LSTM
    putLstmStep(w, h, cell, gates, z, cellBefore, bias, peepholes, 2, 1, 2);
  } else {
    putLstmStep(w, h, cell, gates, z, cellBefore, bias, peepholes, activation, gateActivation,
                stateActivation);
  }
}

// dCellBefore and dPeepholes, each row's share of their gradient, are optional.
KERNEL lstmBackward(Work w, Out dz, Out dCellBefore, Out dPeepholes, In gates, In cellBefore, In dh,
                    In dCell, InAny peepholes, int activation, int gateActivation,
                    int stateActivation) {
  EACH_COLUMN(c) {
    const Real a = loadBlock(w, gates, 0, c);
    const Real i = loadBlock(w, gates, 1, c);
    const Real f = loadBlock(w, gates, 2, c);
    const Real o = loadBlock(w, gates, 3, c);
    const Real before = load(cellBefore, w.row, c);
    const Real now = a * i + before * f;
    const Real shown = activated(stateActivation, now);
    const Real g = load(dh, w.row, c);
    const Real dOutput = unactivated(gateActivation, g * shown, o);
    const Real dNow = load(dCell, w.row, c) + unactivated(stateActivation, g * o, shown) +
                      dOutput * biasBlock(w, peepholes, 2, c);
    const Real dInput = unactivated(gateActivation, dNow * a, i);
    const Real dForget = unactivated(gateActivation, dNow * before, f);
    put(blockOf(w, dz, 0), w.row, c, unactivated(activation, dNow * i, a));
    put(blockOf(w, dz, 1), w.row, c, dInput);
    put(blockOf(w, dz, 2), w.row, c, dForget);
    put(blockOf(w, dz, 3), w.row, c, dOutput);
    if (present(dCellBefore)) {
      put(dCellBefore, w.row, c,
          dNow * f + dInput * biasBlock(w, peepholes, 0, c) +
              dForget * biasBlock(w, peepholes, 1, c));
    }
    if (present(dPeepholes)) {
      put(blockOf(w, dPeepholes, 0), w.row, c, dInput * before);
      put(blockOf(w, dPeepholes, 1), w.row, c, dForget * before);
      put(blockOf(w, dPeepholes, 2), w.row, c, dOutput * now);
    }
  }
}

// gates, bias: [update, reset, candidate]. This activates the first two in place, and
// reset = the reset gate * hBefore.
KERNEL gruGatesForward(Work w, Out reset, Out gates, In hBefore, InAny bias, int activation) {
  EACH_COLUMN(c) {
    const Real r = activated(activation, biased(w, gates, bias, 1, c));
    store(gates, w.row, c, activated(activation, biased(w, gates, bias, 0, c)));
    store(blockOf(w, gates, 1), w.row, c, r);
    store(reset, w.row, c, r * load(hBefore, w.row, c));
  }
}

// Activates the candidate in place, and blends it with hBefore.
KERNEL gruBlendForward(Work w, Out h, Out gates, In hBefore, InAny bias, int activation) {
  EACH_COLUMN(c) {
    const Real u = load(gates, w.row, c);
    const Real candidate = activated(activation, biased(w, gates, bias, 2, c));
    store(blockOf(w, gates, 2), w.row, c, candidate);
    store(h, w.row, c, (1.0f - u) * load(hBefore, w.row, c) + u * candidate);
  }
}

// The update and candidate blocks of dz.
KERNEL gruBlendBackward(Work w, Out dz, In gates, In hBefore, In dh, int activation,
                        int gateActivation) {
  EACH_COLUMN(c) {
    const Real g = load(dh, w.row, c);
    const Real u = load(gates, w.row, c);
    const Real candidate = loadBlock(w, gates, 2, c);
    store(dz, w.row, c, unactivated(gateActivation, g * (candidate - load(hBefore, w.row, c)), u));
    store(blockOf(w, dz, 2), w.row, c, unactivated(activation, g * u, candidate));
  }
}

// The reset block of dz, and what reaches hBefore other than through the gates' weight.
KERNEL gruGatesBackward(Work w, Out dhBefore, Out dz, In gates, In hBefore, In dh, In dReset,
                        int activation) {
  EACH_COLUMN(c) {
    const Real g = load(dReset, w.row, c);
    const Real r = loadBlock(w, gates, 1, c);
    store(blockOf(w, dz, 1), w.row, c, unactivated(activation, g * load(hBefore, w.row, c), r));
    put(dhBefore, w.row, c, load(dh, w.row, c) * (1.0f - load(gates, w.row, c)) + g * r);
  }
}
