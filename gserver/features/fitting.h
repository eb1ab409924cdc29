#pragma once

#include <string>
#include <vector>

#include "gserver/features/fitted_features.h"
#include "gserver/features/row_selection.h"

namespace gserver {

// How often each key occurs, by vocabulary and part.
using KeyCounts = std::vector<std::vector<KeyMap>>;

// Gives the new features of one table their columns, buckets and parts, from a sample of `rows`.
void chooseColumns(FittedFeatures& fitted, int32_t table, const RowSelection& rows,
                   math::ThreadPool& pool);

// One pass over the rows, which counts the keys of the table's features, finds the statistics of
// the new ones, and runs `tasks` too.
void countAndMeasure(FittedFeatures& fitted, int32_t table, const RowSelection& rows,
                     KeyCounts& counts, std::vector<BlockTask> tasks, math::ThreadPool& pool);

// Adds the column's texts in the chosen rows to `counts`.
BlockTask countTexts(std::string column, KeyMap& counts);

struct TrainingData {
  RowSelection training;
  RowSelection heldOut;  // with no files if there is none
  std::vector<std::shared_ptr<const ParsedFiles>> sideTables;
};

// Fits and prepares features that are freshly declared. It takes over what `earlier` has of them.
void fit(FittedFeatures& fitted, FittedFeatures* earlier, const TrainingData& data,
         math::ThreadPool& pool);

}  // namespace gserver
