#include "paddle/model.h"

#include "math/error.h"
#include "trainer/serving/served_model.h"

namespace paddle {
namespace {

template <class Work>
auto withPublicErrors(const Work& work) try {
  return work();
} catch (const math::MachineError& error) {
  throw MachineError(error.what());
} catch (const math::Error& error) {
  throw Error(error.what());
}

gserver::GivenColumn viewOf(const Column& column) {
  if (!column.isSparse && !column.indices.empty()) {
    throw Error("column " + gserver::shown(column.name) + " has indices, so set isSparse");
  }
  const auto spanOf = [](const auto& values) {
    return gserver::GivenColumn::Values(std::span(values));
  };
  return {.name = column.name,
          .values = std::visit(spanOf, column.values),
          .starts = {column.starts.begin(), column.starts.end()},
          .indices = column.isSparse ? std::optional(std::span(column.indices)) : std::nullopt,
          .isRepeated = column.isRepeated};
}

Embeddings find(trainer::ServedModel& model, const trainer::EmbeddingChoice& choice) {
  trainer::Embeddings found = withPublicErrors([&] { return model.allEmbeddings(choice); });
  return {std::move(found.keys), found.vectors.width, std::move(found.vectors.values)};
}

}  // namespace

struct __attribute__((visibility("hidden"))) Model::Loaded : trainer::ServedModel {
  using ServedModel::ServedModel;
};

Model::Model(const std::filesystem::path& path, const ModelOptions& options)
    : loaded_(withPublicErrors([&] {
        return std::make_shared<Loaded>(
            path, Loaded::Setup::on(options.device, options.gpuId, options.threads));
      })) {}

Texts Model::columns() const {
  return withPublicErrors(
      [&] { return loaded_->columnsFor({loaded_->predictionLayers().front()}); });
}

Output Model::predict(const std::vector<Column>& columns) const {
  return std::move(predict(columns, {loaded_->predictionLayers().front()}).front());
}

std::vector<Output> Model::predict(const std::vector<Column>& columns, const Texts& layers) const {
  std::vector<gserver::GivenColumn> views;
  views.reserve(columns.size());
  for (const Column& column : columns) views.push_back(viewOf(column));
  std::vector<Output> outputs;
  for (trainer::Output& own : withPublicErrors([&] { return loaded_->predict(layers, views); })) {
    outputs.push_back({own.rows, own.width, std::move(own.values), std::move(own.ids),
                       std::move(own.sequenceStarts), std::move(own.subSequenceStarts)});
  }
  return outputs;
}

std::vector<std::vector<Recommendation>> Model::recommend(const Texts& users, int topK,
                                                          bool includeSeen) const {
  std::vector<std::vector<Recommendation>> all(users.size());
  const auto keep = [&](const Loaded::Recommendations& some) {
    for (size_t user = some.firstUser; const auto& list : some.lists) {
      for (const auto& [item, score] : list) {
        all[user].push_back(
            {std::string(loaded_->features()->keyOf(gserver::Entity::kItem, item)), score});
      }
      ++user;
    }
    return [] {};
  };
  withPublicErrors(
      [&] { loaded_->recommend(loaded_->usersNamed(users), topK, includeSeen, keep); });
  return all;
}

Embeddings Model::embeddings(const std::string& feature, const std::string& parameter) const {
  return find(*loaded_, {feature, parameter});
}

Embeddings Model::embeddingsOf(const Texts& ids, const std::string& feature,
                               const std::string& parameter) const {
  return find(*loaded_, {feature, parameter, ids});
}

}  // namespace paddle
