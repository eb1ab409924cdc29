#include "binding/module.h"

#include "binding/forks.h"
#include "binding/runtime.h"
#include "math/error.h"

namespace py = pybind11;

PYBIND11_MODULE(_engine, module) {
  // The later registration is tried first.
  py::register_local_exception<math::Error>(module, "Error", PyExc_ValueError);
  py::register_local_exception<math::MachineError>(module, "MachineError", PyExc_RuntimeError);
  binding::startLogging();
  binding::watchForks();
  binding::addModelDescription(module);
  binding::addModel(module);
  binding::addTraining(module);
}
