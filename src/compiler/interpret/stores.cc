// Stores to cells, and those who must hear of them: indexes, grids, change tracking and the undo log.
#include "src/compiler/interpret/statements.h"
#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/grid.h"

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
  if (detail::is_bytes(at.table().info().columns[at.self.cell.column].type.kind))
    return at.machine.check(
        at.table().store_text(id_of(at), at.self.cell.column, at.operand<std::string_view>(1)));
  return at.machine.check(at.table().store(id_of(at), at.self.cell.column, at.place_of(1)));
}

/// A scalar's place in a struct or an array, before the offset of an element that is chosen at run time.
struct CellPart {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

bool store_guarded_part(Running at) {
  const auto& part = at.details<const CellPart>();
  return at.machine.check(at.table().store_part(id_of(at), at.self.cell.column,
                                                part.offset + at.operand<std::int64_t>(2),
                                                {at.place_of(1), part.size}));
}

template <bool (*kStore)(Running)>
bool store_undoably(Running at) {
  const detail::UndoLog& log = log_of(at);
  if (!log.is_open()) return kStore(at);
  if (kStore(at)) return at.machine.check(log.status());
  // The loop that stores may not be the one whose row the failure will be put down to.
  if (at.machine.driver_row == id_of(at)) return false;
  const Status& failure = at.machine.failure;
  return at.machine.check({failure.code(), detail::concat(failure.message(), " (in row ", id_of(at), " of ",
                                                          at.table().info().name, ")")});
}

bool is_undoing(Running at) { return log_of(at).is_open(); }
void mark_row(Running at) { at.table().changes().mark(id_of(at)); }
void touch_row(Running at) { at.table().touch(id_of(at)); }

struct Drivers {
  const loop::Touch* node = nullptr;
  std::vector<const detail::Table*> tables;
};

void touch_all_rows(Running at) {
  auto& [node, tables] = at.details<Drivers>();
  for (std::size_t i = 0; i < tables.size(); ++i) tables[i] = &at.machine.world->table(node->drivers[i]);
  node->marks ? at.table().changes().mark_rows_of(tables) : at.table().touch_rows_of(*tables[0]);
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
  if (context.table_of(node.row).columns[node.cell.column].type.is_composite()) {
    const auto& part = context.out.keep<CellPart>(
        CellPart{node.cell.offset, detail::extent_of(context.catalog, node.cell.type).size});
    instruction.handler =
        is_undoable ? checked<store_undoably<store_guarded_part>> : checked<store_guarded_part>;
    instruction.details = &part;
    instruction.operands[1] = context.out.new_slot(part.size);
    context.values.fill(instruction.operands[1], {0}, {{{.type = node.cell.type}, node.value}});
    instruction.operands[2] =
        node.cell.extra ? context.values.value(node.cell.extra) : context.out.new_slot<std::int64_t>();
  } else {
    instruction.handler = is_undoable ? checked<store_undoably<store_guarded>> : checked<store_guarded>;
    instruction.operands[1] = context.values.value(node.value);
  }
  context.out.add(instruction);
}

void compile(Context& context, const loop::Touch& node) {
  const Assembler::Label end = context.out.new_label();
  if (context.undoable == Undoable::yes && node.marks) context.out.add({jump_when<is_undoing, true>}, end);
  if (node.row) {
    context.out.add(
        {node.marks ? always<mark_row> : always<touch_row>, 0, {context.values.row(*node.row)}, node.table});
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
