#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "gserver/data/sample_table.h"
#include "gserver/data/slot_checker.h"

namespace binding {

// Gives each batch that a script feeds it, once.
class FedBatch final : public gserver::DataProvider {
 public:
  explicit FedBatch(const gserver::SampleLayout& layout);

  // `parts` are what a Python `Encoder` took of the samples. Throws an Error that names the first
  // bad sample, counting from 0, and its slot.
  void feed(std::span<const std::string_view> parts, size_t samples);
  // Lets a resumed pass skip so many batches.
  void offerToSkip(int64_t batches) { offered_ = batches; }
  const gserver::SlotChecker& checker(size_t slot) const { return checkers_.at(slot); }

  const std::vector<gserver::SlotType>& slotTypes() const override { return types_; }
  void limitIds(std::vector<gserver::IdLimit> limits) override;
  void startPass(int64_t /*batchSize*/, uint64_t /*shuffleSeed*/) override {}
  int draw(int most) override;
  void assemble(int drawn, gserver::Batch& batch) const override;
  std::optional<int64_t> passWeight() const override { return std::nullopt; }

 private:
  gserver::SampleTable table_;
  std::vector<gserver::SlotType> types_;
  std::vector<gserver::SlotChecker> checkers_;
  std::vector<gserver::Word> chunk_;
  std::vector<gserver::SampleNumber> numbers_;  // 0, 1, 2, ...
  int64_t offered_ = 0;
};

}  // namespace binding
