#include "gserver/data/open_provider.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "gserver/data/hex.h"
#include "gserver/data/pooled_provider.h"
#include "gserver/data/python_source.h"
#include "math/cluster/agreement.h"
#include "math/error.h"

namespace gserver {
namespace {

using nlohmann::json;

enum Role { kTrain, kTest, kValidation };
constexpr std::array kFields{"data_config", "test_data_config", "validation_data_config"};
constexpr std::array kTitles{"training data", "test data", "validation data"};

// Names the Python function that reads this kind of source.
json chooseGenerator(const paddle::DataConfig& data, const char* field) {
  const std::string& type = data.type();
  if (type == "simple") {
    const int64_t width = int64_t{data.feat_dim()} * (2 * int64_t{data.context_len()} + 1);
    if (data.feat_dim() < 1 || data.context_len() < 0) {
      throw math::Error("{}: SimpleData needs a positive feat_dim and a context_len from 0", field);
    }
    return {{"module", "paddle.provider.simple_data"},
            {"object", "process"},
            {"keywords", {{"width", width}, {"capacity", data.buffer_capacity()}}}};
  }
  if (type == "py" || type == "multi") {
    throw math::Error(
        "{}: {} is not supported; yield the samples from an @provider function, and name it in "
        "define_py_data_sources2",
        field, type == "py" ? "PyData" : "MultiData");
  }
  if (!type.empty() && type != "py2") {
    throw math::Error("{}: unknown type \"{}\"; the types are py2 and simple", field, type);
  }
  if (data.load_data_module().empty() || data.load_data_object().empty()) {
    throw math::Error("{}: load_data_module and load_data_object must name a provider", field);
  }
  return {{"module", data.load_data_module()},
          {"object", data.load_data_object()},
          {"keywords", json::object()}};
}

SampleLayout readLayout(const json& source, const std::vector<std::string>& names) {
  SampleLayout layout;
  for (const json& slot : source["slots"]) {
    const SlotType type{SlotKind(slot[0].get<int>()), slot[1], SequenceLevel(slot[2].get<int>())};
    layout.slots.push_back({names.at(layout.slots.size()), type, slot[3], slot[4]});
  }
  source["widths"].get_to(layout.columnWidths);
  layout.weighted = source["weighted"];
  return layout;
}

class Opener {
 public:
  Opener(const paddle::ModelConfig& model, const ProviderOptions& options)
      : inputs_(model.input_layer_names().begin(), model.input_layer_names().end()),
        options_(options),
        channel_(options.channel) {}

  std::unique_ptr<DataProvider> open(const paddle::DataConfig& data, Role role,
                                     PythonSource::Share share = {}) {
    const char* field = kFields[role];
    PoolOptions pool;
    for (const double constant : data.constant_slots()) {
      pool.constantSlots.push_back(static_cast<float>(constant));
      if (!std::isfinite(pool.constantSlots.back())) {
        throw math::Error("{}: constant_slots must be finite, not {}", field, constant);
      }
    }
    if (inputs_.size() <= pool.constantSlots.size()) {
      throw math::Error("{}: the network has {} inputs, {} of them constant, so none takes data",
                        field, inputs_.size(), pool.constantSlots.size());
    }
    const std::vector names(inputs_.begin(), inputs_.end() - std::ssize(pool.constantSlots));
    const json source = askToOpen(data, role, role == kTrain || share.givesHeldOut, names);

    pool.shuffle = source["shuffle"] && !options_.testOnly && !share.givesHeldOut;
    pool.cache = source["cache"];
    pool.canOverBatchSize = source["can_over_batch_size"];
    pool.poolSize = source["pool_size"];
    pool.minPoolSize = source["min_pool_size"];
    SampleLayout layout = readLayout(source, names);
    PythonSource::Description description{
        .title = kTitles[role],
        .entries = source["entries"],
        .slots = layout.slots,
        .refusesRepeats = source["check"],
        .dropsBadSamples = source["check"] && source["check_fail_continue"],
        .share = share};
    auto replies = shareReplies(channel_ ? std::make_unique<ChildReplies>(channel_, role) : nullptr,
                                std::ssize(description.entries), *options_.ranks, readers());
    return std::make_unique<PooledProvider>(
        std::make_unique<PythonSource>(std::move(replies), std::move(description)),
        std::move(layout), std::move(pool));
  }

 private:
  int readers() const { return options_.dividesFiles ? options_.ranks->size() : 1; }

  json askToOpen(const paddle::DataConfig& data, Role role, bool isTrain,
                 const std::vector<std::string>& slotNames) {
    const char* field = kFields[role];
    json request = chooseGenerator(data, field);
    if (data.files().empty()) throw math::Error("{}: `files` must name a list file", field);
    request["files"] = hexOf(data.files());
    request["args"] = hexOf(data.load_data_args());
    request["is_train"] = data.has_for_test() ? !data.for_test() : isTrain;
    request["input_order"] = inputs_;
    request["slot_names"] = slotNames;

    math::Communicator& ranks = *options_.ranks;
    std::string answer = ranks.rank() < readers() ? ask(role, request) : "";
    if (!options_.dividesFiles) ranks.broadcast(answer);
    if (const auto rank = math::firstToDiffer(ranks, answer)) {
      throw math::Error("{}: rank {} finds other files, input types or settings than rank 0",
                        kTitles[role], *rank);
    }
    return json::parse(answer);
  }

  std::string ask(Role role, const json& request) {
    if (!channel_) channel_ = std::make_shared<ProviderChannel>(options_.pythonBin);
    channel_->ask(role, "open",
                  ",\"config\":" + request.dump(-1, ' ', false, json::error_handler_t::replace));
    const Reply reply = channel_->take(role);
    if (reply.header.outcome == Reply::Outcome::kFailure) {
      throw math::Error("{}", entitle(kTitles[role], reply.text));
    }
    return reply.text;
  }

  const std::vector<std::string> inputs_;
  const ProviderOptions& options_;
  std::shared_ptr<ProviderChannel> channel_;  // the child leaves when no source needs it any more
};

}  // namespace

double heldOutFraction(const paddle::TrainerConfig& config) {
  const double fraction = config.has_selection() ? config.selection().validation_fraction() : 0;
  if (fraction == 0 || (fraction >= 1e-9 && fraction < 1)) return fraction;
  throw math::Error("validation_fraction must be from 0 to below 1, not {}", fraction);
}

SampleLayout parseLayout(const std::string& layout, const std::vector<std::string>& names) {
  return readLayout(json::parse(layout), names);
}

Providers openProviders(const paddle::TrainerConfig& config, const ProviderOptions& options) {
  Opener opener(config.model_config(), options);
  Providers providers;
  if (config.has_data_config() && !options.testOnly) {
    const bool isNamed = config.has_validation_data_config();
    PythonSource::Share share{isNamed ? 0 : heldOutFraction(config), options.seed};
    providers.train = opener.open(config.data_config(), kTrain, share);
    share.givesHeldOut = true;
    if (isNamed) {
      providers.validation = opener.open(config.validation_data_config(), kValidation);
    } else if (share.heldOutFraction > 0) {
      providers.validation = opener.open(config.data_config(), kValidation, share);
    }
  }
  if (config.has_test_data_config()) providers.test = opener.open(config.test_data_config(), kTest);
  return providers;
}

}  // namespace gserver
