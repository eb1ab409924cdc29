#include "binding/columns.h"

#include <cmath>
#include <cstring>

#include "math/error.h"

namespace py = pybind11;

namespace binding {
namespace {

using gserver::GivenColumn;

constexpr const char* kOtherBytes = "surrogateescape";

bool hasType(py::handle object, std::string_view name) {
  return Py_TYPE(object.ptr())->tp_name == name;
}

bool isText(py::handle object) {
  return PyUnicode_Check(object.ptr()) || PyBytes_Check(object.ptr());
}

bool hasMembers(py::handle object) {
  const PyTypeObject* type = Py_TYPE(object.ptr());
  const bool hasLength = (type->tp_as_sequence && type->tp_as_sequence->sq_length) ||
                         (type->tp_as_mapping && type->tp_as_mapping->mp_length);
  return hasLength && !isText(object);
}

bool isScalar(py::handle object) {
  return isText(object) || (!hasMembers(object) && Py_TYPE(object.ptr())->tp_iter == nullptr);
}

// pandas's NA cannot be compared. All kinds of NaN and NaT differ from themselves.
bool isMissing(py::handle object) {
  if (object.is_none() || std::string_view(Py_TYPE(object.ptr())->tp_name).ends_with("NAType"))
    return true;
  const auto differs =
      py::reinterpret_steal<py::object>(PyObject_RichCompare(object.ptr(), object.ptr(), Py_NE));
  if (!differs) throw py::error_already_set();
  return py::bool_(differs);
}

// Calls `use` with the bytes of a str or bytes.
template <class Use>
void withBytes(py::handle text, const Use& use) {
  Py_ssize_t size = 0;
  if (PyBytes_Check(text.ptr())) {
    use(std::string_view(PyBytes_AS_STRING(text.ptr()), PyBytes_GET_SIZE(text.ptr())));
  } else if (const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) {
    use(std::string_view(bytes, size));
  } else {
    PyErr_Clear();
    use(std::string(py::bytes(text.attr("encode")("utf-8", kOtherBytes))));
  }
}

template <class Number>
Number numberAt(const Py_buffer& buffer, Py_ssize_t i) {
  Number number;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of objects holds pointers
  std::memcpy(&number, static_cast<const char*>(buffer.buf) + i * buffer.strides[0], sizeof number);
  return number;
}

template <class Number>
bool isPlainRunOf(const Py_buffer& buffer) {
  return buffer.itemsize == sizeof(Number) &&
         (buffer.shape[0] < 2 || buffer.strides[0] == sizeof(Number)) &&
         reinterpret_cast<uintptr_t>(buffer.buf) % alignof(Number) == 0;
}

template <class Number>
std::span<const Number> runOf(const Py_buffer& buffer) {
  return {static_cast<const Number*>(buffer.buf), static_cast<size_t>(buffer.shape[0])};
}

}  // namespace

// The members of a list, a tuple or an array of objects.
class ColumnReader::Objects {
 public:
  explicit Objects(py::handle listOrTuple)
      : sequence_(listOrTuple), size_(PySequence_Fast_GET_SIZE(listOrTuple.ptr())) {}
  explicit Objects(const Py_buffer& array) : array_(&array), size_(array.shape[0]) {}

  Py_ssize_t size() const { return size_; }

  // An object's own methods may have changed the list.
  py::object operator[](Py_ssize_t i) const {
    if (array_ == nullptr && PySequence_Fast_GET_SIZE(sequence_.ptr()) != size_) {
      throw math::Error("a list changed while it was being read");
    }
    PyObject* member = array_ != nullptr ? numberAt<PyObject*>(*array_, i)
                                         : PySequence_Fast_GET_ITEM(sequence_.ptr(), i);
    return py::reinterpret_borrow<py::object>(member != nullptr ? member : Py_None);
  }

 private:
  py::handle sequence_;
  const Py_buffer* array_ = nullptr;
  Py_ssize_t size_;
};

py::str toText(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), kOtherBytes);
  if (text == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(text);
}

std::string bytesOfText(py::handle text) {
  std::string copy;
  withBytes(text, [&](std::string_view bytes) { copy = bytes; });
  return copy;
}

ColumnReader::~ColumnReader() {
  for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
}

// Null for what has no buffer of one dimension, such as an array of dates.
const Py_buffer* ColumnReader::hold(py::handle object) {
  Py_buffer& buffer = buffers_.emplace_back();
  if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_RECORDS_RO) == 0) {
    return buffer.ndim == 1 ? &buffer : nullptr;
  }
  PyErr_Clear();
  buffers_.pop_back();
  return nullptr;
}

GivenColumn ColumnReader::read(std::string name, py::handle object) {
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  GivenColumn column{std::move(name), {}};
  if (readsCells_ && isScalar(object)) {
    column.isRepeated = true;
    readCells(Objects(py::make_tuple(object)), column);
  } else if (!readsCells_ || !readPlain(object, column)) {
    readParts(takeApart_(toText(column.name), object), column);
  }
  return column;
}

bool ColumnReader::readPlain(py::handle object, GivenColumn& column) {
  if (hasType(object, "numpy.ndarray")) return readArray(object, column);
  if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr())) return false;
  readCells(Objects(object), column);
  return true;
}

