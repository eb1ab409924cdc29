// Turns plain lists, numbers and arrays into a slot's words. python/paddle/provider/slot.py takes
// all other forms, and names mistakes. It is all inline, for the sake of encoder.cpp's loop.
#pragma once

#include <Python.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "gserver/data/batch.h"

namespace binding {

using gserver::SequenceLevel;
using gserver::SlotKind;

// A std::vector would fill what it grows by, out of line.
class Words {
 public:
  size_t size() const { return size_; }
  int32_t* data() { return room_.data(); }
  const int32_t* data() const { return room_.data(); }
  int32_t& operator[](size_t i) { return room_[i]; }
  void resize(size_t size) {
    if (size > room_.size()) room_.resize(2 * size + 256);
    size_ = size;
  }
  void clear() {
    constexpr size_t kMostKept = 4 << 20;
    if (room_.size() > kMostKept) room_ = std::vector<int32_t>();
    size_ = 0;
  }
  void push(int32_t word) {
    resize(size_ + 1);
    room_[size_ - 1] = word;
  }

 private:
  std::vector<int32_t> room_;
  size_t size_ = 0;
};

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Owned = std::unique_ptr<PyObject, Release>;

// Converting a value may run Python code, which may drop it from its container.
inline Owned held(PyObject* borrowed) {
  Py_XINCREF(borrowed);
  return Owned(borrowed);
}

inline bool isList(PyObject* value) {
  return PyList_CheckExact(value) || PyTuple_CheckExact(value);
}

template <class Visit>
bool forEachItem(PyObject* list, const Visit& visit) {
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(list); ++i) {
    if (!visit(held(PySequence_Fast_GET_ITEM(list, i)).get())) return false;
  }
  return true;
}

// Each `put` appends words as gserver/data/sample_layout.h describes them. One that returns false
// may have appended some, and set an exception.

// For a plain int below 2^30, it spares a call that would cost more than all else.
inline bool readSmallId(PyObject* value, int32_t& id) {
  if (!PyLong_CheckExact(value)) return false;
  const auto* number = reinterpret_cast<PyLongObject*>(value);
#if PY_VERSION_HEX >= 0x030C0000
  if (PyUnstable_Long_IsCompact(number) == 0) return false;
  id = static_cast<int32_t>(PyUnstable_Long_CompactValue(number));
#else
  const Py_ssize_t digits = Py_SIZE(value);
  if (digits != 0 && digits != 1) return false;
  id = digits == 0 ? 0 : static_cast<int32_t>(number->ob_digit[0]);
#endif
  return true;
}

inline bool readPlainNumber(PyObject* value, int32_t& bits) {
  if (!PyFloat_CheckExact(value)) return false;
  bits = std::bit_cast<int32_t>(static_cast<float>(PyFloat_AS_DOUBLE(value)));
  return true;
}

// `read` runs no Python code. If it refuses an item, `put` takes them all.
template <auto read, auto put>
bool putItems(PyObject* list, Words& words) {
  const size_t before = words.size(), count = PySequence_Fast_GET_SIZE(list);
  PyObject** items = PySequence_Fast_ITEMS(list);
  words.resize(before + count);
  int32_t* to = words.data() + before;
  size_t done = 0;
  while (done < count && read(items[done], to[done])) ++done;
  if (done == count) return true;
  words.resize(before);
  return forEachItem(list, [&](PyObject* item) { return put(item, words); });
}

[[gnu::always_inline]] inline bool putId(PyObject* value, Words& words) {
  if (int32_t id = 0; readSmallId(value, id)) {
    words.push(id);
    return true;
  }
  int overflow = 0;
  if (!PyLong_CheckExact(value) && !PyIndex_Check(value)) return false;
  const long id = PyLong_AsLongAndOverflow(value, &overflow);
  words.push(static_cast<int32_t>(id));
  return id == static_cast<int32_t>(id) &&
         (id != -1 || (overflow == 0 && PyErr_Occurred() == nullptr));
}

inline bool putNumber(PyObject* value, Words& words) {
  const double number = PyFloat_AsDouble(value);
  words.push(std::bit_cast<int32_t>(static_cast<float>(number)));
  return number != -1 || PyErr_Occurred() == nullptr;
}

