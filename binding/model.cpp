// What python/paddle/model.py is built on.
#include <pybind11/stl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <unordered_set>

#include "binding/columns.h"
#include "binding/forks.h"
#include "binding/module.h"
#include "trainer/serving/served_model.h"

namespace py = pybind11;

namespace binding {
namespace {

using gserver::Entity;
using trainer::Names;
using trainer::ServedModel;

// Lets Python handle its signals now and then, during a job that runs without the GIL.
class SignalCheck {
 public:
  void operator()() {
    if (Clock::now() < due_) return;
    if (syscall(SYS_gettid) == getpid()) {  // only the main thread handles them
      const py::gil_scoped_acquire gil;
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    due_ = Clock::now() + kPeriod;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPeriod{100};
  Clock::time_point due_ = Clock::now() + kPeriod;
};

template <class TextAt>
py::list textsOf(size_t count, const TextAt& textAt) {
  py::list texts(count);
  for (size_t i = 0; i < count; ++i) texts[i] = toText(textAt(i));
  return texts;
}

py::list textsOf(const Names& names) {
  return textsOf(names.size(), [&](size_t i) { return std::string_view(names[i]); });
}

py::tuple partsOf(const trainer::Output& output) {
  const auto unlessEmpty = [](const std::vector<int32_t>& numbers) {
    return numbers.empty() ? py::object(py::none()) : bytesOf(numbers);
  };
  return py::make_tuple(output.rows, output.width, bytesOf(output.values), unlessEmpty(output.ids),
                        unlessEmpty(output.sequenceStarts), unlessEmpty(output.subSequenceStarts));
}

std::optional<Names> keysIn(const char* name, py::handle ids, py::handle takeApart) {
  if (ids.is_none()) return std::nullopt;
  return gserver::keysIn(ColumnReader(takeApart, true).read(name, ids));
}

// Predicts some layers of a model.
class Scorer {
 public:
  Scorer(std::shared_ptr<ServedModel> model, Names layers, py::object takeApart)
      : model_(std::move(model)),
        layers_(std::move(layers)),
        takeApart_(std::move(takeApart)),
        columns_(model_->columnsFor(layers_)) {
    for (const std::string& name : columns_) wanted_.insert(gserver::lowercased(name));
  }

  py::list columns() const { return textsOf(columns_); }

  // Columns that the layers do not read are never touched.
  py::list predict(py::handle table) const {
    ColumnReader reader(takeApart_, model_->features() != nullptr);
    std::vector<gserver::GivenColumn> columns;
    columns.reserve(wanted_.size());
    for (const py::handle key : table) {
      std::string name = bytesOfText(py::str(key));
      if (!wanted_.contains(gserver::lowercased(gserver::trimmed(name)))) continue;
      columns.push_back(reader.read(std::move(name), py::object(table[key])));
    }
    py::list outputs;
    for (const auto& output :
         withoutGil([&] { return model_->predict(layers_, columns, SignalCheck()); })) {
      outputs.append(partsOf(output));
    }
    return outputs;
  }

 private:
  std::shared_ptr<ServedModel> model_;
  Names layers_;
  py::object takeApart_;
  Names columns_;
  std::unordered_set<std::string> wanted_;
};

// Returns the given users' keys, the lengths and items of the lists, and their scores.
py::tuple recommend(ServedModel& model, py::handle users, py::handle takeApart, int k,
                    bool includesSeen) {
  const std::optional<Names> keys = keysIn("users", users, takeApart);
  std::vector<int32_t> lengths, items;
  std::vector<float> scores;
  SignalCheck checkSignals;
  const auto keep = [&](ServedModel::Recommendations some) -> trainer::Delivery {
    return [&, lists = std::move(some.lists)] {
      for (const auto& list : lists) {
        lengths.push_back(static_cast<int32_t>(list.size()));
        for (const auto& [item, score] : list) {
          items.push_back(item);
          scores.push_back(score);
        }
      }
      checkSignals();
    };
  };
  withoutGil([&] { model.recommend(model.usersNamed(keys), k, includesSeen, keep); });
  return py::make_tuple(keys ? py::object(textsOf(*keys)) : py::none(),
                        py::make_tuple(bytesOf(lengths), bytesOf(items)), bytesOf(scores));
}

py::tuple embeddings(ServedModel& model, std::string feature, std::string parameter, py::handle ids,
                     py::handle takeApart) {
  const trainer::EmbeddingChoice choice{std::move(feature), std::move(parameter),
                                        keysIn("ids", ids, takeApart)};
  const auto found = withoutGil([&] { return model.allEmbeddings(choice, SignalCheck()); });
  return py::make_tuple(textsOf(found.keys), partsOf(found.vectors));
}

Entity entityOf(bool isUser) { return isUser ? Entity::kUser : Entity::kItem; }

}  // namespace

void addModel(py::module_& module) {
  py::class_<ServedModel, std::shared_ptr<ServedModel>>(module, "ServedModel", py::module_local())
      .def(py::init([](const std::string& path, const std::string& device, int gpuId, int threads) {
        return betweenForks([&] {
          return std::make_shared<ServedModel>(path,
                                               ServedModel::Setup::on(device, gpuId, threads));
        });
      }))
      .def("prediction_layers", &ServedModel::predictionLayers)
      .def("has_features", [](const ServedModel& model) { return model.features() != nullptr; })
      .def("column",
           [](const ServedModel& model, bool isUser) {
             return toText(model.requireFeatures().column(entityOf(isUser)));
           })
      .def("keys",
           [](const ServedModel& model, bool isUser) {
             const gserver::FeatureSet& features = model.requireFeatures();
             return textsOf(features.count(entityOf(isUser)), [&](size_t number) {
               return features.keyOf(entityOf(isUser), static_cast<int32_t>(number));
             });
           })
      .def("recommend", recommend)
      .def("embeddings", embeddings);
  py::class_<Scorer>(module, "Scorer", py::module_local())
      .def(py::init<std::shared_ptr<ServedModel>, Names, py::object>())
      .def("columns", &Scorer::columns)
      .def("predict", &Scorer::predict);
}

}  // namespace binding
