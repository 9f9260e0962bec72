// Turns each step of a loop's Batches into primitives, and passes their vectors to the part that goes by row.
#include "src/compiler/interpret/batch_compiler.h"

#include <set>

#include "src/compiler/interpret/batch_values.h"
#include "src/compiler/interpret/kernels.h"
#include "src/compiler/interpret/primitives.h"
#include "src/compiler/interpret/signatures.h"
#include "src/compiler/ir/batches.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::interpret {
namespace {

constexpr std::uint32_t kKeyBytes = sizeof(std::uint32_t);

// The instructions of the part that goes by row. Operand 0 is its LaneCursor.

std::uint32_t lane_of(Running at) { return at.state<LaneCursor>().lane; }

bool next_lane(Running at) {
  auto& cursor = at.state<LaneCursor>();
  if (cursor.next == cursor.end) return false;
  cursor.lane = *cursor.next++;
  return true;
}

template <class T>
void import_value(Running at) {
  at.give(Values<T>(at.details<const Vector>())[lane_of(at)]);
}
void import_bit(Running at) { at.give(detail::test_bit(at.details<const Vector>().mask(), lane_of(at))); }
bool has_lane(Running at) { return detail::test_bit(at.details<const Vector>().mask(), lane_of(at)); }

template <RowSource::Form kForm>
void import_row(Running at) {
  const std::uint32_t key = Values<std::uint32_t>(at.details<const Vector>())[lane_of(at)];
  at.give(row_of({kForm, at.self.number}, key, at.machine, at.frame));
}

Instruction::Handler row_importer(RowSource::Form form) {
  switch (form) {
    case RowSource::Form::saved: return always<import_row<RowSource::Form::saved>>;
    case RowSource::Form::buffer: return always<import_row<RowSource::Form::buffer>>;
    case RowSource::Form::shadow: return always<import_row<RowSource::Form::shadow>>;
    case RowSource::Form::events: return always<import_row<RowSource::Form::events>>;
    default: return always<import_row<RowSource::Form::unaligned>>;
  }
}

void blame_row(Running at) { at.machine.driver_row = at.operand<std::int64_t>(0); }
bool took_exit(Running at) { return at.operand<std::uint32_t>(0) == at.self.number; }
void count_places(Running at) { at.give(std::uint64_t{at.hash_table().dense().heads.size()}); }

/// Compiles Batches::by_row. It is made while the prologue is still open, since it may add steps.
class RowPartCompiler {
 public:
  RowPartCompiler(Context& context, BatchValues& values, const loop::Loop& node, Slot exit)
      : context_(context),
        values_(values),
        node_(node),
        part_(context.out.keep<RowPart>(RowPart{.cursor = context.out.new_slot<LaneCursor>(), .exit = exit})),
        visits_(values.mask(node.batches->visits)) {
    for (const loop::RowStep& step : node.batches->by_row)
      pieces_.push_back(gather(step.body, values.mask(step.guard)));
    if (node.drives) blame_ = gather({{loop::Declare{0, position_in(context, node)}}}, visits_);
  }

  void add_step(BatchGraph& graph) const {
    graph.perform({.primitive = run_row_part, .details = &part_}, visits_, reads_);
  }

  /// Adds the labels that it leaves to `exits`.
  void add_instructions(std::vector<loop::LabelId>& exits) {
    const loop::Batches& plan = *node_.batches;
    Assembler& out = context_.out;
    for (const auto& [variable, read] : imports_) context_.values.import(variable, read);
    if (plan.progress) part_.progress = context_.values.declare(*plan.progress);
    const Assembler::Label body = out.new_label();
    const Assembler::Label advance = out.new_label();
    out.link(advance, part_.entry);
    context_.scopes.push_back({Scope::Batch{part_.exit, &exits}});
    out.place(body);
    for (std::size_t i = 0; i < pieces_.size(); ++i) add_piece(pieces_[i], plan.by_row[i].body);
    out.place(advance);
    out.add({repeat_while<next_lane, 0>, 0, {part_.cursor}}, body);
    out.stop();
    context_.scopes.pop_back();
    if (node_.drives) add_blame();
    for (const auto& [variable, read] : imports_) context_.values.end_import(variable);
  }

