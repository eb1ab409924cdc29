// All that a stored model holds, for the records of python/paddle/export/description.py.
#include <numeric>

#include "binding/columns.h"
#include "binding/module.h"
#include "gserver/features/fitted_features.h"
#include "gserver/model_parts.h"
#include "trainer/serving/served_model.h"

namespace binding {
namespace {

namespace py = pybind11;
using namespace py::literals;

class ModelDescription {
 public:
  // `make(kind, **fields)` makes a record, an array or a message.
  ModelDescription(py::handle path, py::function make)
      : model_(bytesOfText(path),
               {.pythonBin = bytesOfText(py::module_::import("sys").attr("executable"))}),
        make_(std::move(make)) {
    if (model_.features() == nullptr) return;
    fitted_ = model_.features()->fitted();
    tables_.ParseFromString(fitted_->declaration);
  }

  py::object config(const py::list& layers) {
    std::vector<std::string> names;
    for (const py::handle layer : layers) names.push_back(bytesOfText(layer));
    if (names.empty()) names = model_.predictionLayers();
    return message(gserver::partFor(model_.machine().model(), names));
  }

  py::object tables() const { return fitted_ ? message(tables_) : py::none(); }

  py::object parameter(py::handle text) {
    const std::string name = bytesOfText(text);
    const auto& all = model_.machine().model().parameters();
    const auto found = std::ranges::find(all, name, &paddle::ParameterConfig::name);
    if (found == all.end()) throw math::Error("the model has no parameter \"{}\"", name);
    if (found->is_sparse()) throw math::Error("its weights, \"{}\", are a sparse matrix", name);
    const auto stored = model_.machine().values(static_cast<int>(found - all.begin()));
    const auto size = static_cast<size_t>(stored.size());
    const py::bytes bytes(nullptr, size * sizeof(float));
    stored.read(0, {reinterpret_cast<float*>(PyBytes_AsString(bytes.ptr())), size});
    return make_("Array", "buffer"_a = bytes, "dtype"_a = "f");
  }

  py::object feature(py::handle name) const {
    const gserver::Feature& own = fitted().feature(bytesOfText(name));
    const auto& declared = tables_.features(static_cast<int>(&own - fitted().features.data()));
    py::list columns;
    for (const gserver::FittedColumn& column : own.columns) {
      columns.append(make_("Column", "name"_a = toText(column.name), "part"_a = column.part,
                           "is_numeric"_a = column.isNumeric,
                           "boundaries"_a = array(column.boundaries),
                           "own_keys"_a = array(column.ownKeys), "is_logged"_a = column.isLogged,
                           "mean"_a = column.mean, "scale"_a = column.scale));
    }
    return make_(
        "Feature", "declared"_a = message(declared), "vocabulary"_a = own.vocabulary,
        "is_hashed"_a = own.vocabulary >= 0 && fitted().vocabularies[own.vocabulary].isHashed,
        "is_of_entries"_a = own.isOfEntries, "max_length"_a = own.maxLength,
        "field_count"_a = own.fieldCount, "divisors"_a = array(own.divisors),
        "id_of_item"_a = array(own.idOfItem), "columns"_a = columns,
        "side_rows"_a = own.sideRows ? sideRows(own) : py::none());
  }

  py::object vocabulary(size_t vocabulary, size_t part) const {
    const auto& own = fitted().vocabularies.at(vocabulary).parts.at(part);
    std::vector<int32_t> ids = own.ids.values();
    for (int32_t& id : ids) --id;
    return keys(own.ids, ids, own.unknown);
  }

  py::object sideKeys(size_t table) const { return numbered(fitted().sideTables.at(table).keys); }

  py::object entityKeys(bool ofUsers) const {
    using enum gserver::Entity;
    return numbered(fitted().interactions.of(ofUsers ? kUser : kItem).keys);
  }

  py::object interactions() const {
    const gserver::Interactions& all = fitted().interactions;
    return make_("Interactions", "item_rows"_a = array(all.itemRows),
                 "starts"_a = array(all.history.starts), "items"_a = array(all.history.items),
                 "times"_a = array(all.history.times));
  }

 private:
  const gserver::FittedFeatures& fitted() const {
    if (!fitted_) throw math::Error("the model was not trained on tables");
    return *fitted_;
  }

  template <class T>
  py::object array(const std::vector<T>& values) const {
    const py::bytes bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
    return make_("Array", "buffer"_a = bytes, "dtype"_a = py::format_descriptor<T>::format());
  }

  py::object keys(const gserver::KeyMap& map, const std::vector<int32_t>& ids, int unknown) const {
    py::list texts;
    for (int32_t i = 0; i < map.size(); ++i) {
      texts.append(py::bytes(map.keys()[i].data(), map.keys()[i].size()));
    }
    return make_("Keys", "texts"_a = texts, "ids"_a = array(ids), "unknown"_a = unknown);
  }

  py::object numbered(const gserver::KeyMap& map) const {
    std::vector<int32_t> numbers(map.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    return keys(map, numbers, map.size());
  }

  py::object sideRows(const gserver::Feature& feature) const {
    std::vector<gserver::SampleNumber> rows(feature.sideRows->size());
    std::iota(rows.begin(), rows.end(), 0);
    gserver::Batch batch{.samples = static_cast<int32_t>(rows.size()), .slots = {{}}};
    feature.sideRows->gather(rows, batch);
    const gserver::BatchSlot& slot = batch.slots[0];
    return make_("SideRows", "table"_a = feature.table,
                 "join_column"_a = toText(fitted().sideTables[feature.table].joinColumn),
                 "count"_a = rows.size(), "ids"_a = array(slot.ids),
                 "values"_a = array(slot.values), "starts"_a = array(slot.starts));
  }

  py::object message(const google::protobuf::Message& from) const {
    return make_(toText(from.GetDescriptor()->name()),
                 "data"_a = py::bytes(from.SerializeAsString()));
  }

  trainer::ServedModel model_;
  py::function make_;
  std::shared_ptr<const gserver::FittedFeatures> fitted_;
  paddle::TablesConfig tables_;
};

}  // namespace

void addModelDescription(py::module_& module) {
  py::class_<ModelDescription>(module, "ModelDescription", py::module_local())
      .def(py::init<py::handle, py::function>())
      .def("config", &ModelDescription::config)
      .def("tables", &ModelDescription::tables)
      .def("parameter", &ModelDescription::parameter)
      .def("feature", &ModelDescription::feature)
      .def("vocabulary", &ModelDescription::vocabulary)
      .def("side_keys", &ModelDescription::sideKeys)
      .def("entity_keys", &ModelDescription::entityKeys)
      .def("interactions", &ModelDescription::interactions);
}

}  // namespace binding
