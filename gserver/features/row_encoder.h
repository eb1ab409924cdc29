#pragma once

#include <optional>
#include <vector>

#include "gserver/features/keys.h"

namespace gserver {

// What is stored of each row: a feature, or something that features are later made from.
struct Encoded {
  enum class Kind {
    kFeature,
    kSideRow,  // the row of a side table, or its row count if it has none
    kUser,     // a number, or -1
    kItem,
    kTime  // a double; it and the item are unknown where a file lacks the column
  };
  Kind kind = Kind::kFeature;
  const Feature* feature = nullptr;
  int32_t table = 0;
  bool isRequired = false;  // a key with no side row is an error

  static Encoded of(const Feature& feature) { return {Kind::kFeature, &feature}; }
};

// The result of encoding a block, with the room for making it.
struct EncodedRows {
  std::vector<Word> words;  // as SampleTable::append takes them

 private:
  friend class RowEncoder;
  // Where one word of every row comes from.
  struct WordSource {
    const uint16_t* codes = nullptr;  // or null for the first word in all rows
    std::vector<Word> words;          // by code
  };
  std::vector<WordSource> sources;
  CellList keys;
  Tokens tokens;
  EntryKeys::Groups groups;
  std::vector<int32_t> ids;
  std::vector<std::pair<int32_t, uint32_t>> rowEntries;
  std::vector<double> times;
};

// Turns blocks into samples. Lists of ids are stored bare, and `shapeIds` gives them their form.
class RowEncoder {
 public:
  RowEncoder(const FittedFeatures& fitted, std::vector<Encoded> outputs);

  // A slot for each output.
  const SampleLayout& layout() const { return layout_; }
  // Several threads may call it at once.
  void encode(const SelectedBlock& block, EncodedRows& rows) const;

 private:
  using WordSource = EncodedRows::WordSource;
  struct Output : Encoded {
    bool isRepeat = false;  // it shares the words of an earlier one
    std::vector<ColumnKeys> keys;
    std::optional<EntryKeys> entries;
  };

  void place(Output& output);
  void readFeature(const Output& output, const LoadedBlock& block, WordSource* sources,
                   CellList& room) const;
  void readKey(const Output& output, const LoadedBlock& block, WordSource& source) const;
  void readTime(const LoadedBlock& block, WordSource* sources, std::vector<double>& times) const;
  void appendTokens(const Feature& feature, const SelectedBlock& block, EncodedRows& rows) const;
  void appendEntries(const Output& output, const SelectedBlock& block, EncodedRows& rows) const;
  static void interleave(const SelectedBlock& block, EncodedRows& rows);

  const FittedFeatures& fitted_;
  std::vector<Output> outputs_;
  SampleLayout layout_;
};

// Completes a slot of lists of ids. `slot.starts` has each sample's first id, unless the feature is
// fields, of which all samples have as many.
void shapeIds(const Feature& feature, int32_t samples, BatchSlot& slot);

}  // namespace gserver
