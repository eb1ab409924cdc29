#pragma once

#include "trainer/serving/csv_writer.h"
#include "trainer/serving/serving_flags.h"
#include "trainer/serving/trained_model.h"

// Each writes a header and then its rows.
namespace trainer {

void writePredictions(const TrainedModel& model, const ServingFlags& flags, CsvWriter& csv);
void writeRecommendations(const TrainedModel& model, const ServingFlags& flags, CsvWriter& csv);
void writeEmbeddings(const TrainedModel& model, const ServingFlags& flags, CsvWriter& csv);

}  // namespace trainer
