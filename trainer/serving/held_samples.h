#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gserver/data/slot_checker.h"
#include "gserver/features/given_block.h"

// The samples that are being predicted. Each `take` replaces them, and keeps the memory.
namespace trainer {

using Columns = std::span<const gserver::GivenColumn>;

// Some consecutive rows.
struct RowRange {
  size_t first = 0;
  size_t count = 0;
};

// Gives the samples of its table in order.
class HeldSamples : public gserver::DataProvider {
 public:
  size_t size() const { return table_->size(); }
  virtual void take(Columns columns, RowRange rows) = 0;

  void startPass(int64_t batchSize, uint64_t shuffleSeed) final;
  int draw(int most) final;
  void assemble(int drawn, gserver::Batch& batch) const final;
  std::optional<int64_t> passWeight() const final { return size(); }

 protected:
  virtual void fill(std::span<const gserver::SampleNumber> samples,
                    gserver::Batch& batch) const = 0;

  std::optional<gserver::SampleTable> table_;

 private:
  size_t batchSize_ = 1;
  size_t drawStart_ = 0;
  size_t next_ = 0;
  std::vector<gserver::SampleNumber> numbers_;  // 0, 1, 2, ...
};

// Rows with raw ids, which a model's features encode.
class FeatureSamples final : public HeldSamples {
 public:
  struct BlockRows {
    size_t block;
    RowRange rows;
  };

  FeatureSamples(const gserver::FeatureSet& features, const std::vector<std::string>& slots);

  void take(Columns columns, RowRange rows) override;
  void take(const gserver::ParsedFiles& files, std::span<const BlockRows> blocks,
            math::ThreadPool& pool);

  const std::vector<gserver::SlotType>& slotTypes() const override { return maker_.types(); }
  void limitIds(std::vector<gserver::IdLimit> limits) override { maker_.requireWithin(limits); }

 private:
  struct Work {
    gserver::SelectedBlock block;
    gserver::EncodedRows rows;
  };

  void fill(std::span<const gserver::SampleNumber> samples, gserver::Batch& batch) const override;

  gserver::SampleMaker maker_;
  gserver::GivenBlock given_;
  std::deque<Work> works_{1};
};

// What a provider would give the input layers. There is a column for each slot, in order.
class InputSamples final : public HeldSamples {
 public:
  // Whole numbers are ids, and a list of others is a dense row. Further lists are sequences.
  static gserver::SlotType typeOf(const gserver::GivenColumn& column, int64_t layerSize);

  InputSamples(const std::vector<std::string>& slots, std::vector<gserver::SlotType> types);

  void take(Columns columns, RowRange rows) override;

  const std::vector<gserver::SlotType>& slotTypes() const override { return types_; }
  void limitIds(std::vector<gserver::IdLimit> limits) override;

 private:
  void fill(std::span<const gserver::SampleNumber> samples, gserver::Batch& batch) const override;

  std::vector<gserver::SlotType> types_;
  std::vector<gserver::SlotChecker> checkers_;
  std::vector<gserver::Word> words_;
};

}  // namespace trainer
