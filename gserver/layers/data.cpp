#include "gserver/engine/unit_selection.h"
#include "gserver/layer_setup.h"
#include "gserver/layers/layer_types.h"

namespace gserver {
namespace {

// Presents one slot of the batch.
class Data final : public Layer {
 public:
  explicit Data(LayerSetup& setup) {
    const NetworkParts& network = setup.network();
    const auto slot =
        std::ranges::find(network.slotNames, setup.config().name()) - network.slotNames.begin();
    const SlotType type = network.slotTypes[slot];
    const int64_t size = setup.config().has_size() ? setup.statedSize() : type.dim;
    if (type.kind != SlotKind::kIndex && type.dim != size) {
      throw math::Error("its size is {}, but the data provider gives it a width of {}", size,
                        type.dim);
    }
    Schema& schema = setup.schema();
    const Rows rows = declareUnits(schema, type.level);
    setup.output(size, rows,
                 type.isSparse()                 ? Signal::Kind::kSparse
                 : type.kind == SlotKind::kIndex ? Signal::Kind::kIds
                                                 : Signal::Kind::kDense);
    Signal& signal = *setup.declaredOutput();
    signal.slot = static_cast<int>(slot);
    if (type.kind == SlotKind::kDense) {
      signal.denseData = schema.addDense(rows.extent, size);
    } else {
      HostEntries& entries = signal.entries;
      entries.count = type.isSparse() ? schema.addExtent() : rows.extent;
      entries.ids = schema.addColumn(entries.count);
      if (type.isSparse()) entries.starts = schema.addStarts(rows.extent);
      if (type.kind == SlotKind::kSparseFloat) entries.weights = schema.addColumn(entries.count);
    }
    signal_ = &signal;
  }

  void plan(BatchPlan& plan) const override {
    const BatchSlot& slot = plan.batch().slots[signal_->slot];
    const auto offer = [&](Table table, const auto& elements) {
      if (table != Table::kNone) plan.borrow(table, elements);
    };
    const Rows& rows = signal_->rows;
    plan.setCount(rows.extent, slot.rows);
    offer(rows.sequences.starts, slot.starts);
    offer(rows.subSequences.starts, slot.subStarts);
    offer(rows.firstSubs, slot.firstSubs);
    if (rows.level == SequenceLevel::kNested) {
      plan.setCount(rows.subSequences.count, std::ssize(slot.subStarts) - 1);
    }
    const HostEntries& entries = signal_->entries;
    offer(signal_->denseData, slot.values);
    offer(entries.ids, slot.ids);
    offer(entries.starts, slot.entryStarts);
    offer(entries.weights, slot.values);
    if (entries.count != Extent::kNone) plan.setCount(entries.count, std::ssize(slot.ids));
  }

  void forward(Step& /*step*/) override {}

 private:
  const Signal* signal_ = nullptr;
};

}  // namespace

std::unique_ptr<Layer> makeData(LayerSetup& setup) { return std::make_unique<Data>(setup); }

}  // namespace gserver
