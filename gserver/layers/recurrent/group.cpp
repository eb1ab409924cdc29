#include "gserver/layers/recurrent/group.h"

#include <bit>
#include <utility>

#include "gserver/config_errors.h"
#include "gserver/layer_setup.h"
#include "gserver/layers/finishing.h"
#include "gserver/layers/recurrent/generation.h"
#include "gserver/layers/recurrent/packing.h"
#include "gserver/layers/recurrent/time_loop.h"

namespace gserver {
namespace {

// Within a group, generated sequences are still padded. This extra output says where they end.
constexpr const char* kMarks = "marks";

// The same value, or id, in every element.
class Constant final : public Layer {
 public:
  Constant(const Signal& y, float bits) : y_(y), bits_(bits) {}
  void forward(Step& step) override {
    step.map(kernels::fill, assign(contentsOf(step, y_)), bits_);
  }

 private:
  const Signal& y_;
  float bits_;
};

class GroupBuilder {
 public:
  GroupBuilder(NetworkParts& network, LayerStack& stack, const ModelOutline& outline,
               const ModelOutline::Group& group)
      : outer_(network),
        stack_(stack),
        outline_(outline),
        group_(group),
        origin_(fmt::format("group \"{}\"", group.name())),
        owned_(group.has_generator()
                   ? std::make_unique<TimeLoop>(network, origin_, searchOf(group.generator()))
                   : std::make_unique<TimeLoop>(network, origin_, group.reversed())),
        loop_(*owned_),
        inner_(loop_.inner()) {}

  void build() {
    addInputs();
    addMemories();
    std::vector<paddle::LayerConfig*> layers = outline_.layersOf(&group_);
    // The search itself looks for the end of a sequence.
    std::erase_if(layers, [&](const paddle::LayerConfig* layer) {
      return group_.has_generator() && layer->name() == group_.generator().eos_layer_name();
    });
    loop_.body().addLayers(inner_, outline_, layers);
    group_.has_generator() ? finishGeneration() : finishRecurrence();
  }

 private:
  static bool isStatic(const paddle::MemoryConfig& memory) {
    return memory.layer_name() == memory.link_name() && memory.has_boot_layer_name();
  }

  void checkSize(const std::string& link, const Signal& signal) const {
    paddle::LayerConfig& config = outline_.layer(link);
    if (!config.has_size()) config.set_size(signal.width);
    if (config.size() == static_cast<uint64_t>(signal.width) || signal.kind == Signal::Kind::kIds)
      return;
    throw math::Error(R"("{}" has size {}, but "{}" has width {})", link, config.size(),
                      signal.name, signal.width);
  }

  void addInput(const std::string& source, const std::string& link, TimeLoop::Use use) {
    const Signal& x = outer_.find(source);
    checkSize(link, x);
    inner_.outputs[link] = &loop_.addInput(x, x.rows, use);
  }

  void addInputs() {
    if (group_.has_generator() && !group_.in_links().empty()) {
      throw math::Error("a beam search takes only static inputs");
    }
    for (const auto& link : group_.in_links()) {
      addInput(link.layer_name(), link.link_name(), TimeLoop::Use::kSteps);
    }
    for (const auto& memory : group_.memories()) {
      if (isStatic(memory))
        addInput(memory.boot_layer_name(), memory.link_name(), TimeLoop::Use::kStatic);
    }
  }

  // Those with a boot layer come first, since they may be all that tells the number of samples.
  void addMemories() {
    for (const bool hasBootLayer : {true, false}) {
      for (const auto& memory : group_.memories()) {
        if (isStatic(memory) || memory.has_boot_layer_name() != hasBootLayer) continue;
        const std::string& name = memory.link_name();
        within(fmt::format("memory \"{}\"", name), [&] {
          const int64_t width = LayerSetup(inner_, outline_.layer(name)).statedSize();
          inner_.outputs[name] = &loop_.addMemory(name, width, bootOf(memory, width));
        });
      }
    }
    requireSamples();
  }

  void requireSamples() const {
    if (loop_.samples() != Extent::kNone) return;
    throw math::Error(
        "the group needs an input or a boot layer, which tells it the number of samples");
  }