 private:
  struct Piece {
    const Value* guard = nullptr;
    std::map<loop::RowId, Instruction> rows{};
  };

  Instruction reading(Instruction::Handler handler, const Value* value) {
    reads_.push_back(value);
    return {.handler = handler, .operands = {part_.cursor}, .details = static_cast<const Vector*>(value)};
  }

  // Finds the batch's variables and rows that a block uses.
  Piece gather(const loop::Block& block, const Value* guard) {
    Piece piece{guard};
    reads_.push_back(guard);
    loop::for_each_node(block, [&](const loop::Node& node) {
      const auto number = static_cast<std::uint32_t>(node.number);
      if (node.op == loop::Op::variable) use_variable(number, node.kind);
      if (loop::reads_row(node)) use_row(number, piece);
    });
    loop::for_each_statement(block, [&](const loop::Statement& statement) {
      if (const auto* store = std::get_if<loop::Store>(&statement.node)) use_row(store->row, piece);
      if (const auto* touch = std::get_if<loop::Touch>(&statement.node); touch != nullptr && touch->row)
        use_row(*touch->row, piece);
    });
    return piece;
  }

  void use_variable(loop::VariableId variable, loop::Kind kind) {
    const Value* value = values_.variable(variable);
    if (value == nullptr) return;
    const auto importer = []<class T>(T) -> Instruction::Handler { return always<import_value<T>>; };
    imports_[variable] =
        reading(value->is_mask() ? always<import_bit> : with_size(loop::size_of(kind), importer), value);
  }

  void use_row(loop::RowId id, Piece& piece) {
    const BatchRow* row = values_.row(id);
    if (row == nullptr) return;
    Instruction& import = piece.rows[id] =
        reading(row_importer(row->source.form), values_.keys(id, piece.guard));
    import.result = context_.values.row(id);
    import.number = row->source.number;
  }

  void add_piece(const Piece& piece, const loop::Block& block) {
    const Assembler::Label end = context_.out.new_label();
    if (piece.guard != visits_) context_.out.add(reading(jump_when<has_lane, false>, piece.guard), end);
    for (const auto& [id, import] : piece.rows) context_.out.add(import);
    compile(context_, block);
    context_.out.place(end);
  }

  void add_blame() {
    const Assembler::Label start = context_.out.new_label();
    context_.out.link(start, part_.blame);
    context_.out.place(start);
    add_piece(blame_, {});
    context_.out.add({always<blame_row>, 0, {context_.values.value(position_in(context_, node_))}});
    context_.out.stop();
  }

  Context& context_;
  BatchValues& values_;
  const loop::Loop& node_;
  RowPart& part_;
  const Value* visits_;
  std::vector<Piece> pieces_;
  Piece blame_;
  std::map<loop::VariableId, Instruction> imports_;
  std::vector<const Value*> reads_;
};

/// Compiles the steps of Batches::ahead and Batches::after.
class StepCompiler {
 public:
  StepCompiler(Context& context, BatchGraph& graph, BatchValues& values)
      : context_(context), graph_(graph), values_(values) {}

  void declare_rows(const loop::Loop& node, const BatchSource& source) {
    const auto* listed = std::get_if<ListedSource>(&source);
    if (const auto* counter = std::get_if<loop::Counter>(&node.source))
      values_.declare(counter->variable, values_.own_keys(graph_.live(0)));
    for (const loop::RowId row : loop::rows_of(node)) {
      RowSource rows = source_of(row);
      if (rows.form == RowSource::Form::events) rows.number = listed->listing;
      const bool is_in_run =
          rows.form == (listed != nullptr ? RowSource::Form::saved : RowSource::Form::aligned);
      values_.declare(row, BatchRow{.source = rows, .is_in_run = is_in_run});
    }
    scans_chunks_ = listed == nullptr;
  }

