#pragma once

#include <span>

#include "gserver/engine/batch_plan.h"
#include "gserver/layer_signal.h"

// Taking some units of one batch as the samples of another. A unit is a plain row, or else a whole
// sequence, which may be nested.
namespace gserver {

Extent unitsOf(const Rows& rows);
// Declares rows of the given level, with a unit for each of the schema's samples.
Rows declareUnits(Schema& schema, SequenceLevel level);

// Fills in the structure `to`, and lists the rows of `from` that it consists of.
void selectUnits(const BatchPlan& source, const Rows& from, std::span<const int32_t> units,
                 BatchPlan& plan, const Rows& to, std::vector<int32_t>& rowIds);

// Gives `to` tables for whatever data of `from` the host has, and later fills them.
void declareHostData(Schema& schema, const Signal& from, Signal& to);
void selectHostData(const BatchPlan& source, const Signal& from, std::span<const int32_t> rowIds,
                    BatchPlan& plan, const Signal& to);

}  // namespace gserver
