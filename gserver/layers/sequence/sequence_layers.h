#pragma once

#include "gserver/layer.h"

namespace gserver {

using SequenceLayerMaker = std::unique_ptr<Layer>(LayerSetup& setup);

// stepwise.cpp
SequenceLayerMaker makeExpansion, makeRowConvolution, makeBestSteps, makeEndMarks;
std::unique_ptr<Layer> makeSequenceSoftmax(LayerSetup& setup, const Signal& y);
// regrouping.cpp
SequenceLayerMaker makeSequenceJoin, makeSequenceReshape;
// selection.cpp
SequenceLayerMaker makeStretch, makeSequenceSlices, makeSubSequenceChoice;
// crf.cpp
SequenceLayerMaker makeCrfCost, makeCrfDecoding;
// ctc.cpp
SequenceLayerMaker makeCtcOfProbabilities, makeCtcOfScores;

}  // namespace gserver