  void add(const loop::BatchStep& step) {
    const Value* guard = values_.mask(step.guard);
    std::visit([&](const auto& node) { this->add(node, guard); }, step.node);
  }

  /// Computes the operands of the steps, which are then ready to be performed.
  std::vector<Step> prepare(const std::vector<loop::BatchStep>& after) {
    std::vector<Step> steps;
    std::set<std::pair<TableIndex, ColumnIndex>> stored;
    for (const loop::BatchStep& step : after) {
      const Value* guard = values_.mask(step.guard);
      const auto* store = std::get_if<loop::Store>(&step.node);
      Step& made =
          steps.emplace_back(store != nullptr ? step_for(*store, guard)
                                              : step_for(std::get<loop::Accumulate>(step.node), guard));
      // A value that is a column in place would change with an earlier step's store.
      const auto* value = static_cast<const Value*>(made.operands[0]);
      if (value->column && stored.contains(*value->column)) made.operands[0] = values_.copy(value, guard);
      if (store != nullptr) stored.emplace(made.rows.number, made.cell.column);
      made.guard = guard;
    }
    return steps;
  }

 private:
  RowSource source_of(loop::RowId id) const {
    using Form = RowSource::Form;
    const loop::Row& row = context_.program.rows[id];
    if (row.of != loop::Row::Of::table)
      return {row.of == loop::Row::Of::shadow ? Form::shadow : Form::buffer, row.source};
    const TableInfo& table = context_.table_of(id);
    if (table.kind == TableKind::ephemeral)
      return {table.layout == Layout::aligned ? Form::aligned : Form::unaligned, row.source};
    return {table.kind == TableKind::persistent ? Form::saved : Form::events, row.source};
  }

  void declare_keyed(loop::RowId row, const Value* keys) {
    values_.declare(row, BatchRow{.source = source_of(row), .keys = keys, .depth = graph_.depth()});
  }

  void add(const loop::Declare& node, const Value* guard) {
    values_.declare(node.variable, node.value, guard);
  }

  void add(const loop::Find& node, const Value* guard) {
    const loop::Row& row = context_.program.rows[node.row];
    const RowSource rows = source_of(node.row);
    const Value* key = values_.lanes(node.key, guard);
    if (rows.form == RowSource::Form::shadow) return declare_keyed(node.row, key);
    // An aligned table has the batch's own entities side by side, so finding them is an AND of bitmaps.
    if (key->is_own_keys && scans_chunks_ && graph_.depth() == 0 && rows.form == RowSource::Form::aligned) {
      const Value* found =
          graph_.compute({.primitive = presence_primitive(row.including_disabled), .rows = rows}, guard, 0);
      return values_.declare(node.row, BatchRow{.source = rows, .found = found, .is_in_run = true});
    }
    const bool has_stamps =
        rows.form == RowSource::Form::aligned && detail::has_stamps(context_.table_of(node.row));
    declare_keyed(node.row, graph_.compute({find_primitive(node, row, rows.form, has_stamps), {key}, rows},
                                           guard, kKeyBytes));
  }

  void add(const loop::Append& node, const Value* guard) {
    const Value* key = values_.lanes(node.key ? node.key : loop::int64(0), guard);
    Value* keys = graph_.new_value(kKeyBytes, guard);
    graph_.perform({.primitive = append_primitive(node.as),
                    .operands = {key},
                    .rows = source_of(node.row),
                    .result = keys},
                   guard);
    declare_keyed(node.row, keys);
  }

