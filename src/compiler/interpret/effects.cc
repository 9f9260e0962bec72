// The steps that hand records to the runtime or to the caller.
#include "src/compiler/interpret/executable.h"
#include "tidepool/detail/codecs.h"

namespace tidepool::interpret {

using Action = loop::Effect::Action;

/// Writes some fields of a record.
struct StepCompiler::Filler {
  std::vector<std::pair<Address, const Term*>> fields;
  /// The bytes to clear first.
  std::size_t zeroed = 0;

  void operator()(Machine& machine, std::byte* record) const {
    if (zeroed != 0) std::memset(record, 0, zeroed);
    for (const auto& [address, value] : fields)
      address.write(address.in({record}, machine), (*value)(machine));
  }
};

struct StepCompiler::Merging {
  Merging(const Catalog& catalog, const loop::Program& program, Undoable undoable)
      : code(catalog, program, nullptr, undoable),
        handle_offsets(loop::handle_offsets_of(catalog, program.arguments)) {}

  static Status apply(void* context, detail::Table& /*table*/, detail::RowRef row,
                      const std::byte* captures) {
    auto& self = *static_cast<Merging*>(context);
    return self.code.merge(*self.world, row, captures);
  }

  Executable code;
  std::vector<std::uint32_t> handle_offsets;
  detail::World* world = nullptr;
  detail::Merge merge;
};

StepCompiler::Filler StepCompiler::filler(const std::vector<loop::Field>& fields,
                                          const std::vector<std::uint32_t>& column_offsets) {
  Filler fill;
  for (const loop::Field& field : fields) {
    fill.fields.emplace_back(terms_.address_in_record(column_offsets[field.cell.column], field.cell),
                             &terms_.compile(field.value));
  }
  return fill;
}

Step StepCompiler::compile(const loop::Yield& node) {
  return [fill = filler(node.fields, program_.outputs.offsets),
          row = std::vector<std::byte>(program_.outputs.size)](Machine& machine) mutable {
    fill(machine, row.data());
    (*machine.sink)(row.data());
    return kNext;
  };
}

Step StepCompiler::compile(const loop::Call& node) {
  return [&node, fill = filler(node.fields, node.arguments.offsets),
          arguments = std::vector<std::byte>(node.arguments.size)](Machine& machine) mutable {
    fill(machine, arguments.data());
    return check(machine, machine.world->calls().push(node.command, arguments.data()));
  };
}

Step StepCompiler::compile(const loop::Effect& node) {
  const detail::TableLayout& layout = terms_.layout_of(node.table);
  std::vector<std::uint32_t> offsets;
  offsets.reserve(layout.columns.size());
  for (const detail::ColumnLayout& column : layout.columns) offsets.push_back(column.record_offset);
  Filler fill = filler(node.fields, offsets);
  fill.zeroed = node.zeroed ? layout.record.size : 0;
  if (program_.role == loop::Program::Role::command) return save(node, std::move(fill));
  if (node.action != Action::send_event) return record(node, std::move(fill));
  return [table = node.table, fill = std::move(fill)](Machine& machine) {
    detail::EventLog& log = machine.run->outbox(table);
    std::byte* event = log.append();
    if (event == nullptr) return check(machine, log.out_of_memory());
    fill(machine, event);
    return kNext;
  };
}

Step StepCompiler::record(const loop::Effect& node, Filler fill) {
  Merging* merging = nullptr;
  Filler capture;
  if (node.action == Action::merge) {
    const loop::Program& program = program_.merges[node.merge];
    merging = merges_.emplace_back(std::make_shared<Merging>(catalog_, program, undoable_)).get();
    merging->merge = {&Merging::apply, merging, program.arguments.size, merging->handle_offsets};
    capture = filler(node.captures, program.arguments.offsets);
  }
  const Term* target = node.target ? &terms_.compile(node.target) : nullptr;
  const Term* origin = node.origin ? &terms_.compile(node.origin) : nullptr;
  return [&node, target, origin, merging, fill = std::move(fill),
          capture = std::move(capture)](Machine& machine) {
    detail::CommandBuffer& commands = machine.run->commands();
    const detail::Table& table = machine.world->table(node.table);
    const Slot aim = target != nullptr ? (*target)(machine) : Slot();
    const detail::RawHandle entity = detail::handle_from(aim.bits);
    const auto filled = [&](std::byte* record) { return record != nullptr && (fill(machine, record), true); };
    bool recorded = false;
    if (node.action == Action::insert) {
      if (origin != nullptr && !commands.inherit_scene(machine.world->table(node.origin_table),
                                                       (*origin)(machine).as<std::uint32_t>()))
        return check(machine, commands.out_of_memory());
      const auto insertion =
          target != nullptr ? commands.insert_at(table, aim.as<std::int32_t>()) : commands.insert(table);
      recorded = filled(insertion.record);
      if (node.result) machine.variables[*node.result] = Slot::of(detail::index_key(insertion.handle));
    } else if (node.action == Action::upsert) {
      recorded = filled(commands.upsert(table, entity));
    } else if (node.action == Action::merge) {
      merging->world = machine.world;
      const detail::CommandBuffer::Merging places = commands.upsert(table, entity, merging->merge);
      recorded = filled(places.record);
      if (recorded) capture(machine, places.captures);
    } else if (node.action == Action::delete_row) {
      recorded = commands.delete_row(table, entity);
    } else if (node.action == Action::delete_entity) {
      recorded = commands.delete_entity(table.info().domain, entity);
    } else {
      recorded = commands.set_enabled(table, entity, node.action == Action::enable);
    }
    return recorded ? kNext : check(machine, commands.out_of_memory());
  };
}

Step StepCompiler::save(const loop::Effect& node, Filler fill) {
  const Term* target = node.target ? &terms_.compile(node.target) : nullptr;
  return [&node, target, fill = std::move(fill),
          record = std::vector<std::byte>(terms_.layout_of(node.table).record.size + 1)](
             Machine& machine) mutable {
    if (node.action == Action::save_update)
      machine.world->saved(node.table).read(machine.rows[node.row], record.data());
    fill(machine, record.data());
    if (node.action == Action::send_event)
      return check(machine, machine.transaction->send(node.table, record.data()));
    detail::SavedTable& table = machine.world->saved(node.table);
    if (node.action == Action::save_update) return check(machine, table.update(record.data()));
    if (node.action == Action::save_erase)
      return check(machine, table.erase((*target)(machine).as<std::int64_t>()).status());
    const Result<std::int64_t> id = table.insert(record.data(), node.action == Action::save_new);
    if (id && node.result) machine.variables[*node.result] = Slot::of(*id);
    return check(machine, id.status());
  };
}

}  // namespace tidepool::interpret
