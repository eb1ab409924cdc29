#include "binding/gil.h"

#include <cxxabi.h>
#include <unistd.h>

namespace binding {

// An interpreter that is exiting ends a daemon thread here, by unwinding its stack. From a
// destructor that would abort the process, so the thread waits for the end instead.
ReleasedGil::~ReleasedGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

}  // namespace binding
