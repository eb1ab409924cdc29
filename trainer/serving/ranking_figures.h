#pragma once

#include <string>

#include "gserver/features/table_data.h"
#include "trainer/serving/trained_model.h"

namespace trainer {

// "recall@k=... ndcg@k=... " for each of the model's ranking_depths, or nothing if it has none.
//
// Each is a mean over the known users who have, in this part of the data, an item that they have
// not seen before it. All other items compete. One that the model does not know counts as missed.
std::string rankingFigures(TrainedModel model, const gserver::TableData& data,
                           gserver::DataPart part);

}  // namespace trainer
