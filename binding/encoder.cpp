// `paddle._encoder`: the loop over samples of python/paddle/provider/columns.py. It links no
// library, so that a provider's process starts no later for it.
#include <algorithm>
#include <new>
#include <utility>

#include "binding/slot_words.h"

namespace binding {
namespace {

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

// All members but the last are those of `Recipe` in columns.py, and are borrowed from it.
struct Slot {
  gserver::SlotType type;
  int number = 0;
  int part = 0;
  int hasSizes = 0;  // in the part before
  PyObject* name = nullptr;
  Py_ssize_t position = 0;
  PyObject* encode = nullptr;
  size_t idsFromHere = 0;  // how many slots in a row, from this on, hold one id each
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
    const bool isParsed = forEachItem(slots, [&](PyObject* given) {
      Slot& slot = slots_.emplace_back();
      order_.push_back(&slot);
      return PyArg_ParseTuple(given, "iliiipOnO", &slot.type.kind, &slot.type.dim, &slot.type.level,
                              &slot.number, &slot.part, &slot.hasSizes, &slot.name, &slot.position,
                              &slot.encode) != 0;
    });
    size_t ids = 0;
    for (auto slot = slots_.rbegin(); slot != slots_.rend(); ++slot) {
      const bool isId =
          slot->type.kind == SlotKind::kIndex && slot->type.level == SequenceLevel::kPlain;
      slot->idsFromHere = ids = isId ? ids + 1 : 0;
    }
    return isParsed;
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

  // Puts the run of ids that begins at that slot, as far as they are plain. Returns how many.
  size_t putRunOfIds(size_t first) {
    Words& words = parts_[0];
    const size_t before = words.size(), most = slots_[first].idsFromHere;
    words.resize(before + most);
    int32_t* to = words.data() + before;
    size_t done = 0;
    while (done < most && readSmallId(values_[slots_[first + done].number].get(), to[done])) ++done;
    words.resize(before + done);
    return done;
  }

  bool putValues() {
    for (size_t next = 0; next < slots_.size(); ++next) {
      if (slots_[next].idsFromHere > 0 && (next += putRunOfIds(next)) == slots_.size()) break;
      const Slot& slot = slots_[next];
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
