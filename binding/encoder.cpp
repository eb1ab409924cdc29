// `paddle._encoder`: the loop over samples of python/paddle/provider/columns.py. It converts plain
// lists, numbers and arrays itself, and leaves other forms, and all mistakes, to Python. It links
// no library, so that a provider's process starts no later for it.
#include <Python.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "gserver/data/batch.h"

namespace binding {
namespace {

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
Owned held(PyObject* borrowed) {
  Py_XINCREF(borrowed);
  return Owned(borrowed);
}

bool isList(PyObject* value) { return PyList_CheckExact(value) || PyTuple_CheckExact(value); }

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

bool putNumber(PyObject* value, Words& words) {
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

bool putIds(PyObject* value, Words& words) {
  if (isList(value)) return putItems<readSmallId, putId>(value, words);
  const Array array(value);
  return array.axes() == 1 && array.putIds(words);
}

bool putDense(PyObject* value, int64_t dim, Words& words) {
  const auto before = std::ssize(words);
  if (isList(value)) {
    return putItems<readPlainNumber, putNumber>(value, words) && std::ssize(words) - before == dim;
  }
  const Array array(value);
  return array.axes() >= 0 && array.size() == dim && array.putNumbers(words);
}

bool putPair(PyObject* pair, Words& words) {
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
int64_t putSequence(PyObject* value, const gserver::SlotType& type, Words& words) {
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

bool putValue(PyObject* value, const gserver::SlotType& type, Words& words) {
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

// Takes over the result of a call, which is null or bytes.
bool putBytes(PyObject* result, Words& words) {
  const Owned bytes(result);
  const char* data = bytes ? PyBytes_AsString(result) : nullptr;
  if (data == nullptr) return false;
  const size_t count = PyBytes_GET_SIZE(result) / sizeof(int32_t);
  words.resize(words.size() + count);
  if (count > 0) std::memcpy(&words[words.size() - count], data, count * sizeof(int32_t));
  return true;
}

// The members are those of `Recipe` in columns.py, and are borrowed from it.
struct Slot {
  gserver::SlotType type;
  int number = 0;
  int part = 0;
  int hasSizes = 0;  // in the part before
  PyObject* name = nullptr;
  Py_ssize_t position = 0;
  PyObject* encode = nullptr;
};

class Loop {
 public:
  // Fresh memory for each chunk would cost as much as filling it. A generator may itself encode.
  Loop() : parts_(std::exchange(spareParts(), {})) {}
  ~Loop() {
    for (Words& part : parts_) part.clear();
    spareParts() = std::move(parts_);
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  bool parse(PyObject* recipe, Py_ssize_t parts) {
    PyObject* slots = nullptr;
    if (PyArg_ParseTuple(recipe, "O!ppnnOO", &PyTuple_Type, &slots, &byName_, &isBare_, &least_,
                         &most_, &split_, &weigh_) == 0) {
      return false;
    }
    parts_.resize(parts);
    marks_.resize(parts);
    values_.resize(PyTuple_GET_SIZE(slots));
    slots_.reserve(values_.size());
    return forEachItem(slots, [&](PyObject* given) {
      Slot& slot = slots_.emplace_back();
      order_.push_back(&slot);
      return PyArg_ParseTuple(given, "iliiipOnO", &slot.type.kind, &slot.type.dim, &slot.type.level,
                              &slot.number, &slot.part, &slot.hasSizes, &slot.name, &slot.position,
                              &slot.encode) != 0;
    });
  }

  // Adds it whole or not at all.
  bool add(PyObject* sample) {
    for (size_t i = 0; i < parts_.size(); ++i) marks_[i] = parts_[i].size();
    const bool isWhole = (takeApart(sample) || splitInPython(sample)) && putValues() && putWeight();
    // While the sample still holds them, so that dropping them runs no Python code.
    for (Owned& value : values_) value.reset();
    if (isWhole) return true;
    for (size_t i = 0; i < parts_.size(); ++i) parts_[i].resize(marks_[i]);
    return false;
  }

  bool appendTo(PyObject* parts) const {
    for (Py_ssize_t i = 0; i < std::ssize(parts_); ++i) {
      const Owned bytes(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(parts_[i].data()),
                                                  std::ssize(parts_[i]) * 4));
      if (!bytes || PyList_Append(PyTuple_GET_ITEM(parts, i), bytes.get()) != 0) return false;
    }
    return true;
  }

 private:
  static std::vector<Words>& spareParts() {
    thread_local std::vector<Words> spare;
    return spare;
  }

  // Most dicts hold the very strings that name the slots, in one order, and need no look-ups.
  bool takeInOrder(PyObject* dict) {
    if (order_.empty() || PyDict_GET_SIZE(dict) != std::ssize(slots_)) return false;
    Py_ssize_t cursor = 0;
    PyObject *key = nullptr, *value = nullptr;
    for (const Slot*& slot : order_) {
      if (PyDict_Next(dict, &cursor, &key, &value) == 0) return false;
      if (slot->name != key) {
        const auto found = std::ranges::find(slots_, key, &Slot::name);
        if (found == slots_.end()) {
          order_.clear();
          return false;
        }
        slot = &*found;
      }
      values_[slot->number] = held(value);
    }
    return true;
  }

  bool takeApart(PyObject* sample) {
    if (byName_ != 0 && PyDict_CheckExact(sample)) {
      if (takeInOrder(sample)) return true;
      for (const Slot& slot : slots_) {
        if (!(values_[slot.number] = held(PyDict_GetItemWithError(sample, slot.name))))
          return false;
      }
      return true;
    }
    if (isBare_ != 0) {
      values_[0] = held(sample);
      return isList(sample) || PyLong_CheckExact(sample) || PyObject_CheckBuffer(sample) != 0;
    }
    if (!isList(sample) || Py_SIZE(sample) < least_ || Py_SIZE(sample) > most_) return false;
    for (const Slot& slot : slots_) {
      values_[slot.number] = held(PySequence_Fast_GET_ITEM(sample, slot.position));
    }
    return true;
  }

  bool splitInPython(PyObject* sample) {
    const Owned list(PyErr_Occurred() == nullptr ? PyObject_CallOneArg(split_, sample) : nullptr);
    for (Py_ssize_t i = 0; list && i < std::ssize(values_); ++i) {
      if (!(values_[i] = held(PyList_GetItem(list.get(), i)))) return false;
    }
    return list != nullptr;
  }

  bool putValues() {
    for (const Slot& slot : slots_) {
      Words& words = parts_[slot.part];
      const size_t before = words.size();
      PyObject* value = values_[slot.number].get();
      if (!putValue(value, slot.type, words)) {
        if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0)
          return false;
        PyErr_Clear();
        words.resize(before);
        if (!putBytes(PyObject_CallOneArg(slot.encode, value), words)) return false;
      }
      if (slot.hasSizes == 0) continue;
      const size_t bytes = (words.size() - before) * sizeof(int32_t);
      if (bytes > INT32_MAX) {
        PyErr_SetString(PyExc_OverflowError, "a slot of one sample holds over 2 GB");
        return false;
      }
      parts_[slot.part - 1].push(static_cast<int32_t>(bytes));
    }
    return true;
  }

  bool putWeight() {
    if (weigh_ == Py_None) return true;
    const Owned list(PyList_New(0));
    for (const Owned& value : values_) {
      if (!list || PyList_Append(list.get(), value.get()) != 0) return false;
    }
    return putBytes(PyObject_CallOneArg(weigh_, list.get()), parts_.back());
  }

  std::vector<Slot> slots_;
  std::vector<const Slot*> order_;  // of the latest dict; empty once that has proved useless
  int byName_ = 0;
  int isBare_ = 0;
  Py_ssize_t least_ = 0;
  Py_ssize_t most_ = 0;
  PyObject* split_ = nullptr;
  PyObject* weigh_ = nullptr;

  std::vector<Words> parts_;
  std::vector<size_t> marks_;
  std::vector<Owned> values_;
};

// Returns how many were added. It stops at the end, or with an exception set.
long addAll(Loop& loop, PyObject* samples, int64_t& number) {
  constexpr int kSamplesBetweenSignals = 1024;
  long added = 0;
  while (const Owned numbered{PyIter_Next(samples)}) {
    PyObject* pair = numbered.get();
    if (!PyTuple_CheckExact(pair) || PyTuple_GET_SIZE(pair) != 2) {
      PyErr_SetString(PyExc_TypeError, "a sample must come with its number");
      break;
    }
    number = PyLong_AsLong(PyTuple_GET_ITEM(pair, 0));
    if (!loop.add(PyTuple_GET_ITEM(pair, 1))) break;
    if (++added % kSamplesBetweenSignals == 0 && PyErr_CheckSignals() != 0) break;
  }
  return added;
}

PyObject* encode(PyObject* /*module*/, PyObject* arguments) try {
  PyObject *recipe = nullptr, *samples = nullptr, *parts = nullptr;
  Py_buffer place;
  if (PyArg_ParseTuple(arguments, "O!Ow*O!", &PyTuple_Type, &recipe, &samples, &place,
                       &PyTuple_Type, &parts) == 0) {
    return nullptr;
  }
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> release(&place, PyBuffer_Release);
  Loop loop;
  const Owned iterator(PyObject_GetIter(samples));
  if (!iterator || !loop.parse(recipe, PyTuple_GET_SIZE(parts))) return nullptr;
  const long added = addAll(loop, iterator.get(), static_cast<int64_t*>(place.buf)[1]);

  // The samples before a failure count too, so it is returned with them.
  PyObject *type = nullptr, *failure = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &failure, &traceback);
  PyErr_NormalizeException(&type, &failure, &traceback);
  const Owned ownedType(type), ownedFailure(failure), ownedTraceback(traceback);
  if (traceback != nullptr) PyException_SetTraceback(failure, traceback);
  if (!loop.appendTo(parts)) return nullptr;
  return Py_BuildValue("lO", added, failure != nullptr ? failure : Py_None);
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

}  // namespace
}  // namespace binding

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): Python's name
PyMODINIT_FUNC PyInit__encoder() {
  static std::vector<PyMethodDef> functions = {{"encode", binding::encode, METH_VARARGS, nullptr},
                                               {}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT,
                               "_encoder",
                               nullptr,
                               0,
                               functions.data(),
                               nullptr,
                               nullptr,
                               nullptr,
                               nullptr};
  return PyModuleDef_Init(&module);
}
