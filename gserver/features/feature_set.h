#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gserver/data/data_provider.h"
#include "gserver/features/files/read_options.h"
#include "gserver/features/given_column.h"

namespace gserver {

struct FittedFeatures;
class ParsedFiles;

enum class Entity { kUser, kItem };

// Users and items are numbered from 0, apart from any feature's ids: those of the training rows,
// of the held-out rows and of side tables all have a number. -1 is one that has none.
struct UserItem {
  int32_t user = -1;
  int32_t item = -1;
};

// What a feature's value follows from.
struct FeatureSources {
  bool user = false;   // the user's column, side tables and history
  bool item = false;   // the item's column, side tables and share
  bool other = false;  // any other column, so that a pair of user and item cannot supply it
};

// All that was learnt from the training data: vocabularies, statistics, side tables and histories.
// Copies share it, and so do providers. A feature has the name of the data layer that it feeds.
class FeatureSet {
 public:
  explicit FeatureSet(std::shared_ptr<const FittedFeatures> fitted) : fitted_(std::move(fitted)) {}

  std::string toBytes() const;
  // Throws an Error that begins with `origin` if the bytes are damaged or of a later version.
  static FeatureSet fromBytes(std::string_view bytes, const std::string& origin);

  // "key=value", to add to --config_args when the config is evaluated again.
  std::string configArgument() const;

  std::vector<std::string> names() const;
  // These throw an Error if there is no such feature. `dim` is the size of its data layer.
  SlotType slotType(const std::string& feature) const;
  FeatureSources sources(const std::string& feature) const;
  // The text of each id, by id. It is "<unknown>" for an unknown row, and "column=text" in fields.
  // There are none if the feature is hashed or has no ids.
  std::vector<std::string> keys(const std::string& feature) const;
  // The id of a text that is spelt as `keys` does: the unknown one if it has no other.
  int32_t idOf(const std::string& feature, std::string_view key) const;

  // Empty if the config names none.
  const std::string& column(Entity entity) const;
  // The category feature of that column, or empty.
  std::string featureOf(Entity entity) const;
  int32_t count(Entity entity) const;
  std::string_view keyOf(Entity entity, int32_t number) const;
  int32_t numberOf(Entity entity, std::string_view key) const;  // or -1
  // Whether training rows or a side table tell the model of it. If not, only held-out rows have it,
  // and the model takes it for an unknown one.
  bool isDescribed(Entity entity, int32_t number) const;
  // The numbers of all such.
  std::vector<int32_t> described(Entity entity) const;
  // Ascending and distinct. Held-out rows include those of validation files, never of test files.
  std::span<const int32_t> seenItems(int32_t user, bool withHeldOut) const;

  // Files to predict. They have the format of the training files, and need only the columns of the
  // features in `slots`. Rows of empty cells are kept.
  std::shared_ptr<const ParsedFiles> parse(const std::vector<std::string>& files,
                                           const std::vector<std::string>& slots,
                                           const ReadOptions& options) const;
  // The user's and the item's columns for the pairs. They point into `room`.
  std::array<GivenColumn, 2> columnsOf(std::span<const UserItem> pairs,
                                       std::vector<Cell>& room) const;

  const std::shared_ptr<const FittedFeatures>& fitted() const { return fitted_; }

 private:
  std::shared_ptr<const FittedFeatures> fitted_;
};

}  // namespace gserver
