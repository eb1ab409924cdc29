#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "math/matrix.h"
#include "math/primitive_checks.h"
#include "math/recorder.h"

namespace math::checks {

using Formula = std::function<double(int row, int column)>;

// A view inside a larger matrix, whose other elements guard it against overruns.
struct Array {
  View view;
  int liveRows = 0;
  std::vector<float> contents;  // of the whole matrix, before the program ran
  bool holdsInts = false;
  std::unique_ptr<Matrix> matrix;

  operator const View&() const { return view; }  // NOLINT(google-explicit-constructor)
  // Its first value at a place.
  double operator()(int row, int column = 0) const;
  int id(int row, int column = 0) const { return static_cast<int>((*this)(row, column)); }
};

// One form of one primitive: its operands, its program and the comparison.
class Trial : public Recorder {
 public:
  struct Form {
    int rows;
    int columns;
    bool adds;    // to the output, instead of assigning it
    bool padded;  // the rows of a batch are followed by padding
    bool replayed = false;
  };

  Trial(Device& device, Form form);

  const int rows;
  const int columns;
  const bool adds;

  // Arrays of a fixed size.
  const Array& fixed(int rowCount, int width, const Formula& value);
  const Array& table(int rowCount, int width, double low = -2, double high = 2);
  const Array& ints(const std::vector<int>& values, int width = 1);
  // Arrays with a row for each of the batch. Their padding is zero, unless they are outputs.
  const Array& batch(int width, const Formula& value);
  const Array& input(int width, double low = -2, double high = 2);
  const Array& ids(int low, int end);
  const Array& output(int width);

  Target to(const Array& array) const { return adds ? addTo(array) : assign(array); }
  int draw(int low, int end);
  // The starts of `count` spans, some of them empty and some long.
  std::vector<int> spanStarts(int count);

  // Each runs the program if it has not run. `expectPut` is for an output passed through `to`.
  void expect(const Array& array, const Formula& wanted);
  void expectAssigned(const Array& array, const Formula& wanted) { compare(array, wanted, true); }
  void expectPut(const Array& array, const Formula& wanted);

 private:
  Array& make(int live, int capacity, int width, bool holdsInts, const Formula& value);
  Formula uniform(double low, double high);
  void compare(const Array& array, const Formula& wanted, bool isAssigned);

  Device& device_;
  bool replayed_;
  int capacity_;
  LiveCount live_;
  std::mt19937 random_;
  std::deque<Array> arrays_;
  std::unique_ptr<Program> program_;
};

using Checks = std::vector<PrimitiveCheck>;

// Adds a check that tries `body` at odd and empty sizes, assigning and adding, padded and not.
void addCheck(Checks& checks, const std::string& name, std::function<void(Trial&)> body);

double sumOver(int begin, int end, const std::function<double(int)>& term);

void addMemoryChecks(Checks& checks);
void addProductChecks(Checks& checks);
void addElementChecks(Checks& checks);
void addRowChecks(Checks& checks);
void addIndexingChecks(Checks& checks);
void addOptimizerChecks(Checks& checks);

// One for each further family of kernels.
void addCoreChecks(Checks& checks);
void addEvaluatorsChecks(Checks& checks);
void addImageChecks(Checks& checks);
void addRecommenderChecks(Checks& checks);
void addRecurrentChecks(Checks& checks);
void addRetrievalChecks(Checks& checks);
void addSequenceChecks(Checks& checks);
void addTotalsChecks(Checks& checks);

}  // namespace math::checks
