#include <algorithm>
#include <bit>
#include <cmath>

#include "trainer/serving/held_samples.h"

namespace trainer {
namespace {

using gserver::GivenColumn;
using gserver::SlotKind;
using gserver::Word;

template <class Values>
constexpr bool kIsOfNumbers =
    std::is_arithmetic_v<std::remove_cvref_t<decltype(std::declval<Values>()[0])>>;

// Writes a row as gserver/data/sample_layout.h describes.
template <class Values>
class RowWriter {
 public:
  RowWriter(const GivenColumn& column, Values values, gserver::SlotChecker& checker,
            std::vector<Word>& words)
      : column_(column),
        values_(values),
        checker_(checker),
        type_(checker.slot().type),
        words_(words) {}

  void write(size_t row) {
    row_ = row;
    const size_t first = words_.size();
    writeMember(0, static_cast<int64_t>(column_.placeOf(row)));
    if (const auto fault = checker_.findFault(std::span(words_).subspan(first))) refuse(*fault);
  }

 private:
  void writeMember(size_t level, int64_t member) {
    if (level == column_.starts.size()) return writeItem(member);
    const int64_t first = column_.starts[level][member], end = column_.starts[level][member + 1];
    if (type_.kind == SlotKind::kDense && level + 1 == column_.starts.size()) {
      if (end - first != type_.dim) {
        refuse(fmt::format("has {} values, but the layer's size is {}", end - first, type_.dim));
      }
    } else if (level > 0) {
      words_.push_back(static_cast<Word>(end - first));
    }
    for (int64_t i = first; i < end; ++i) writeMember(level + 1, i);
  }

  void writeItem(int64_t item) {
    if (type_.isSparse()) writeId((*column_.indices)[item]);
    if (type_.kind == SlotKind::kSparseBinary) return;
    const int64_t pick = column_.picks ? (*column_.picks)[item] : item;
    if (pick < 0) refuse("has a missing value");
    if constexpr (std::is_integral_v<typename Values::value_type>) {
      if (type_.kind == SlotKind::kIndex) return writeId(values_[pick]);
    }
    words_.push_back(std::bit_cast<Word>(static_cast<float>(values_[pick])));
  }

  void writeId(std::integral auto id) {
    if (!std::in_range<Word>(id)) refuse(checker_.describeBadId(std::to_string(id)));
    words_.push_back(static_cast<Word>(id));
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    throw math::Error("the input, row {}: column {} {}", row_, gserver::shown(column_.name), fault);
  }

  const GivenColumn& column_;
  Values values_;
  gserver::SlotChecker& checker_;
  gserver::SlotType type_;
  std::vector<Word>& words_;
  size_t row_ = 0;
};

}  // namespace

gserver::SlotType InputSamples::typeOf(const GivenColumn& column, int64_t layerSize) {
  const auto refuse = [&](std::string_view complaint) {
    return math::Error("column {} {}", gserver::shown(column.name), complaint);
  };
  const auto kindOf = [&]<class Values>(const Values& values) -> SlotKind {
    if constexpr (kIsOfNumbers<Values>) {
      if (column.indices) return values.empty() ? SlotKind::kSparseBinary : SlotKind::kSparseFloat;
      return std::is_integral_v<typename Values::value_type> ? SlotKind::kIndex : SlotKind::kDense;
    } else {
      throw refuse(
          "must have numbers: the model was trained through a provider, so it has no vocabularies");
    }
  };
  const SlotKind kind = std::visit(kindOf, column.values);
  size_t levels = column.starts.size();
  if (kind != SlotKind::kIndex && levels > 0) {
    --levels;
  } else if (kind == SlotKind::kDense && layerSize != 1) {
    throw refuse(fmt::format(
        "has a floating-point number in each row, but its layer takes an integer id or {} values",
        layerSize));
  }
  if (levels > 2) throw refuse("has lists that are nested deeper than sub-sequences");
  return {kind, layerSize, static_cast<gserver::SequenceLevel>(levels)};
}

InputSamples::InputSamples(const std::vector<std::string>& slots,
                           std::vector<gserver::SlotType> types)
    : types_(std::move(types)) {
  gserver::SampleLayout layout;
  for (const std::string& name : slots) {
    const int column = static_cast<int>(layout.slots.size());
    const auto& slot = layout.slots.emplace_back(gserver::StoredSlot{name, types_[column], column});
    layout.columnWidths.push_back(slot.hasFixedWidth() ? slot.unit() : layout.kVaries);
  }
  table_.emplace(std::move(layout));
}

void InputSamples::limitIds(std::vector<gserver::IdLimit> limits) {
  for (const gserver::StoredSlot& slot : table_->layout().slots) {
    checkers_.emplace_back(slot, limits[slot.column], false);
  }
}

void InputSamples::take(Columns columns, RowRange rows) {
  table_->clear();
  if (rows.count == 0) return;
  words_.clear();
  for (size_t slot = 0; slot < columns.size(); ++slot) {
    const bool varies = !checkers_[slot].slot().hasFixedWidth();
    const size_t lengths = words_.size();
    if (varies) words_.resize(lengths + rows.count);
    const auto writeAll = [&]<class Values>(const Values& values) {
      if constexpr (kIsOfNumbers<Values>) {
        RowWriter writer(columns[slot], values, checkers_[slot], words_);
        for (size_t i = 0; i < rows.count; ++i) {
          const size_t before = words_.size();
          writer.write(rows.first + i);
          if (!varies) continue;
          const size_t bytes = (words_.size() - before) * sizeof(Word);
          if (bytes > INT32_MAX) throw math::Error("row {} takes over 2 GiB", rows.first + i);
          words_[lengths + i] = static_cast<Word>(bytes);
        }
      }
    };
    std::visit(writeAll, columns[slot].values);
  }
  table_->append(words_, rows.count);
}

void InputSamples::fill(std::span<const gserver::SampleNumber> samples,
                        gserver::Batch& batch) const {
  gserver::gatherAfresh(*table_, samples, batch);
}

}  // namespace trainer
