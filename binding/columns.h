#pragma once

#include <pybind11/pybind11.h>

#include <deque>
#include <string>
#include <vector>

#include "gserver/features/given_column.h"

namespace binding {

// Views Python objects as columns, which are valid without the GIL for as long as it lives.
class ColumnReader {
 public:
  // `takeApart` gives the `Parts` (see python/paddle/_columns.py) of what is not read here. Scalars
  // and lists are read here only if they are a table's cells.
  ColumnReader(pybind11::handle takeApart, bool readsCells)
      : takeApart_(takeApart), readsCells_(readsCells) {}
  ~ColumnReader();
  ColumnReader(const ColumnReader&) = delete;
  ColumnReader& operator=(const ColumnReader&) = delete;

  gserver::GivenColumn read(std::string name, pybind11::handle object);

 private:
  class Objects;

  bool readPlain(pybind11::handle object, gserver::GivenColumn& column);
  bool readArray(pybind11::handle array, gserver::GivenColumn& column);
  void readParts(const pybind11::tuple& parts, gserver::GivenColumn& column);
  void readCells(const Objects& cells, gserver::GivenColumn& column);
  bool readNumbers(const Objects& cells, gserver::GivenColumn& column);
  bool readTexts(const Objects& cells, gserver::GivenColumn& column);
  gserver::Offsets offsetsIn(pybind11::handle array);
  const Py_buffer* hold(pybind11::handle object);

  pybind11::handle takeApart_;
  bool readsCells_;
  std::deque<Py_buffer> buffers_;
  std::deque<std::vector<int64_t>> integers_;
  std::deque<std::vector<double>> reals_;
  std::deque<gserver::CellList> texts_;
};

// Bytes that are not UTF-8 become lone surrogates, and back again.
pybind11::str toText(std::string_view bytes);
std::string bytesOfText(pybind11::handle text);

}  // namespace binding
