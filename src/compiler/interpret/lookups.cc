// The instructions that find one row.
#include "src/compiler/interpret/cursors.h"
#include "tidepool/detail/codecs.h"

namespace tidepool::interpret {
namespace {

using detail::RowRef;

void find_worst(Running at) { at.give(RowRef{at.buffer<detail::BestRows>().worst()}); }
void find_position(Running at) { at.give(RowRef{at.list().row_at(at.operand<std::int64_t>(0))}); }
void find_shadow(Running at) {
  at.give(RowRef{at.buffer<detail::RowsById>().row_for(at.operand<std::uint32_t>(0))});
}

void find_saved(Running at) {
  at.give(at.machine.world->saved(at.self.number).view().find(at.operand<std::int64_t>(0)));
}

bool read_from_disk(Running at) {
  detail::SavedCursor& cursor = *at.details<Cursor>();
  at.give(cursor.next());
  return at.machine.check(cursor.status());
}

template <bool kSeesDisabled, class Key>
void give_entity(Running at, Key key) {
  at.give(kSeesDisabled ? at.table().find_including_disabled(key) : at.table().find(key));
}
template <bool kSeesDisabled>
void find_by_id(Running at) {
  give_entity<kSeesDisabled>(at, at.operand<std::uint32_t>(0));
}
template <bool kSeesDisabled>
void find_by_handle(Running at) {
  give_entity<kSeesDisabled>(at, detail::handle_from(at.operand<std::uint64_t>(0)));
}
void find_by_stamp(Running at) {
  at.give<RowRef>(
      at.table().view<Layout::aligned>().find_stamped(detail::handle_from(at.operand<std::uint64_t>(0))));
}

Instruction::Handler handler_of(const Context& context, const loop::Find& node) {
  const loop::Row& row = context.program.rows[node.row];
  if (node.by == loop::Find::By::worst) return always<find_worst>;
  if (node.by == loop::Find::By::position) return always<find_position>;
  if (row.of == loop::Row::Of::shadow) return always<find_shadow>;
  const TableInfo& table = context.table_of(node.row);
  if (table.kind == TableKind::persistent) return always<find_saved>;
  if (node.by == loop::Find::By::id)
    return row.including_disabled ? always<find_by_id<true>> : always<find_by_id<false>>;
  if (row.including_disabled) return always<find_by_handle<true>>;
  return detail::has_stamps(table) ? always<find_by_stamp> : always<find_by_handle<false>>;
}

}  // namespace

void compile(Context& context, const loop::Find& node) {
  const loop::Row& row = context.program.rows[node.row];
  const Slot result = context.values.row(node.row);
  const Slot key = node.key ? context.values.value(node.key) : 0;
  if (row.of != loop::Row::Of::table || context.table_of(node.row).residency != Residency::disk)
    return context.out.add({handler_of(context, node), result, {key}, row.source});
  open_cursor(context, node.row, key);
  context.out.add(
      {.handler = checked<read_from_disk>, .result = result, .details = &context.cursor_of(node.row)});
}

}  // namespace tidepool::interpret
