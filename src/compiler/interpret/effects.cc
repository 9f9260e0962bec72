// The instructions that hand records to the runtime or to the caller. Each record is put together in the
// frame, where the fields that no instruction writes stay zero.
#include "src/compiler/interpret/statements.h"
#include "tidepool/detail/codecs.h"

namespace tidepool::interpret {
namespace {

using Action = loop::Effect::Action;

// An effect's operands.
constexpr std::size_t kRecord = 0;
constexpr std::size_t kTarget = 1;
constexpr std::size_t kCaptures = 2;

/// The `else set` of an upsert, for the boundary to call.
struct Merging {
  Merging(const Catalog& catalog, const loop::Program& program, Undoable undoable)
      : code(catalog, program, nullptr, undoable),
        handle_offsets(loop::handle_offsets_of(catalog, program.arguments)),
        text_offsets(loop::text_offsets_of(program.arguments)),
        merge{apply, this, program.arguments.size, handle_offsets, text_offsets} {}

  static Status apply(void* context, detail::Table& /*table*/, detail::RowRef row,
                      const std::byte* captures) {
    auto& self = *static_cast<Merging*>(context);
    return self.code.merge(*self.world, row, captures);
  }

  Executable code;
  std::vector<std::uint32_t> handle_offsets;
  std::vector<std::uint32_t> text_offsets;
  detail::Merge merge;
  detail::World* world = nullptr;
};

detail::CommandBuffer& commands_of(Running at) { return at.machine.run->commands(); }
detail::RawHandle target_of(Running at) { return detail::handle_from(at.operand<std::uint64_t>(kTarget)); }
bool was_recorded(Running at, bool has_room) {
  return has_room || at.machine.check(commands_of(at).out_of_memory());
}
bool copy_record(Running at, std::byte* to, bool captures_text = false) {
  if (to == nullptr) return was_recorded(at, false);
  const detail::Table& table = at.table();
  std::memcpy(to, at.place_of(kRecord), table.layout().record.size);
  return (table.layout().text_columns.empty() && !captures_text) ||
         at.machine.check(commands_of(at).keep_text(table, to));
}

bool send_event(Running at) {
  return at.machine.check(at.machine.run->outbox(at.self.number).send(at.place_of(kRecord)));
}

bool inherit_scene(Running at) {
  return was_recorded(at, commands_of(at).inherit_scene(at.table(), at.operand<std::uint32_t>(0)));
}

bool finish_insert(Running at, detail::CommandBuffer::Insertion insertion) {
  at.give(detail::index_key(insertion.handle));
  return copy_record(at, insertion.record);
}
bool insert_row(Running at) { return finish_insert(at, commands_of(at).insert(at.table())); }
bool insert_at_id(Running at) {
  return finish_insert(at, commands_of(at).insert_at(at.table(), at.operand<std::int32_t>(kTarget)));
}
bool insert_alone(Running at) {
  return copy_record(at, commands_of(at).insert_alone(at.self.number, at.table().layout().record.size));
}
bool upsert_row(Running at) { return copy_record(at, commands_of(at).upsert(at.table(), target_of(at))); }

bool merge_row(Running at) {
  auto& merging = at.details<Merging>();
  merging.world = at.machine.world;
  const detail::CommandBuffer::Merging places =
      commands_of(at).upsert(at.table(), target_of(at), merging.merge);
  if (places.record != nullptr)
    std::memcpy(places.captures, at.place_of(kCaptures), merging.merge.capture_size);
  return copy_record(at, places.record, !merging.text_offsets.empty());
}

bool delete_row(Running at) {
  return was_recorded(at, commands_of(at).delete_row(at.table(), target_of(at)));
}
bool delete_entity(Running at) {
  return was_recorded(at, commands_of(at).delete_entity(at.table().info().domain, target_of(at)));
}
template <bool kEnabled>
bool switch_row(Running at) {
  return was_recorded(at, commands_of(at).set_enabled(at.table(), target_of(at), kEnabled));
}

template <bool kEnabled>
bool switch_entity(Running at) {
  return was_recorded(at,
                      commands_of(at).set_entity_enabled(at.table().info().domain, target_of(at), kEnabled));
}
bool clone_entity(Running at) {
  const detail::RawHandle copy = commands_of(at).clone(at.table().info().domain, {target_of(at)});
  at.give(detail::index_key(copy));
  return was_recorded(at, static_cast<bool>(copy));
}

detail::SavedTable& saved_of(Running at) { return at.machine.world->saved(at.self.number); }
bool send_at_commit(Running at) {
  return at.machine.check(at.machine.transaction->send(at.self.number, at.place_of(kRecord)));
}
void read_saved_row(Running at) { saved_of(at).read(at.operand<detail::RowRef>(1), at.place_of(kRecord)); }
bool save_update(Running at) {
  return at.machine.check(saved_of(at).update(at.place_of(kRecord), detail::KeyCheck::deferred));
}
bool check_keys(Running at) { return at.machine.check(saved_of(at).check_keys()); }
bool save_erase(Running at) {
  return at.machine.check(saved_of(at).erase(at.operand<std::int64_t>(kTarget)).status());
}
template <bool kAssignsId>
bool save_insert(Running at) {
  const Result<std::int64_t> id =
      saved_of(at).insert(at.place_of(kRecord), kAssignsId, detail::KeyCheck::deferred);
  if (id) at.give(*id);
  return at.machine.check(id.status());
}

Instruction::Handler handler_of(const loop::Effect& node, loop::Program::Role role) {
  switch (node.action) {
    case Action::send_event:
      return role == loop::Program::Role::command ? checked<send_at_commit> : checked<send_event>;
    case Action::insert:
      return node.target ? checked<insert_at_id> : node.result ? checked<insert_row> : checked<insert_alone>;
    case Action::upsert: return checked<upsert_row>;
    case Action::merge: return checked<merge_row>;
    case Action::delete_row: return checked<delete_row>;
    case Action::delete_entity: return checked<delete_entity>;
    case Action::enable: return checked<switch_row<true>>;
    case Action::disable: return checked<switch_row<false>>;
    case Action::enable_entity: return checked<switch_entity<true>>;
    case Action::disable_entity: return checked<switch_entity<false>>;
    case Action::clone: return checked<clone_entity>;
    case Action::save_new: return checked<save_insert<true>>;
    case Action::save_insert: return checked<save_insert<false>>;
    case Action::save_update: return checked<save_update>;
    case Action::check_keys: return checked<check_keys>;
    case Action::save_erase: break;
  }
  return checked<save_erase>;
}

bool queue_call(Running at) {
  return at.machine.check(
      at.machine.world->calls().push(at.details<const loop::Call>().signature, at.place_of(kRecord)));
}

void print_line(Running at) { at.machine.world->log(LogLevel::print, at.operand<std::string_view>(0)); }
void give_back(Running at) { at.machine.run->give_back(at.operand<std::string_view>(0)); }

void yield_row(Running at) { (*at.machine.sink)(at.place_of(kRecord)); }

Slot new_record(Context& context, const loop::Record& layout, const std::vector<loop::Field>& fields) {
  const Slot record = context.out.new_slot(layout.size);
  context.values.fill(record, layout.offsets, fields);
  return record;
}

Slot new_table_record(Context& context, const loop::Effect& node) {
  const detail::TableLayout& layout = context.layouts.of_table(node.table);
  std::vector<std::uint32_t> offsets;
  offsets.reserve(layout.columns.size());
  for (const detail::ColumnLayout& column : layout.columns) offsets.push_back(column.record_offset);
  const Slot record = context.out.new_slot(layout.record.size);
  if (node.action == Action::save_update)
    context.out.add({always<read_saved_row>, 0, {record, context.values.row(node.row)}, node.table});
  context.values.fill(record, offsets, node.fields);
  return record;
}

}  // namespace

void compile(Context& context, const loop::Effect& node) {
  Instruction instruction{.handler = handler_of(node, context.program.role), .number = node.table};
  instruction.operands[kRecord] = new_table_record(context, node);
  if (node.target) instruction.operands[kTarget] = context.values.value(node.target);
  if (node.action == Action::merge) {
    const loop::Program& merge = context.program.merges[node.merge];
    instruction.operands[kCaptures] = new_record(context, merge.arguments, node.captures);
    instruction.details = &context.out.keep<Merging>(context.catalog, merge, context.undoable);
  }
  if (node.origin)
    context.out.add({checked<inherit_scene>, 0, {context.values.value(node.origin)}, node.origin_table});
  instruction.result =
      node.result ? context.values.declare(*node.result) : context.out.new_slot<std::uint64_t>();
  context.out.add(instruction);
}

void compile(Context& context, const loop::Call& node) {
  context.out.add({.handler = checked<queue_call>,
                   .operands = {new_record(context, node.arguments, node.fields)},
                   .details = &node});
}

void compile(Context& context, const loop::Tell& node) {
  context.out.add({node.to == loop::Tell::To::log ? always<print_line> : always<give_back>,
                   0,
                   {context.values.value(node.text)}});
}

void foresee(Context& context, const loop::Yield& node) {
  const loop::Record& outputs = context.program.outputs;
  const Slot record = context.next_record = context.out.new_slot(outputs.size);
  for (const auto& [cell, value] : node.fields) {
    if (value->op == loop::Op::variable && is_plain(cell.type) && !cell.extra)
      context.next_cells[static_cast<loop::VariableId>(value->number)] =
          record + outputs.offsets[cell.column] + cell.offset;
  }
}

void compile(Context& context, const loop::Yield& node) {
  context.values.fill(context.next_record, context.program.outputs.offsets, node.fields);
  context.out.add({always<yield_row>, 0, {context.next_record}});
  context.next_cells.clear();
}

}  // namespace tidepool::interpret
