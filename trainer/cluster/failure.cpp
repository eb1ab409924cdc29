#include "trainer/cluster/failure.h"

#include <cstdio>
#include <new>
#include <system_error>

#include "math/error.h"
#include "trainer/exit_status.h"

namespace trainer {

Failure Failure::current() try { throw; } catch (const math::MachineError& error) {
  return {kMachineFault, error.what()};
} catch (const math::Error& error) {
  return {kBadInput, error.what()};
} catch (const std::bad_alloc&) {
  return {kMachineFault, "out of memory; use a smaller model, batch or data pool"};
} catch (const std::system_error& error) {
  return {kMachineFault, error.what()};
} catch (const std::exception& error) {
  return {kInternalError, error.what()};
}

void Failure::show() const {
  std::fprintf(stderr, "paddle_trainer: %s: %s\n",
               status == kInternalError ? "internal error, please report it" : "error",
               message.c_str());
}

}  // namespace trainer
