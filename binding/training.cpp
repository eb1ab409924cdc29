#include <pybind11/stl.h>

#include "binding/columns.h"
#include "binding/forks.h"
#include "binding/machine.h"
#include "binding/module.h"
#include "gserver/data/open_provider.h"

namespace py = pybind11;

namespace binding {
namespace {

// The GIL goes first, so that the holder of the turn never waits for it.
template <class Work>
auto inTurn(Runtime& runtime, const Work& work) {
  if (!runtime.isUsable()) {
    throw std::runtime_error("a forked process cannot use its parent's GPU; start it with spawn");
  }
  return betweenForks([&] {
    const std::lock_guard turn(runtime.turn());
    return work();
  });
}

template <class Result, class... Arguments>
auto inTurn(Result (Machine::*method)(Arguments...)) {
  return [method](Machine& machine, Arguments... arguments) {
    return inTurn(machine.runtime(), [&] { return (machine.*method)(arguments...); });
  };
}

template <class Use>
void withFloats(Runtime& runtime, const py::buffer& array, bool writes, const Use& use) {
  const py::buffer_info flat = array.request(writes);
  if (flat.format != "f" || flat.ndim != 1 || (flat.size > 1 && flat.strides[0] != flat.itemsize)) {
    throw py::type_error("a flat, contiguous array of float32 is needed");
  }
  inTurn(runtime, [&] { use(std::span(static_cast<float*>(flat.ptr), flat.size)); });
}

py::tuple toPython(const LayerRows& layer) {
  return py::make_tuple(layer.rows, layer.width, layer.holdsIds, bytesOf(layer.values),
                        bytesOf(layer.ids), bytesOf(layer.sequenceStarts),
                        bytesOf(layer.subSequenceStarts), bytesOf(layer.scores));
}

// Freeing a machine's memory is work for the device too.
struct DeleteInTurn {
  void operator()(Machine* machine) const {
    const std::shared_ptr<Runtime> runtime = machine->sharedRuntime();
    if (runtime->isUsable()) inTurn(*runtime, [&] { delete machine; });
  }
};

}  // namespace

void addTraining(py::module_& module) {
  module.def("layers_for", layersFor);

  py::class_<Runtime, std::shared_ptr<Runtime>>(module, "Runtime", py::module_local())
      .def(py::init([](const std::map<std::string, std::string>& flags) {
        return betweenForks([&] { return std::make_shared<Runtime>(flags); });
      }))
      .def("description", [](Runtime& runtime) { return runtime.device().traits().description; })
      .def("draw", [](Runtime& runtime, const std::string& parameter, const py::buffer& values) {
        withFloats(runtime, values, true,
                   [&](std::span<float> flat) { runtime.drawInitialValues(parameter, flat); });
      });

  py::class_<gserver::Summary>(module, "Summary", py::module_local())
      .def_readonly("cost", &gserver::Summary::cost)
      .def_property_readonly("metrics", [](const gserver::Summary& summary) {
        py::dict metrics;
        for (const auto& [name, value] : summary.metrics) metrics[toText(name)] = value;
        return metrics;
      });

  using Holder = std::unique_ptr<Machine, DeleteInTurn>;
  py::class_<Machine, Holder>(module, "Machine", py::module_local())
      .def(py::init([](const std::shared_ptr<Runtime>& runtime, const std::string& config,
                       const std::vector<std::string>& names, const std::string& layout,
                       int purpose) {
        const gserver::SampleLayout slots = gserver::parseLayout(layout, names);
        return Holder(inTurn(*runtime, [&] {
          return new Machine(runtime, config, slots, static_cast<Machine::Purpose>(purpose));
        }));
      }))
      .def("read",
           [](Machine& machine, const std::string& name, const py::buffer& values, bool asSaved) {
             withFloats(machine.runtime(), values, true,
                        [&](std::span<float> flat) { machine.read(name, flat, asSaved); });
           })
      .def("write",
           [](Machine& machine, const std::string& name, const py::buffer& values) {
             withFloats(machine.runtime(), values, false,
                        [&](std::span<float> flat) { machine.write(name, flat); });
           })
      .def("read_gradient",
           [](Machine& machine, const std::string& name, const py::buffer& gradient) {
             withFloats(machine.runtime(), gradient, true,
                        [&](std::span<float> flat) { machine.readGradient(name, flat); });
           })
      .def("feed",
           [](Machine& machine, bool forTraining, const std::vector<std::string_view>& parts,
              size_t samples) {
             inTurn(machine.runtime(), [&] { machine.data(forTraining).feed(parts, samples); });
           })
      .def("describe_bad_id",
           [](Machine& machine, size_t slot, const std::string& id) {
             return machine.data(false).checker(slot).describeBadId(id);
           })
      .def("output",
           [](Machine& machine, const std::string& layer) {
             return toPython(inTurn(&Machine::output)(machine, layer));
           })
      .def("predict",
           [](Machine& machine) {
             py::list layers;
             for (const auto& layer : inTurn (&Machine::predict)(machine)) {
               layers.append(toPython(layer));
             }
             return layers;
           })
      .def("randomize", inTurn(&Machine::randomize))
      .def("load", inTurn(&Machine::load))
      .def("start_training", inTurn(&Machine::startTraining))
      .def("take_over", inTurn(&Machine::takeOver))
      .def("start_pass", inTurn(&Machine::startPass))
      .def("pause", inTurn(&Machine::pause))
      .def("train", inTurn(&Machine::train))
      .def("finish_pass", inTurn(&Machine::finishPass))
      .def("cost", inTurn(&Machine::cost))
      .def("batch_summary", inTurn(&Machine::batchSummary))
      .def("start_test", inTurn(&Machine::startTest))
      .def("test", inTurn(&Machine::test))
      .def("finish_test", inTurn(&Machine::finishTest));
}

}  // namespace binding
