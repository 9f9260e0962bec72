// The steps for variables, branches, stores and scratch buffers.
#include "src/compiler/interpret/steps.h"

#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/concat.h"

namespace tidepool::interpret {
namespace {

constexpr std::size_t kBytesInAStep = 16;

Flow place_row(Machine& machine, loop::RowId row, std::byte* record) {
  machine.rows[row].block = record;
  return record != nullptr ? kNext : check(machine, machine.workspace->out_of_memory());
}

}  // namespace

StepCompiler::StepCompiler(const Catalog& catalog, const loop::Program& program, Undoable undoable)
    : catalog_(catalog), program_(program), undoable_(undoable), terms_(catalog, program) {}

StepCompiler::~StepCompiler() = default;

Step StepCompiler::compile(const loop::Block& block) {
  std::vector<Step> steps;
  for (const loop::Statement& statement : block) {
    steps.push_back(std::visit([&](const auto& node) { return this->compile(node); }, statement.node));
  }
  return in_turn(std::move(steps));
}

Step in_turn(std::vector<Step> steps) {
  if (steps.size() == 1) return std::move(steps.front());
  return [steps = std::move(steps)](Machine& machine) {
    for (const Step& step : steps) {
      if (const Flow flow = step(machine); flow != kNext) return flow;
    }
    return kNext;
  };
}

Step StepCompiler::compile(const loop::Declare& node) {
  return compile(loop::Assign{node.variable, node.value});
}

Step StepCompiler::compile(const loop::Assign& node) {
  return [variable = node.variable, &value = terms_.compile(node.value)](Machine& machine) {
    machine.variables[variable] = value(machine);
    return kNext;
  };
}

Step StepCompiler::compile(const loop::MakeText& node) {
  return [&node, &first = terms_.compile(node.operands[0]),
          &second = terms_.compile(node.operands[1])](Machine& machine) {
    std::string_view text;
    Status made = machine.workspace->make_text(text, first(machine).as<std::string_view>(),
                                               second(machine).as<std::string_view>(),
                                               static_cast<detail::TextCase>(node.function));
    machine.variables[node.variable] = Slot::of(text);
    return made.ok() ? spend(machine, text.size() / kBytesInAStep) : check(machine, std::move(made));
  };
}

Step StepCompiler::compile(const loop::ReleaseText& /*node*/) {
  return [](Machine& machine) {
    machine.workspace->release_text();
    return kNext;
  };
}

Step StepCompiler::compile(const loop::Store& node) {
  const loop::Row& row = program_.rows[node.row];
  if (undoable_ == Undoable::no || row.of != loop::Row::Of::table) return store(node);
  if (catalog_.tables[row.source].kind == TableKind::singleton) {
    return [table = row.source, write = store(node)](Machine& machine) {
      detail::UndoLog& log = machine.world->ephemeral().undo_log();
      return !log.is_open() || log.keep_singleton(table) ? write(machine) : check(machine, log.status());
    };
  }
  if (catalog_.tables[row.source].kind != TableKind::ephemeral) return store(node);
  return [&node, &row, write = store(node)](Machine& machine) {
    detail::UndoLog& log = machine.world->ephemeral().undo_log();
    if (!log.is_open()) return write(machine);
    const detail::Table& table = machine.world->table(row.source);
    const std::uint32_t id = machine.rows[node.row].id;
    if (!log.keep_cell(table, id, node.cell.column)) return check(machine, log.status());
    if (table.info().removals) table.changes().mark(id);
    if (write(machine) == kNext) return check(machine, log.status());
    // The loop that stores may not be the one whose row the failure will be put down to.
    if (machine.driver_row == id) return kFailed;
    return check(machine, {machine.failure.code(), detail::concat(machine.failure.message(), " (in row ", id,
                                                                  " of ", table.info().name, ")")});
  };
}

Step StepCompiler::store(const loop::Store& node) {
  const loop::Row& row = program_.rows[node.row];
  const Term& value = terms_.compile(node.value);
  if (loop::is_guarded(catalog_, row, node.cell)) {
    return [&node, &value, table = row.source](Machine& machine) {
      const Slot key = value(machine);
      return check(machine, machine.world->table(table).store(machine.rows[node.row].id, node.cell.column,
                                                              reinterpret_cast<const std::byte*>(&key.bits)));
    };
  }
  return [id = node.row, &value, address = terms_.address(node.row, node.cell)](Machine& machine) {
    address.write(address.in(machine.rows[id], machine), value(machine));
    return kNext;
  };
}

Step StepCompiler::compile(const loop::If& node) {
  const Term& condition = terms_.compile(node.condition);
  if (node.otherwise.empty()) {
    return [&condition, then = compile(node.then)](Machine& machine) {
      return condition(machine).as<bool>() ? then(machine) : kNext;
    };
  }
  return [&condition, then = compile(node.then), otherwise = compile(node.otherwise)](Machine& machine) {
    return condition(machine).as<bool>() ? then(machine) : otherwise(machine);
  };
}

Step StepCompiler::compile(const loop::Fail& node) {
  if (node.view)
    return
        [view = *node.view](Machine& machine) { return check(machine, machine.world->saved(view).status()); };
  return [&node](Machine& machine) { return check(machine, {node.code, node.message, node.name}); };
}

Step StepCompiler::compile(const loop::Section& node) {
  return [left = kLeave + node.label, body = compile(node.body)](Machine& machine) {
    const Flow flow = body(machine);
    return flow == left ? kNext : flow;
  };
}

Step StepCompiler::compile(const loop::Leave& node) {
  return [left = kLeave + node.label](Machine&) { return left; };
}

Step StepCompiler::compile(const loop::Reset& node) {
  return [&node, size = terms_.row_size_of(node.buffer), use = program_.buffers[node.buffer].use,
          keep = node.keep ? &terms_.compile(node.keep) : nullptr](Machine& machine) {
    using Use = loop::Buffer::Use;
    const detail::Workspace& space = *machine.workspace;
    switch (use) {
      case Use::list: space.buffer<detail::RowList>(node.buffer).reset(size); break;
      case Use::hash_table: space.buffer<detail::RowHashTable>(node.buffer).reset(size); break;
      case Use::best_rows:
        space.buffer<detail::BestRows>(node.buffer).reset(size, (*keep)(machine).as<std::int64_t>());
        break;
      case Use::integer_set: space.buffer<detail::IntegerSet>(node.buffer).reset(); break;
      case Use::rows_by_id: space.buffer<detail::RowsById>(node.buffer).reset(size); break;
    }
    if (node.places != 0) space.buffer<detail::RowHashTable>(node.buffer).make_dense(node.places);
    return spend(machine, node.places / kBytesInAStep);
  };
}

Step StepCompiler::compile(const loop::Append& node) {
  return [&node, id = program_.rows[node.row].source,
          use = program_.buffers[program_.rows[node.row].source].use,
          key = node.key ? &terms_.compile(node.key) : nullptr](Machine& machine) {
    const detail::Workspace& space = *machine.workspace;
    switch (node.as) {
      case loop::Append::As::plain: return place_row(machine, node.row, list_of(space, use, id).append());
      case loop::Append::As::hashed:
        return place_row(machine, node.row,
                         space.buffer<detail::RowHashTable>(id).append((*key)(machine).bits));
      case loop::Append::As::candidate:
        return place_row(machine, node.row, space.buffer<detail::BestRows>(id).candidate());
      case loop::Append::As::member:
        return place_row(machine, node.row,
                         space.buffer<detail::IntegerSet>(id).add_member((*key)(machine).as<std::int64_t>()));
      case loop::Append::As::shadow: break;
    }
    return place_row(machine, node.row,
                     space.buffer<detail::RowsById>(id).append_for((*key)(machine).as<std::uint32_t>()));
  };
}

Step StepCompiler::compile(const loop::FindOrAppend& node) {
  return [row = node.row, id = program_.rows[node.row].source, &hash = terms_.compile(node.hash),
          &matches = terms_.compile(node.matches), initialise = compile(node.initialise),
          dense = node.place ? &terms_.compile(node.place) : nullptr](Machine& machine) {
    auto& buffer = machine.workspace->buffer<detail::RowHashTable>(id);
    if (const std::uint64_t place = dense != nullptr ? (*dense)(machine).bits : 0;
        buffer.dense().has_place(place)) {
      machine.rows[row].block = buffer.dense().find_at<std::byte>(place, buffer.row_size());
      if (machine.rows[row]) return kNext;
      return place_row(machine, row, buffer.append_at(place)) == kNext ? initialise(machine) : kFailed;
    }
    const std::uint64_t code = hash(machine).bits;
    const std::byte* found = buffer.find<std::byte>(code, [&](std::byte* record) {
      machine.rows[row].block = record;
      return matches(machine).as<bool>();
    });
    if (found != nullptr) return kNext;
    return place_row(machine, row, buffer.append(code)) == kNext ? initialise(machine) : kFailed;
  };
}

Step StepCompiler::compile(const loop::Sort& node) {
  using Form = detail::SortField::Form;
  std::vector<detail::SortField> fields;
  for (const loop::Sort::Key& key : node.keys) {
    const loop::Kind kind = program_.buffers[node.buffer].fields[key.field].kind;
    fields.push_back({terms_.offset_of(node.buffer, key.field), loop::size_of(kind),
                      kind == loop::Kind::text ? Form::text_cell
                      : loop::is_signed(kind)  ? Form::signed_integer
                                               : Form::unsigned_integer,
                      key.descending});
  }
  return [id = node.buffer, use = program_.buffers[node.buffer].use, fields](Machine& machine) {
    detail::RowList& buffer = list_of(*machine.workspace, use, id);
    if (spend(machine, buffer.size()) != kNext) return kFailed;
    return buffer.sort(fields) ? kNext : check(machine, machine.workspace->out_of_memory());
  };
}

Step StepCompiler::compile(const loop::Admit& node) {
  return [&node, id = program_.rows[node.first].source,
          &before = terms_.compile(node.before)](Machine& machine) {
    machine.workspace->buffer<detail::BestRows>(id).admit<std::byte>(
        [&](std::byte* first, std::byte* second) {
          machine.rows[node.first].block = first;
          machine.rows[node.second].block = second;
          return before(machine).as<bool>();
        });
    return kNext;
  };
}

Step StepCompiler::compile(const loop::Mark& node) {
  return [&node](Machine& machine) {
    machine.meters.note(node);
    return kNext;
  };
}

}  // namespace tidepool::interpret