// A contiguous NumPy array, or the like.
class Array {
 public:
  explicit Array(PyObject* value)
      : isHeld_(!PyBytes_Check(value) && std::strcmp(Py_TYPE(value)->tp_name, "MaskedArray") != 0 &&
                PyObject_CheckBuffer(value) != 0 &&
                PyObject_GetBuffer(value, &view_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) == 0) {}
  ~Array() {
    if (isHeld_) PyBuffer_Release(&view_);
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  int axes() const { return isHeld_ && view_.itemsize > 0 ? view_.ndim : -1; }
  int64_t length() const { return view_.shape[0]; }
  int64_t size() const { return view_.len / view_.itemsize; }

  bool putNumbers(Words& words) const {
    const auto bits = [](auto number) {
      return std::bit_cast<int32_t>(static_cast<float>(number));
    };
    return put<float>("f", words, bits) || put<double>("d", words, bits) ||
           putIntegers(words, bits);
  }

  bool putIds(Words& words) const {
    bool allFit = true;
    const auto narrowed = [&](auto id) {
      allFit &= id == static_cast<int32_t>(id);
      return static_cast<int32_t>(id);
    };
    return putIntegers(words, narrowed) && allFit;
  }

 private:
  template <class Convert>
  bool putIntegers(Words& words, const Convert& convert) const {
    return put<long>("l", words, convert) || put<int>("i", words, convert) ||
           put<uint8_t>("B", words, convert);
  }

  template <class Element, class Convert>
  bool put(const char* format, Words& words, const Convert& convert) const {
    if (std::strcmp(view_.format, format) != 0) return false;
    const size_t count = size();
    words.resize(words.size() + count);
    int32_t* to = words.data() + words.size() - count;
    for (size_t i = 0; i < count; ++i) {
      Element element;
      std::memcpy(&element, static_cast<const char*>(view_.buf) + i * sizeof element,
                  sizeof element);
      to[i] = convert(element);
    }
    return true;
  }

  Py_buffer view_{};
  bool isHeld_;
};

inline bool putIds(PyObject* value, Words& words) {
  if (isList(value)) return putItems<readSmallId, putId>(value, words);
  const Array array(value);
  return array.axes() == 1 && array.putIds(words);
}

inline bool putDense(PyObject* value, int64_t dim, Words& words) {
  const auto before = std::ssize(words);
  if (isList(value)) {
    return putItems<readPlainNumber, putNumber>(value, words) && std::ssize(words) - before == dim;
  }
  const Array array(value);
  return array.axes() >= 0 && array.size() == dim && array.putNumbers(words);
}

inline bool putPair(PyObject* pair, Words& words) {
  if (!isList(pair) || PySequence_Fast_GET_SIZE(pair) != 2) return false;
  const Owned number = held(PySequence_Fast_GET_ITEM(pair, 1));
  return putId(held(PySequence_Fast_GET_ITEM(pair, 0)).get(), words) &&
         putNumber(number.get(), words);
}

[[gnu::always_inline]] inline bool putStep(PyObject* value, const gserver::SlotType& type,
                                           Words& words) {
  if (type.kind == SlotKind::kIndex) return putId(value, words);
  if (type.kind == SlotKind::kDense) return putDense(value, type.dim, words);
  if (type.kind == SlotKind::kSparseBinary) return putIds(value, words);
  return isList(value) && forEachItem(value, [&](PyObject* pair) { return putPair(pair, words); });
}

// Returns the number of steps, or -1.
inline int64_t putSequence(PyObject* value, const gserver::SlotType& type, Words& words) {
  const auto before = std::ssize(words);
  if (type.kind == SlotKind::kIndex) return putIds(value, words) ? std::ssize(words) - before : -1;
  if (!isList(value)) {
    const Array array(value);
    const bool fits = type.kind == SlotKind::kDense && array.axes() >= 2 &&
                      array.size() % type.dim == 0 && array.size() / type.dim == array.length();
    return fits && array.putNumbers(words) ? array.length() : -1;
  }
  int64_t steps = 0;
  const auto putOne = [&](PyObject* step) {
    ++steps;
    if (!type.isSparse()) return putStep(step, type, words);
    const size_t head = words.size();
    words.push(0);
    if (!putStep(step, type, words)) return false;
    const size_t wordsInEntry = type.kind == SlotKind::kSparseFloat ? 2 : 1;
    words[head] = static_cast<int32_t>((words.size() - head - 1) / wordsInEntry);
    return true;
  };
  return forEachItem(value, putOne) ? steps : -1;
}

inline bool putValue(PyObject* value, const gserver::SlotType& type, Words& words) {
  if (type.level == SequenceLevel::kPlain) return putStep(value, type, words);
  if (type.level == SequenceLevel::kSequence) return putSequence(value, type, words) >= 0;
  return isList(value) && forEachItem(value, [&](PyObject* part) {
           const size_t head = words.size();
           words.push(0);
           const int64_t steps = putSequence(part, type, words);
           words[head] = static_cast<int32_t>(steps);
           return steps >= 0;
         });
}

}  // namespace binding
