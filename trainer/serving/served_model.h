#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trainer/file.h"
#include "trainer/serving/embeddings.h"
#include "trainer/serving/lanes.h"
#include "trainer/serving/ranker.h"

namespace trainer {

// Receives a piece of a result on any thread, and returns what must be done with it in order.
template <class Piece>
using PieceSink = std::function<Delivery(Piece)>;

// Is called between the pieces of a long job, on the caller's thread, and may throw to end it.
using Interrupt = std::function<void()>;

// A stored model, loaded for use, without its training state. The commands, the C++ library and
// Python all go through it. Any number of threads may call it at once.
class ServedModel {
 public:
  struct Setup {
    DeviceOptions device = {};
    LoadOptions load = {};
    std::string pythonBin = "python3";
    uint64_t seed = 1;
    bool useCusparse = false;
    gserver::RowMerging rowMerging = gserver::RowMerging::kWhereItPays;
    bool isQuiet = true;  // loading logs only warnings

    // For a library. `device` is "cpu", "gpu", "cuda" or "opencl"; 0 `threads` are all the cores.
    static Setup on(const std::string& device, int gpuId, int threads);
  };

  // `path` is a model folder, a save_dir or a merged model.
  ServedModel(const Path& path, const Setup& setup);
  ~ServedModel();

  gserver::GradientMachine& machine() const { return *machine_; }
  // Null if it was trained through a provider.
  const gserver::FeatureSet* features() const { return features_ ? &*features_ : nullptr; }
  // Throws an Error if it was.
  const gserver::FeatureSet& requireFeatures() const;
  const Names& predictionLayers() const { return predictionLayers_; }
  // The columns that the layers need, and then those that they read if they are given.
  Names columnsFor(const Names& layers) const;

  // Each layer's rows.
  std::vector<Output> predict(const Names& layers, Columns columns,
                              const Interrupt& interrupt = {});
  // The same for files that have the training files' format.
  void predict(const Names& layers, const std::string& files,
               const PieceSink<std::vector<Output>>& sink);

  struct Recommendations {
    size_t firstUser;  // its place among those asked for
    Ranker::Lists lists;
  };
  // The user -1 is an unknown one. Scores are the model's predictions.
  void recommend(std::span<const int32_t> users, int k, bool includesSeen,
                 const PieceSink<Recommendations>& sink);
  // The numbers of the users with these keys, or of all.
  std::vector<int32_t> usersNamed(const std::optional<Names>& keys) const;

  // There is at least one piece.
  void embeddings(const EmbeddingChoice& choice, const PieceSink<Embeddings>& sink);
  Embeddings allEmbeddings(const EmbeddingChoice& choice, const Interrupt& interrupt = {});

 private:
  size_t mostRowsInPiece(const Names& layers) const;
  const Ranker& ranker();

  Path path_;
  std::string pythonBin_;
  paddle::ServingConfig serving_;
  std::optional<gserver::FeatureSet> features_;
  std::unique_ptr<Processors> processors_;
  std::unique_ptr<gserver::GradientMachine> machine_;
  Names predictionLayers_;
  size_t rowsWorthAThread_ = 1;
  std::atomic<const Ranker*> ranker_ = nullptr;  // owned, and made on first use
  std::unique_ptr<Lanes> lanes_;
};

}  // namespace trainer
