#pragma once

#include <pybind11/pybind11.h>

#include <vector>

// Arrays cross the binding through the buffer protocol. pybind11/numpy.h is avoided: before 2.12 it
// misreads the arrays of NumPy 2.
namespace binding {

template <class Number>
pybind11::bytearray bytesOf(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

// Each adds its classes to `paddle._engine`. python/paddle/_engine.pyi describes them.
void addModelDescription(pybind11::module_& module);
void addModel(pybind11::module_& module);
void addTraining(pybind11::module_& module);

}  // namespace binding
