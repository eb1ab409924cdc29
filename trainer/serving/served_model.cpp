#include "trainer/serving/served_model.h"

#include <glog/logging.h>

#include <algorithm>
#include <numeric>

#include "gserver/model_parts.h"
#include "math/installation.h"
#include "trainer/checkpoint/stored_model.h"
#include "trainer/job_config.h"

namespace trainer {
namespace {

using gserver::Entity;

constexpr size_t kMostValuesInPiece = size_t{1} << 20;
constexpr size_t kLeastRowsInPiece = 64;  // however wide they are
constexpr size_t kMostGivenRows = 4096;   // more would hold up an interruption

size_t piecesOf(size_t total, size_t each) { return (total + each - 1) / each; }

RowRange pieceOf(size_t total, size_t each, size_t piece) {
  return {piece * each, std::min(each, total - piece * each)};
}

// The size of equal pieces, at most `most`, whose number suits the lanes.
size_t evenShare(size_t total, size_t most, size_t lanes) {
  return std::max<size_t>(
      piecesOf(total, std::max<size_t>(piecesOf(total, most * lanes), 1) * lanes), 1);
}

// Fewer rows than this are scored before another thread has woken and joined in.
size_t rowsWorthAThread(const paddle::ModelConfig& model) {
  constexpr size_t kWorthAThread = 4'000'000;  // multiplications
  size_t ofRow = 20'000;                       // reading its cells takes as long
  for (const paddle::LayerConfig& layer : model.layers()) {
    for (const paddle::LayerInputConfig& input : layer.inputs()) {
      const auto weight = std::ranges::find(model.parameters(), input.input_parameter_name(),
                                            &paddle::ParameterConfig::name);
      const bool isTable =
          std::ranges::count(model.input_layer_names(), input.input_layer_name()) > 0;
      if (weight != model.parameters().end() && !isTable) ofRow += weight->size();
    }
  }
  return std::max<size_t>(kWorthAThread / ofRow, 4);
}

class QuietLog {
 public:
  explicit QuietLog(bool isWanted) : hides_(isWanted && FLAGS_minloglevel == google::GLOG_INFO) {
    if (hides_) FLAGS_minloglevel = google::GLOG_WARNING;
  }
  ~QuietLog() {
    if (hides_) FLAGS_minloglevel = google::GLOG_INFO;
  }
  QuietLog(const QuietLog&) = delete;
  QuietLog& operator=(const QuietLog&) = delete;

