#pragma once

// SIGTERM, SIGINT and SIGUSR1, by which schedulers and users ask a training job to stop.
namespace trainer {

// From now on they end the process at once with kPreempted, as there is nothing to lose yet.
void exitOnStopSignals();

// From now on they are only noted, so that the job can save first; a second Ctrl-C still ends it.
// With `interrupts`, they also make tests and waits for a provider throw gserver::Interrupted.
void deferStopSignals(bool interrupts);

bool stopWasAskedFor();

}  // namespace trainer