bool ColumnReader::readArray(py::handle array, GivenColumn& column) {
  const Py_buffer* buffer = hold(array);
  if (buffer == nullptr) return false;
  const std::string_view format = buffer->format;
  const auto view = [&]<class Number>(Number) {
    if (isPlainRunOf<Number>(*buffer)) column.values = runOf<Number>(*buffer);
    return isPlainRunOf<Number>(*buffer);
  };
  if (format == "l" || format == "q") return view(int64_t{});
  if (format == "L" || format == "Q") return view(uint64_t{});
  if (format == "f") return view(float{});
  if (format == "d") return view(double{});
  if (format == "i") {
    std::vector<int64_t>& widened = integers_.emplace_back(buffer->shape[0]);
    for (Py_ssize_t i = 0; i < buffer->shape[0]; ++i) widened[i] = numberAt<int32_t>(*buffer, i);
    column.values = std::span<const int64_t>(widened);
  } else if (format == "O") {
    readCells(Objects(*buffer), column);
  } else if (format.ends_with('w') || format.ends_with('s')) {
    readCells(Objects(array.attr("tolist")()), column);
  } else {
    return false;
  }
  return true;
}

gserver::Offsets ColumnReader::offsetsIn(py::handle array) {
  const Py_buffer* buffer = hold(array);
  if (buffer == nullptr || !isPlainRunOf<int64_t>(*buffer)) throw py::type_error("expected int64");
  return runOf<int64_t>(*buffer);
}

void ColumnReader::readParts(const py::tuple& parts, GivenColumn& column) {
  enum Field { kValues, kTextStarts, kPicks, kStarts, kIndices, kIsRepeated };
  for (const py::handle level : parts[kStarts]) column.starts.push_back(offsetsIn(level));
  if (!parts[kPicks].is_none()) column.picks = offsetsIn(parts[kPicks]);
  if (!parts[kIndices].is_none()) column.indices = offsetsIn(parts[kIndices]);
  column.isRepeated = parts[kIsRepeated].cast<bool>();
  const Py_buffer* bytes = parts[kTextStarts].is_none() ? nullptr : hold(parts[kValues]);
  if (bytes != nullptr) {
    column.values = gserver::PackedTexts{
        offsetsIn(parts[kTextStarts]),
        {static_cast<const char*>(bytes->buf), static_cast<size_t>(bytes->len)}};
  } else if (!readPlain(parts[kValues], column)) {
    throw py::type_error("column " + gserver::shown(column.name) +
                         " has neither numbers nor texts");
  }
}

void ColumnReader::readCells(const Objects& cells, GivenColumn& column) {
  if (readNumbers(cells, column) || readTexts(cells, column)) return;
  if (column.picks || !column.starts.empty()) {
    throw math::Error("column {}: a cell must be one value, or a plain list of them",
                      gserver::shown(column.name));
  }
  std::vector<int64_t>& starts = integers_.emplace_back(1);
  py::list members;
  for (Py_ssize_t i = 0; i < cells.size(); ++i) {
    const py::object cell = cells[i];
    if (hasMembers(cell)) {
      for (const py::handle member :
           hasType(cell, "numpy.ndarray") ? cell.attr("tolist")() : cell) {
        members.append(member);
      }
    } else {
      members.append(cell);
    }
    starts.push_back(static_cast<int64_t>(members.size()));
  }
  column.starts.emplace_back(starts);
  readCells(Objects(members), column);
}

// Integers stay exact: with gaps or fractions among them, large ones are left to `readTexts`.
bool ColumnReader::readNumbers(const Objects& cells, GivenColumn& column) {
  constexpr int64_t kFirstInexact = int64_t{1} << 53;
  std::vector<int64_t> integers;
  std::vector<double> reals;
  bool areExact = true;
  for (Py_ssize_t i = 0; i < cells.size(); ++i) {
    const py::object cell = cells[i];
    if (PyLong_CheckExact(cell.ptr())) {
      int overflow = 0;
      const int64_t number =
          integers.emplace_back(PyLong_AsLongLongAndOverflow(cell.ptr(), &overflow));
      if (overflow != 0) return false;
      areExact &= number > -kFirstInexact && number < kFirstInexact;
      reals.push_back(static_cast<double>(number));
    } else if (cell.is_none() || PyFloat_Check(cell.ptr())) {
      reals.push_back(cell.is_none() ? NAN : PyFloat_AS_DOUBLE(cell.ptr()));
    } else {
      return false;
    }
  }
  if (integers.size() == reals.size()) {
    column.values = std::span<const int64_t>(integers_.emplace_back(std::move(integers)));
  } else if (areExact) {
    column.values = std::span<const double>(reals_.emplace_back(std::move(reals)));
  } else {
    return false;
  }
  return true;
}

// Returns false if a cell is a list.
bool ColumnReader::readTexts(const Objects& cells, GivenColumn& column) {
  gserver::CellList& texts = texts_.emplace_back();
  texts.cells.reserve(cells.size());
  const auto add = [&](std::string_view bytes) { texts.add(bytes); };
  for (Py_ssize_t i = 0; i < cells.size(); ++i) {
    const py::object cell = cells[i];
    if (isText(cell)) {
      withBytes(cell, add);
    } else if (hasMembers(cell)) {
      return false;
    } else {
      isMissing(cell) ? add("") : withBytes(py::str(cell), add);
    }
  }
  column.values = texts.view();
  return true;
}

}  // namespace binding
