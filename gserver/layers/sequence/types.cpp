#include "gserver/layers/finishing.h"
#include "gserver/layers/layer_types.h"
#include "gserver/layers/sequence/sequence_layers.h"

namespace gserver {

std::vector<LayerType> sequenceLayerTypes() {
  return {
      {"expand", makeExpansion, LayerType::kTakesBias},
      {"row_conv", makeRowConvolution, LayerType::kPlain},
      {"kmax_seq_score", makeBestSteps, LayerType::kPlain},
      {"eos_id", makeEndMarks, LayerType::kPlain},
      {"seqconcat", makeSequenceJoin, LayerType::kTakesBias},
      {"seqreshape", makeSequenceReshape, LayerType::kTakesBias},
      {"subseq", makeStretch, LayerType::kTakesBias},
      {"seq_slice", makeSequenceSlices, LayerType::kPlain},
      {"sub_nested_seq", makeSubSequenceChoice, LayerType::kPlain},
      {"crf", makeCrfCost, LayerType::kCost},
      {"crf_decoding", makeCrfDecoding, LayerType::kPlain},
      {"ctc", makeCtcOfProbabilities, LayerType::kCost},
      {"warp_ctc", makeCtcOfScores, LayerType::kCost},
  };
}

std::vector<SpanActivation> sequenceActivations() {
  return {{"sequence_softmax", makeSequenceSoftmax}};
}

}  // namespace gserver