  void add(const loop::Group& node, const Value* guard) {
    const RowSource rows = source_of(node.row);
    const Value* places = values_.lanes(node.place ? node.place : loop::highest(loop::Kind::uint64), guard);
    const Value* hashed = node.place ? without_place(places, rows.number, guard) : guard;
    const Value* hashes = values_.lanes(node.hash, hashed);
    auto& grouping = context_.out.keep<Grouping>();
    std::vector<const Value*> parts;
    for (const loop::Field& field : node.key) {
      parts.push_back(values_.lanes(field.value, hashed));
      grouping.key.push_back({parts.back(), context_.layouts.place_of(node.row, field.cell).offset,
                              loop::size_of(field.value->kind)});
    }
    Value* keys = graph_.new_value(kKeyBytes, guard);
    Value* is_new = graph_.new_value(0, guard);
    grouping.is_new = is_new;
    graph_.perform({.primitive = group_rows,
                    .operands = {hashes, places},
                    .rows = rows,
                    .details = &grouping,
                    .result = keys},
                   guard, parts, is_new);
    declare_keyed(node.row, keys);
    values_.declare(node.is_new, is_new);
  }

  // The lanes whose places are beyond a buffer's dense array.
  const Value* without_place(const Value* places, loop::BufferId buffer, const Value* guard) {
    const Slot count = context_.out.new_slot<std::uint64_t>();
    context_.out.add({always<count_places>, count, {}, buffer});
    const Primitive is_beyond =
        graph_.kernels().function(loop::Op::greater_equal, loop::Kind::uint64, loop::Kind::boolean);
    return graph_.compute({is_beyond, {places, values_.uniform(count, loop::Kind::uint64)}}, guard, 0);
  }

  void add(const loop::Store& node, const Value* guard) { graph_.perform(step_for(node, guard), guard); }

  void add(const loop::Accumulate& node, const Value* guard) {
    const Step step = step_for(node, guard);
    graph_.perform(step, guard);
    if (node.overflowed) values_.declare(*node.overflowed, static_cast<const Value*>(step.result));
  }

  void add(const loop::Expand& node, const Value* guard) {
    auto& expansion = context_.out.keep<Expansion>();
    const auto [row, key] = match(
        node.source, [](const loop::HashedRows& source) { return std::pair(source.row, source.hash); },
        [&](const loop::IndexRows& source) {
          expansion = {nullptr, source.index, source.descending,
                       context_.program.rows[source.row].including_disabled, source.equal[0]->kind};
          return std::pair(source.row, source.equal[0]);
        });
    const RowSource rows = source_of(row);
    graph_.perform({.primitive = expand_primitive(rows.form),
                    .operands = {values_.lanes(key, guard)},
                    .rows = rows,
                    .details = &expansion,
                    .result = graph_.new_value(kKeyBytes, guard)},
                   guard);
    expansion.pairs = &graph_.add_batch();
    values_.declare(row, BatchRow{.source = rows, .depth = graph_.depth()});
  }

  Step step_for(const loop::Store& node, const Value* guard) {
    const BatchRow& row = *values_.row(node.row);
    const loop::Kind kind = loop::kind_of(node.cell.type);
    Step step{scatter_primitive(kind),
              {values_.lanes(node.value, guard)},
              row.source,
              context_.layouts.place_of(node.row, node.cell)};
    if (values_.is_in_run(row)) {
      step.primitive = store_primitive(kind);
      step.mover =
          graph_.kernels().storer(kind, step.cell.stride, step.cell.offset % detail::kBlockAlignment);
    } else {
      step.operands[1] = values_.keys(node.row, guard);
    }
    return step;
  }

  Step step_for(const loop::Accumulate& node, const Value* guard) {
    const auto number = static_cast<std::uint32_t>(node.total->number);
    Step step{.operands = {values_.lanes(node.term, guard)}};
    if (node.total->op == loop::Op::variable) {
      step.rows = {RowSource::Form::variable, context_.values.slot_of(number)};
    } else {
      const BatchRow* row = values_.row(number);
      step.rows =
          row != nullptr ? row->source : RowSource{RowSource::Form::outer_row, context_.values.row(number)};
      step.cell = context_.layouts.place_of(number, node.total->cell);
      if (row != nullptr) step.operands[1] = values_.keys(number, guard);
    }
    step.primitive =
        accumulate_primitive(node.op, node.total->kind, step.rows.form, node.overflowed.has_value());
    if (node.overflowed) step.result = graph_.new_value(0, guard);
    return step;
  }

