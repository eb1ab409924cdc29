#pragma once

#include <Python.h>

namespace binding {

// Lets other Python threads run while it lives.
class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ~ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

 private:
  PyThreadState* thread_;
};

template <class Work>
auto withoutGil(const Work& work) {
  const ReleasedGil released;
  return work();
}

}  // namespace binding