 private:
  bool hides_;
};

}  // namespace

ServedModel::Setup ServedModel::Setup::on(const std::string& device, int gpuId, int threads) {
  constexpr int kMostThreads = 4096;
  if (device != "cpu" && device != "gpu" && device != "cuda" && device != "opencl") {
    throw math::Error("the device must be cpu, gpu, cuda or opencl, not {}",
                      gserver::shown(device));
  }
  if (threads < 0 || threads > kMostThreads) {
    throw math::Error("threads must be from 1 to {}, or 0 for all cores, not {}", kMostThreads,
                      threads);
  }
  if (device == "cpu" ? gpuId != 0 : threads != 0 || gpuId < 0) {
    throw math::Error(
        "threads are for the CPU, and a GPU's number, from 0, is for the other devices");
  }
  Setup setup{.pythonBin = math::defaultPython()};
  setup.device.threads = threads > 0 ? threads : math::allowedCores();
  if (device == "cpu") return setup;
  math::GpuRequest& gpu = setup.device.gpu.emplace();
  gpu.required = true;
  gpu.backend = device == "gpu" ? "" : device;
  gpu.gpuId = gpuId;
  return setup;
}

ServedModel::ServedModel(const Path& path, const Setup& setup) try : pythonBin_(setup.pythonBin) {
  const QuietLog quiet(setup.isQuiet);
  const StoredModel stored(path, pythonBin_);
  path_ = stored.path();
  const paddle::TrainerConfig config = stored.config();
  serving_ = config.serving();
  if (config.has_tables()) features_ = featuresOf(stored);
  processors_ = std::make_unique<Processors>(setup.device);
  gserver::MachineOptions options;
  options.seed = setup.seed;
  options.prefersSparseLibrary = setup.useCusparse;
  options.rowMerging = setup.rowMerging;
  machine_ = std::make_unique<gserver::GradientMachine>(
      config, *processors_->device, *processors_->pool, nullptr, nullptr, options);
  stored.loadInto(*machine_, setup.load);
  predictionLayers_ = trainer::predictionLayers(machine_->model(), serving_);
  rowsWorthAThread_ = rowsWorthAThread(machine_->model());
  lanes_ = std::make_unique<Lanes>(
      *processors_, [this](math::Device& device, math::ThreadPool& pool, auto lock) {
        return std::make_unique<TrainedModel>(*machine_, features_, serving_, device, pool,
                                              std::move(lock));
      });
} catch (const std::filesystem::filesystem_error& error) {
  throwFileError("use", error.path1(), error.code());
}

ServedModel::~ServedModel() { delete ranker_.load(); }

const gserver::FeatureSet& ServedModel::requireFeatures() const {
  if (features_) return *features_;
  throw math::Error(
      "{} was trained through a Python provider, so it knows no columns or ids; predict with "
      "paddle.Model in Python, or with paddle train --job=test --init_model_path=... "
      "--predict_output_dir=...",
      path_.string());
}

Names ServedModel::columnsFor(const Names& layers) const {
  Names inputs = gserver::inputsOf(gserver::partFor(machine_->model(), layers));
  if (!features_) return inputs;
  const gserver::SampleMaker maker(features_->fitted(), inputs);
  Names distinct;
  for (const Names& names : {maker.neededColumns(), maker.optionalColumns()}) {
    for (const std::string& name : names) {
      if (std::ranges::count(distinct, name) == 0) distinct.push_back(name);
    }
  }
  if (maker.readsEntries()) distinct.emplace_back(gserver::kEntriesColumn);
  return distinct;
}

size_t ServedModel::mostRowsInPiece(const Names& layers) const {
  if (layers.empty()) throw math::Error("name at least one layer to predict");
  size_t width = 1;
  for (const std::string& name : layers)
    width += gserver::layerNamed(machine_->model(), name).size();
  return std::max(kMostValuesInPiece / width, kLeastRowsInPiece);
}

std::vector<Output> ServedModel::predict(const Names& layers, Columns columns,
                                         const Interrupt& interrupt) {
  const size_t rows = gserver::checkedRows(columns);
  const size_t most = std::min(mostRowsInPiece(layers), kMostGivenRows * lanes_->threadsOfLane());
  const size_t lanes = std::clamp<size_t>(rows / rowsWorthAThread_, 1, lanes_->count());
  const size_t each = evenShare(rows, most, lanes);
  std::vector<Output> all;
  lanes_->run(std::max<size_t>(piecesOf(rows, each), 1), [&](TrainedModel& lane, size_t piece) {
    return [&, piece, own = lane.predict(layers, columns, pieceOf(rows, each, piece))]() mutable {
      if (piece == 0) return all.swap(own);
      for (size_t i = 0; i < all.size(); ++i) all[i].append(own[i].view());
      if (interrupt) interrupt();
    };
  });
  return all;
}

void ServedModel::predict(const Names& layers, const std::string& files,
                          const PieceSink<std::vector<Output>>& sink) {
  const Names inputs = gserver::inputsOf(gserver::partFor(machine_->model(), layers));
  std::shared_ptr<const gserver::ParsedFiles> parsed;
  lanes_->withPool([&](math::ThreadPool& pool) {
    parsed = requireFeatures().parse({files}, inputs, {pool, pythonBin_});
  });
  if (parsed->rows() == 0) throw math::Error("{} has no rows", files);
  const size_t most = mostRowsInPiece(layers);
  std::vector<FeatureSamples::BlockRows> blocks;
  for (size_t block = 0; block < parsed->blocks().size(); ++block) {
    const size_t rows = parsed->blocks()[block].rows;
    for (size_t piece = 0; piece < piecesOf(rows, most); ++piece) {
      blocks.push_back({block, pieceOf(rows, most, piece)});
    }
  }
  const size_t each = lanes_->threadsOfLane();
  lanes_->run(piecesOf(blocks.size(), each), [&](TrainedModel& lane, size_t piece) {
    const auto [first, count] = pieceOf(blocks.size(), each, piece);
    return sink(lane.predict(layers, *parsed, std::span(blocks).subspan(first, count)));
  });
}

std::vector<int32_t> ServedModel::usersNamed(const std::optional<Names>& keys) const {
  const gserver::FeatureSet& features = requireFeatures();
  std::vector<int32_t> users(keys ? keys->size() : features.count(Entity::kUser));
  for (int32_t i = 0; i < std::ssize(users); ++i) {
    users[i] = keys ? features.numberOf(Entity::kUser, (*keys)[i]) : i;
  }
  return users;
}

// Callers that come at once may each make one. A lock could be left held by a fork.
const Ranker& ServedModel::ranker() {
  if (ranker_ != nullptr) return *ranker_;
  requireFeatures();
  auto made = std::make_unique<const Ranker>([&](size_t pieces, const Ranker::Work& work) {
    lanes_->run(pieces, [&](TrainedModel& lane, size_t piece) -> Delivery {
      work(lane, piece);
      return [] {};
    });
  });
  const Ranker* none = nullptr;
  if (ranker_.compare_exchange_strong(none, made.get())) std::ignore = made.release();
  return *ranker_;
}

void ServedModel::recommend(std::span<const int32_t> users, int k, bool includesSeen,
                            const PieceSink<Recommendations>& sink) {
  if (k < 1) throw math::Error("the number of items to recommend must be at least 1, not {}", k);
  const Ranker& shared = ranker();
  const Seen leftOut = includesSeen ? Seen::kNone : Seen::kInTrainingOrHeldOut;
  const size_t each = evenShare(users.size(), shared.usersAtOnce(k), lanes_->count());
  lanes_->run(piecesOf(users.size(), each), [&](TrainedModel& lane, size_t piece) {
    const auto [first, count] = pieceOf(users.size(), each, piece);
    Ranker::Lists lists = shared.rank(lane, users.subspan(first, count), k, leftOut);
    shared.predictScores(lane, users.subspan(first, count), lists);
    return sink({first, std::move(lists)});
  });
}

void ServedModel::embeddings(const EmbeddingChoice& choice, const PieceSink<Embeddings>& sink) {
  const auto source = chooseEmbeddings(machine_->model(), features(), serving_, choice);
  const size_t each = std::clamp<size_t>(kMostValuesInPiece / 8 / source.width, 1, kMostGivenRows);
  lanes_->run(std::max<size_t>(piecesOf(source.count, each), 1),
              [&](TrainedModel& lane, size_t piece) {
                return sink(source.read(lane, pieceOf(source.count, each, piece)));
              });
}

Embeddings ServedModel::allEmbeddings(const EmbeddingChoice& choice, const Interrupt& interrupt) {
  Embeddings all;
  embeddings(choice, [&](Embeddings piece) -> Delivery {
    return [&, own = std::move(piece)] {
      all.column = own.column;
      all.keys.insert(all.keys.end(), own.keys.begin(), own.keys.end());
      all.vectors.append(own.vectors.view());
      if (interrupt) interrupt();
    };
  });
  return all;
}

}  // namespace trainer
