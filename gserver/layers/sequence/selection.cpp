// Layers whose output is pieces of their input, laid end to end. The indices that name the pieces
// may be data or computed; a row that is picked several times gets the sum of the gradients.
#include <optional>

#include "gserver/layers/sequence/sequence_layers.h"
#include "gserver/layers/sequence/table_program.h"

namespace gserver {
namespace {

class Selection : public Layer {
 public:
  void plan(BatchPlan& plan) const final {
    for (const EqualCounts& counts : indexRows_) counts.check(plan);
    for (const TableProgram& program : programs_) program.plan(plan);
    ownerOf_.plan(plan);
    pieceOf_->plan(plan);
  }

  void inspect(const BatchResults& results) final {
    for (const TableProgram& program : programs_) program.inspect(results);
  }

  void forward(Step& step) final {
    for (const TableProgram& program : programs_) program.record(step);
    step.map(kernels::piecesForward, assign(step.value(*y_)), step.value(x_), pieceOf_->view(step),
             step.table(pieces_.starts), step.table(sources_));
  }

  void backward(Step& step) final {
    if (!x_.needsGradient) return;
    step.map(kernels::piecesBackward, step.toGradient(x_), step.gradient(*y_), ownerOf_.view(step),
             step.table(firstPieces_), step.table(pieces_.starts), step.table(sources_));
  }

 protected:
  // Each piece lies within one of the spans that `ownersOf` gives.
  Selection(LayerSetup& setup, const Spans& (*ownersOf)(const Signal&))
      : x_(setup.values(0)),
        owners_(ownersOf(x_)),
        ownerOf_(setup.schema(), x_.rows.extent, owners_) {}

  // An input with a row for each owner.
  const Signal& indices(LayerSetup& setup, int input) {
    const Signal& signal = setup.unmatchedInput(input);
    indexRows_.push_back(requireRowForEach(setup, signal, owners_));
    return signal;
  }

  // Declares what a kernel that places the pieces writes, for up to `most` pieces to an owner.
  TableProgram& addPlacement(LayerSetup& setup, std::initializer_list<TableProgram::Operand> inputs,
                             TableProgram::Complaint complaint, int64_t most) {
    TableProgram& program = programs_.emplace_back(setup, inputs, complaint);
    rows_ = program.addExtent(
        [this, most](const BatchPlan& plan) { return most * plan.count(x_.rows.extent); });
    pieces_.starts = program.addStarts(pieces_.count);
    sources_ = program.addColumn(pieces_.count);
    pieceOf_.emplace(setup.schema(), rows_, pieces_);
    return program;
  }

  // Pieces from `firsts` to `lasts`, of which one may be null. See kernels::placePieces.
  void addListedPieces(LayerSetup& setup, const Signal* firsts, const Signal* lasts, Table starts,
                       Table unitStarts, TableProgram::Complaint complaint) {
    const Signal& list = firsts != nullptr ? *firsts : *lasts;
    const Signal& other = lasts != nullptr ? *lasts : *firsts;
    requireValues(list);
    requireValues(other, list.width);
    if (&list == &other && list.kind == Signal::Kind::kDense &&
        list.entries.starts != Table::kNone) {
      pieces_.count = list.entries.count;  // see BestSteps
      firstPieces_ = list.entries.starts;
    } else {
      TableProgram& counting = programs_.emplace_back(TableProgram(setup, {firsts, lasts}));
      pieces_.count = counting.addExtent([this, most = list.width](const BatchPlan& plan) {
        return most * plan.count(owners_.count);
      });
      firstPieces_ = counting.addStarts(owners_.count);
      counting.add(PADDLE_TABLE_KERNEL(countPieces), firstPieces_, pieces_.count, firsts, lasts,
                   owners_.count, static_cast<int>(list.width));
    }
    addPlacement(setup, {firsts, lasts, starts, unitStarts}, complaint, list.width)
        .add(PADDLE_TABLE_KERNEL(placePieces), pieces_.starts, sources_, rows_, {}, firsts, lasts,
             firstPieces_, starts, unitStarts, owners_.count);
  }