  Context& context_;
  BatchGraph& graph_;
  BatchValues& values_;
  bool scans_chunks_ = false;
};

bool stores_to_table(const loop::Program& program, const loop::Block& body) {
  bool found = false;
  loop::for_each_statement(body, [&](const loop::Statement& statement) {
    const auto* store = std::get_if<loop::Store>(&statement.node);
    found |= store != nullptr && program.rows[store->row].of == loop::Row::Of::table;
  });
  return found;
}

BatchLoop& new_batch_loop(Context& context, const loop::Loop& node, const BatchSource& source) {
  auto& made = context.out.keep<BatchLoop>();
  made.source = source;
  if (const std::vector<loop::RowId> rows = loop::rows_of(node); !rows.empty())
    made.table = {context.program.rows[rows[0]].source, context.program.rows[rows[0]].including_disabled};
  made.fewest_rows = node.batches->fewest_rows;
  made.starts_small = node.batches->starts_small;
  made.stores_undoably = context.undoable == Undoable::yes && stores_to_table(context.program, node.body);
  made.exit = context.out.new_slot<std::uint32_t>();
  made.memory = &context.batch_memory;
  return made;
}

// Adds the prologue and the part that goes by row. Returns the labels that the latter leaves.
std::vector<loop::LabelId> compile_parts(Context& context, const loop::Loop& node, BatchLoop& made) {
  const loop::Batches& plan = *node.batches;
  BatchGraph graph(made, context.out.keep<std::deque<Value>>(), *best_kernels());
  BatchValues values(context, graph);
  StepCompiler steps(context, graph, values);
  steps.declare_rows(node, made.source);
  for (const loop::BatchStep& step : plan.ahead) steps.add(step);
  const std::vector<Step> after = steps.prepare(plan.after);
  std::optional<RowPartCompiler> rows;
  if (!plan.by_row.empty()) rows.emplace(context, values, node, made.exit).add_step(graph);
  for (const Step& step : after) graph.perform(step, static_cast<const Value*>(step.guard));
  context.out.stop();
  made.repeats_prologue = values.lags();
  made.batches.front().drives = node.drives;

  // This loop's vectors go after those of the loops inside it.
  const std::size_t earlier_bytes = std::exchange(context.nested_batch_bytes, 0);
  std::vector<loop::LabelId> exits;
  if (rows) rows->add_instructions(exits);
  context.nested_batch_bytes = std::max(earlier_bytes, graph.finish(context.nested_batch_bytes));
  context.batch_memory.reserve(context.nested_batch_bytes);
  return exits;
}

}  // namespace

bool can_run_batches() { return best_kernels() != nullptr; }

void compile_batches(Context& context, const loop::Loop& node, const BatchSource& source, LoopLabels labels) {
  Assembler& out = context.out;
  BatchLoop& made = new_batch_loop(context, node, source);
  const Assembler::Label prologue = out.new_label();
  const Assembler::Label finished = out.new_label();
  out.add({.handler = run_batches, .details = &made}, labels.by_row);
  out.jump(finished);
  out.link(prologue, made.prologue);
  out.place(prologue);
  const std::vector<loop::LabelId> exits = compile_parts(context, node, made);
  out.place(finished);
  for (std::uint32_t i = 0; i < exits.size(); ++i) {
    const Assembler::Label next = out.new_label();
    out.add({jump_when<took_exit, false>, 0, {made.exit}, i + 1}, next);
    compile(context, loop::Leave{exits[i]});
    out.place(next);
  }
  out.jump(labels.end);
}

}  // namespace tidepool::interpret