  // Null for zeros.
  const Signal* bootOf(const paddle::MemoryConfig& memory, int64_t width) {
    const bool hasId = memory.has_boot_with_const_id();
    const bool hasBias = memory.has_boot_bias_parameter_name();
    if (int{memory.has_boot_layer_name()} + int{hasId} + int{hasBias} > 1) {
      throw math::Error("it may have only one of a boot layer, a boot bias and a constant id");
    }
    if (memory.has_boot_layer_name()) return &outer_.find(memory.boot_layer_name());
    if (!hasId && !hasBias) return nullptr;
    requireSamples();
    if (hasId && memory.boot_with_const_id() >= width) {
      throw math::Error("its first id is {}, but it must be below {}", memory.boot_with_const_id(),
                        width);
    }
    const Signal::Kind kind = hasId ? Signal::Kind::kIds : Signal::Kind::kDense;
    Signal& boot = addSignalLike(outer_, {memory.link_name(), kind, width}, {loop_.samples()});
    stack_.add(origin_,
               std::make_unique<Constant>(boot, std::bit_cast<float>(memory.boot_with_const_id())),
               false);
    if (hasId) return &boot;
    paddle::LayerConfig config;
    config.set_name(memory.link_name());
    config.set_bias_parameter_name(memory.boot_bias_parameter_name());
    LayerSetup setup(outer_, config);
    const Parameter* bias = setup.bias(width);
    boot.needsGradient = setup.anythingNeedsGradient();
    for (auto& stage : activationStages(setup, boot, bias, memory.boot_bias_active_type())) {
      stack_.add(origin_, std::move(stage), boot.needsGradient);
    }
    return &boot;
  }

  template <class Visit>
  void forEachMemory(const Visit& visit) {
    for (const auto& memory : group_.memories()) {
      if (!isStatic(memory))
        visit(inner_.find(memory.link_name()), inner_.find(memory.layer_name()));
    }
  }

  Signal& gather(const Signal& y) {
    Signal& outer = addSignalLike(outer_, y, loop_.rowsOfOutput(y));
    outer.needsGradient = y.needsGradient;
    loop_.addOutput(y, outer);
    return outer;
  }

  void finishRecurrence() {
    forEachMemory([&](const Signal& memory, const Signal& next) { loop_.remember(memory, next); });
    std::vector<Padded> outputs;
    for (const auto& link : group_.out_links()) {
      const Signal& y = inner_.find(link.layer_name());
      const auto marks = inner_.extraOutputs.find({link.layer_name(), kMarks});
      outputs.push_back(
          {&gather(y), marks != inner_.extraOutputs.end() ? &gather(*marks->second) : nullptr});
      if (y.companion != nullptr) outputs.back().rows->companion = &gather(*y.companion);
    }
    for (const auto& [name, y] : inner_.outputs) {
      if (y == nullptr || !outline_.isEvaluated(name)) continue;
      Signal& all = *(outer_.outputs[name] = &loop_.addAllSteps(*y));
      all.needsGradient = y->needsGradient && outline_.hasGradientPrinted(name);
    }
    loop_.close();
    const bool hasGradient =
        std::ranges::any_of(outputs, [](const Padded& y) { return y.rows->needsGradient; });
    stack_.add(origin_, std::move(owned_), hasGradient || loop_.body().runsBackward());
    publish(outputs, nullptr);
  }

  void finishGeneration() {
    for (const auto& [name, y] : inner_.outputs) {
      if (!outline_.isEvaluated(name)) continue;
      throw math::Error("an evaluator cannot read \"{}\" within a beam search; return that layer",
                        name);
    }
    auto generation = std::make_unique<Generation>(outer_, std::move(owned_), outline_, group_);
    forEachMemory(
        [&](const Signal& memory, const Signal& next) { generation->remember(memory, next); });
    std::vector<Padded> outputs;
    for (const auto& link : group_.out_links()) {
      outputs.push_back(generation->addOutput(inner_.find(link.layer_name())));
    }
    const ResultList* results = generation->results();
    loop_.close();
    stack_.add(origin_, std::move(generation), false);
    publish(outputs, results);
  }

  void publish(const std::vector<Padded>& outputs, const ResultList* results) {
    const bool isOutermost = outline_.homeOf(group_.name()) == nullptr;
    for (int i = 0; i < group_.out_links_size(); ++i) {
      const std::string& name = group_.out_links(i).link_name();
      Signal* y = outputs[i].rows;
      if (outputs[i].marks != nullptr && isOutermost) {
        y = &addPacking(outer_, stack_, origin_, outputs[i], results);
      } else if (outputs[i].marks != nullptr) {
        if (results != nullptr || outline_.isRead(name)) {
          throw math::Error(
              "within a group, a beam search must have one result, which the step can only return");
        }
        outer_.extraOutputs[{name, kMarks}] = outputs[i].marks;
      }
      checkSize(name, *y);
      stack_.publish(outer_, outline_, name, *y);
    }
  }

  NetworkParts& outer_;
  LayerStack& stack_;
  const ModelOutline& outline_;
  const ModelOutline::Group& group_;
  std::string origin_;
  std::unique_ptr<TimeLoop> owned_;  // until it is handed on
  TimeLoop& loop_;
  NetworkParts& inner_;
};

}  // namespace

void addGroup(NetworkParts& network, LayerStack& stack, const ModelOutline& outline,
              const ModelOutline::Group& group) {
  GroupBuilder(network, stack, outline, group).build();
}

}  // namespace gserver