  // y[s] = table[indices[s]], for each sample.
  Table lookUp(LayerSetup& setup, Table table, Table indices) {
    const Extent samples = x_.rows.sequences.count;
    TableProgram& program = programs_.emplace_back(TableProgram(setup, {table, indices}));
    const Table found = program.addStarts(samples);
    program.add(PADDLE_TABLE_KERNEL(lookUpStarts), found, table, indices, samples);
    return found;
  }

  void outputAsSequences(LayerSetup& setup) {
    y_ = &setup.output(x_.width, {rows_, SequenceLevel::kSequence, pieces_});
  }

  void outputAsSubSequences(LayerSetup& setup, Table firstSubs) {
    const Spans samples{x_.rows.sequences.count, lookUp(setup, pieces_.starts, firstSubs)};
    y_ = &setup.output(x_.width, {rows_, SequenceLevel::kNested, samples, pieces_, firstSubs});
  }

  const Signal& x_;
  Spans owners_;
  Spans pieces_;
  Extent rows_ = Extent::kNone;
  Table sources_ = Table::kNone;      // each piece's first row of x
  Table firstPieces_ = Table::kNone;  // absent if each owner has one piece

 private:
  std::vector<EqualCounts> indexRows_;
  std::deque<TableProgram> programs_;
  SpanOfRows ownerOf_;
  std::optional<SpanOfRows> pieceOf_;
  const Signal* y_ = nullptr;
};

// Rows [offset, offset + size) of each sequence, given as two ids.
class Stretch final : public Selection {
 public:
  explicit Stretch(LayerSetup& setup) : Selection(setup, sequencesOf) {
    const Signal* offsets = &indices(setup, 1);
    const Signal* sizes = &indices(setup, 2);
    for (const Signal* ids : {offsets, sizes}) setup.network().requireIds(*ids, INT32_MAX, false);
    pieces_.count = owners_.count;
    addPlacement(setup, {offsets, sizes, owners_.starts}, complain, 1)
        .add(PADDLE_TABLE_KERNEL(placeStretches), pieces_.starts, sources_, rows_, {}, offsets,
             sizes, owners_.starts, owners_.count);
    outputAsSequences(setup);
  }

 private:
  static std::string complain(float offset, float size, float rows) {
    return fmt::format("the offset is {} and the size {}, but it has {} row(s)", offset, size,
                       rows);
  }
};

// Slices of each innermost span, with both ends included. Each becomes such a span itself.
class SequenceSlices final : public Selection {
 public:
  explicit SequenceSlices(LayerSetup& setup) : Selection(setup, innermostSpansOf) {
    const Signal* firsts = &indices(setup, 1);
    const Signal* lasts = setup.inputCount() > 2 ? &indices(setup, 2) : nullptr;
    if (lasts == nullptr && !setup.config().select_first()) std::swap(firsts, lasts);
    addListedPieces(setup, firsts, lasts, owners_.starts, Table::kNone, complain);
    if (x_.rows.level == SequenceLevel::kNested) {
      outputAsSubSequences(setup, lookUp(setup, firstPieces_, x_.rows.firstSubs));
    } else {
      outputAsSequences(setup);
    }
  }

 private:
  static std::string complain(float first, float last, float rows) {
    return fmt::format("a slice goes from row {} to row {}, but it has {} row(s), counted from 0",
                       first, last, rows);
  }
};

// The listed sub-sequences of each sample.
class SubSequenceChoice final : public Selection {
 public:
  explicit SubSequenceChoice(LayerSetup& setup) : Selection(setup, sequencesOf) {
    const Signal* chosen = &indices(setup, 1);
    addListedPieces(setup, chosen, chosen, x_.rows.firstSubs, subSequencesOf(x_).starts, complain);
    outputAsSubSequences(setup, firstPieces_);
  }

 private:
  static std::string complain(float chosen, float /*again*/, float available) {
    return fmt::format("sub-sequence {} is selected, but it has {}, counted from 0", chosen,
                       available);
  }
};

}  // namespace

std::unique_ptr<Layer> makeStretch(LayerSetup& setup) { return std::make_unique<Stretch>(setup); }
std::unique_ptr<Layer> makeSequenceSlices(LayerSetup& setup) {
  return std::make_unique<SequenceSlices>(setup);
}
std::unique_ptr<Layer> makeSubSequenceChoice(LayerSetup& setup) {
  return std::make_unique<SubSequenceChoice>(setup);
}

}  // namespace gserver
