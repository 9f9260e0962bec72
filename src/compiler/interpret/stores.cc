// Stores to cells, and those who must hear of them: indexes, grids, change tracking and the undo log.
#include "src/compiler/interpret/statements.h"
#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/grid.h"
#include "tidepool/detail/quiet_words.h"

namespace tidepool::interpret {
namespace {

detail::UndoLog& log_of(Running at) { return at.machine.world->ephemeral().undo_log(); }
std::uint32_t id_of(Running at) { return at.operand<detail::RowRef>(0).id; }

bool keep_singleton(Running at) {
  detail::UndoLog& log = log_of(at);
  return !log.is_open() || log.keep_singleton(at.self.number) || at.machine.check(log.status());
}

// Under an undo log each store marks its own row, once the old marks are kept.
bool keep_cell(Running at) {
  detail::UndoLog& log = log_of(at);
  if (!log.is_open()) return true;
  if (!log.keep_cell(at.table(), id_of(at), at.self.cell.column)) return at.machine.check(log.status());
  if (at.table().info().removals) at.table().changes().mark(id_of(at));
  return true;
}

bool store_guarded(Running at) {
  return at.machine.check(at.table().store(id_of(at), at.self.cell.column, at.place_of(1)));
}

// Gives a row whose block is the copy of the cell.
template <bool kIsFirst>
void stage_cell(Running at) {
  at.give(detail::RowRef{at.table().stage(id_of(at), at.self.cell.column, kIsFirst)});
}

bool store_staged(Running at) { return at.machine.check(at.table().store_staged(id_of(at))); }

// The start and the count lie side by side.
detail::Splice splice_of(Running at) {
  const auto range = detail::load<std::array<std::int64_t, 2>>(at.place_of(2));
  return {static_cast<std::size_t>(range[0]), static_cast<std::size_t>(range[1]),
          at.operand<std::string_view>(1)};
}

bool splice_row(Running at) {
  return at.machine.check(at.table().splice(id_of(at), at.self.cell.column, splice_of(at)));
}

bool splice_singleton(Running at) {
  detail::EphemeralStore& store = at.machine.world->ephemeral();
  return at.machine.check(store.splice_singleton(at.self.number, at.self.cell.column, splice_of(at))) &&
         at.machine.check(store.undo_log().status());
}

template <bool (*kStore)(Running)>
bool store_undoably(Running at) {
  const detail::UndoLog& log = log_of(at);
  if (!log.is_open()) return kStore(at);
  if (kStore(at)) return at.machine.check(log.status());
  // The loop that stores may not be the one whose row the failure will be put down to.
  const Status& failure = at.machine.failure;
  if (at.machine.driver_row == id_of(at) || failure.code() == Code::overflow) return false;
  return at.machine.check({failure.code(), detail::concat(failure.message(), " (in row ", id_of(at), " of ",
                                                          at.table().info().name, ")")});
}

bool is_undoing(Running at) { return log_of(at).is_open(); }
void mark_row(Running at) { at.table().changes().mark(id_of(at)); }
void touch_row(Running at) { at.table().touch(id_of(at)); }
void stir_word(Running at) { detail::stir(at.operand<detail::RowRef>(0)); }

struct Drivers {
  const loop::Touch* node = nullptr;
  std::vector<const detail::Table*> tables;
};

void touch_all_rows(Running at) {
  auto& [node, tables] = at.details<Drivers>();
  for (std::size_t i = 0; i < tables.size(); ++i) tables[i] = &at.machine.world->table(node->drivers[i]);
  node->watcher == loop::Touch::Watcher::changes ? at.table().changes().mark_rows_of(tables)
                                                 : at.table().touch_rows_of(*tables[0]);
}

bool refresh_grid(Running at) {
  detail::Grid& grid = at.machine.world->grid(at.self.number, at.details<const loop::RefreshGrid>().grid);
  return grid.refresh() || at.machine.check(grid.out_of_memory());
}

void watch_disabled(Running at) { at.table().changes().watch_disabled(); }

}  // namespace

void compile(Context& context, const loop::Store& node) {
  const loop::Row& row = context.program.rows[node.row];
  const bool is_undoable = context.undoable == Undoable::yes && row.of == loop::Row::Of::table;
  Instruction instruction{
      .operands = {context.values.row(node.row)}, .number = row.source, .cell = {.column = node.cell.column}};
  if (is_undoable) {
    instruction.handler = context.table_of(node.row).kind == TableKind::singleton ? checked<keep_singleton>
                                                                                  : checked<keep_cell>;
    context.out.add(instruction);
  }
  if (!loop::is_guarded(context.catalog, row, node.cell))
    return context.values.store(node.row, node.cell, node.value);
  if (node.from) {
    instruction.handler = context.table_of(node.row).kind == TableKind::singleton ? checked<splice_singleton>
                          : is_undoable ? checked<store_undoably<splice_row>>
                                        : checked<splice_row>;
    instruction.operands[1] = context.values.value(node.value);
    instruction.operands[2] = context.out.new_slot<std::array<std::int64_t, 2>>();
    context.values.evaluate(node.from, instruction.operands[2]);
    context.values.evaluate(node.count, instruction.operands[2] + sizeof(std::int64_t));
  } else if (loop::is_staged(context.catalog, context.program, node)) {
    instruction.handler = node.is_first ? always<stage_cell<true>> : always<stage_cell<false>>;
    instruction.result = context.out.new_slot<detail::RowRef>();
    context.out.add(instruction);
    context.values.store(instruction.result, {.offset = node.cell.offset}, node.cell, node.value);
    if (!node.is_last) return;
    instruction.handler = is_undoable ? checked<store_undoably<store_staged>> : checked<store_staged>;
  } else {
    instruction.handler = is_undoable ? checked<store_undoably<store_guarded>> : checked<store_guarded>;
    instruction.operands[1] = context.values.value(node.value);
  }
  context.out.add(instruction);
}

void compile(Context& context, const loop::Touch& node) {
  const Assembler::Label end = context.out.new_label();
  if (context.undoable == Undoable::yes && node.watcher == loop::Touch::Watcher::changes)
    context.out.add({jump_when<is_undoing, true>}, end);
  if (node.row) {
    constexpr std::array<Instruction::Handler, 3> kByWatcher = {always<touch_row>, always<mark_row>,
                                                                always<stir_word>};
    context.out.add(
        {kByWatcher[static_cast<std::size_t>(node.watcher)], 0, {context.values.row(*node.row)}, node.table});
  } else {
    const Drivers& drivers =
        context.out.keep<Drivers>(Drivers{&node, std::vector<const detail::Table*>(node.drivers.size())});
    context.out.add({.handler = always<touch_all_rows>, .number = node.table, .details = &drivers});
  }
  context.out.place(end);
}

void compile(Context& context, const loop::RefreshGrid& node) {
  context.out.add({.handler = checked<refresh_grid>, .number = node.table, .details = &node});
}

void compile(Context& context, const loop::WatchDisabled& node) {
  context.out.add({.handler = always<watch_disabled>, .number = node.table});
}

}  // namespace tidepool::interpret
