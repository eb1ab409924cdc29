#pragma once

#include "trainer/session.h"

namespace trainer {

// Logs, in a few lines each, the data that a run reads and the network that it trains.
void logOverview(const Session& session, const paddle::ModelConfig& model);

}  // namespace trainer
