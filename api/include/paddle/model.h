#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#define PADDLE_API __attribute__((visibility("default")))

// Uses a model that paddle_trainer has trained. See docs/using-a-model.md.
namespace paddle {

// Bad input, or a file that is no model. The message says what is wrong, and where.
class PADDLE_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A device, a driver, memory or a disk is to blame.
class PADDLE_API MachineError : public Error {
 public:
  using Error::Error;
};

using Integers = std::vector<int64_t>;
using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using Texts = std::vector<std::string>;

// A named column with raw ids or numbers, which mean what they would in a data file. NaN and the
// empty text are missing values. For a model that was trained through a provider, the name is an
// input layer's, integers are its ids, and a list of floating-point numbers is a dense row.
struct Column {
  std::string name;
  std::variant<Integers, Floats, Doubles, Texts> values;
  // Makes each row a list. For each level of lists, outermost first: where each list begins among
  // its members, and then their number.
  std::vector<Integers> starts = {};
  // Makes the innermost lists sparse rows, with an index for each value; or, with no values, ones.
  bool isSparse = false;
  Integers indices = {};
  // Its one row stands for every row.
  bool isRepeated = false;
};

// A layer's rows, one for each row of the input unless they are the steps of sequences.
struct Output {
  int64_t rows = 0;
  int64_t width = 0;
  Floats values;             // rows * width
  std::vector<int32_t> ids;  // in their place, if the layer gives ids
  // Empty unless the rows form such sequences: each one's first row, and then `rows`.
  std::vector<int32_t> sequenceStarts;
  std::vector<int32_t> subSequenceStarts;
};

struct Recommendation {
  std::string item;
  float score = 0;  // what `predict` gives for the user and the item
};

struct Embeddings {
  Texts ids;
  int64_t width = 0;
  Floats values;  // a row for each id
};

struct ModelOptions {
  std::string device = "cpu";  // or "gpu", "cuda", "opencl"
  int gpuId = 0;
  int threads = 0;  // that one large call may use on the CPU; 0 for all allowed cores
};

// Any number of threads may call one model at once. On the CPU their calls run side by side, and a
// model stays usable in the child of a fork; on a GPU they take turns. Copies share the model.
class PADDLE_API Model {
 public:
  // `path` is a model folder, a run's save_dir or a merged model. Nothing in it is executed.
  explicit Model(const std::filesystem::path& path, const ModelOptions& options = {});

  // The columns that a prediction reads. Others are ignored, and letter case does not matter.
  Texts columns() const;

  // The model's prediction, or the first if it has several.
  Output predict(const std::vector<Column>& columns) const;
  // The output of each of these layers.
  std::vector<Output> predict(const std::vector<Column>& columns, const Texts& layers) const;

  // Each user's best items, best first. An unknown user gets a new user's.
  std::vector<std::vector<Recommendation>> recommend(const Texts& users, int topK = 10,
                                                     bool includeSeen = false) const;

  // By default the items' vectors. `feature` may be "user", or any feature that has a table, of
  // which `parameter` names one.
  Embeddings embeddings(const std::string& feature = "", const std::string& parameter = "") const;
  // The same for these ids alone.
  Embeddings embeddingsOf(const Texts& ids, const std::string& feature = "",
                          const std::string& parameter = "") const;

 private:
  struct Loaded;
  std::shared_ptr<Loaded> loaded_;
};

}  // namespace paddle
