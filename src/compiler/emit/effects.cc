// Effects and yielded rows as C++.
#include "src/compiler/emit/routine_writer.h"

namespace tidepool::emit {

using detail::concat;
using Action = loop::Effect::Action;

void RoutineWriter::write_record(const std::string& name, const loop::Record& record,
                                 const std::vector<loop::Field>& fields) {
  out_.line("alignas(8) std::array<std::byte, ", record.size, "> ", name, "{};");
  for (const loop::Field& field : fields)
    out_.line(in_bytes(name + ".data()", record.offsets[field.cell.column], field.cell, text(field.value)),
              ";");
}

void RoutineWriter::write(const loop::Yield& node) {
  if (program_.role == loop::Program::Role::condition)
    return out_.line("return ", text(node.fields[0].value), ";");
  const std::string row = identifiers_.local("row");
  if (signature_.row == "RecordBytes") {
    write_record(row, program_.outputs, node.fields);
    return out_.line("sink({", row, ".data()});");
  }
  out_.line(signature_.row, " ", row, ";");
  for (const loop::Field& field : node.fields)
    out_.line(member(row, program_.outputs, field.cell, text(field.value)), ";");
  out_.line("sink(", row, ");");
}

void RoutineWriter::write(const loop::Call& node) {
  const std::string name = identifiers_.local("call");
  write_record(name, node.arguments, node.fields);
  try_status(concat("world.calls().push(", node.command, ", ", name, ".data())"));
}

void RoutineWriter::fill(const loop::Effect& node, const std::string& record) {
  if (node.zeroed) out_.line("std::memset(", record, ", 0, ", cells_.layout(node.table).record.size, ");");
  for (const loop::Field& field : node.fields) {
    const std::string cell = cells_.name(node.table, field.cell);
    const std::string value = text(field.value);
    out_.line(cell, "::put(", record, ", ", value, extra(field.cell, ", "), ");");
  }
}

void RoutineWriter::write(const loop::Effect& node) {
  if (program_.role == loop::Program::Role::command) return save(node);
  if (node.action != Action::send_event) return record(node);
  const std::string& log = outboxes_.at(node.table);
  const std::string event = identifiers_.local("event");
  out_.line("std::byte* const ", event, " = ", log, ".append();");
  fail_unless(event, log + ".out_of_memory()");
  fill(node, event);
}

void RoutineWriter::record(const loop::Effect& node) {
  const std::string& table = tables_.at(node.table).table;
  const std::string target = node.target ? text(node.target) : "";
  const std::string subject = concat(table, ", handle_from(", target, ")");
  const auto check = [&](const std::string& succeeded) {
    fail_unless(succeeded, "commands.out_of_memory()");
  };
  switch (node.action) {
    case Action::delete_row: return check(concat("commands.delete_row(", subject, ")"));
    case Action::enable: return check(concat("commands.set_enabled(", subject, ", true)"));
    case Action::disable: return check(concat("commands.set_enabled(", subject, ", false)"));
    case Action::delete_entity:
      return check(concat("commands.delete_entity(", catalog_.tables[node.table].domain, ", handle_from(",
                          target, "))"));
    default: break;
  }
  if (node.origin)
    check(concat("commands.inherit_scene(", tables_.at(node.origin_table).table,
                 ", static_cast<std::uint32_t>(", text(node.origin), "))"));
  const std::string name = identifiers_.local("new_" + catalog_.tables[node.table].name);
  const bool is_alone = node.action == Action::insert && !node.result && !node.target;
  const std::string call =
      is_alone ? concat("insert_alone(", node.table, ", ", cells_.layout(node.table).record.size, ")")
      : node.action == Action::upsert ? concat("upsert(", subject, ")")
      : node.action == Action::merge  ? concat("upsert(", subject, ", scalar::", merge_name(node.merge), ")")
      : node.target                   ? concat("insert_at(", table, ", ", target, ")")
                                      : concat("insert(", table, ")");
  const std::string record = node.action == Action::upsert || is_alone ? name : name + ".record";
  out_.line("const auto ", name, " = commands.", call, ";");
  check(record);
  fill(node, record);
  for (const loop::Field& field : node.captures) {
    const std::uint32_t offset = program_.merges[node.merge].arguments.offsets[field.cell.column];
    out_.line(in_bytes(name + ".captures", offset, field.cell, text(field.value)), ";");
  }
  if (node.result)
    out_.line("const std::uint64_t ", variables_[*node.result], " = index_key(", name, ".handle);");
}

void RoutineWriter::save(const loop::Effect& node) {
  const std::string& table = tables_.at(node.table).table;
  if (node.action == Action::save_erase)
    return try_status(concat(table, ".erase(", text(node.target), ").status()"));
  const std::string name = identifiers_.local("new_" + catalog_.tables[node.table].name);
  const std::string record = name + ".data()";
  out_.line("alignas(8) std::array<std::byte, ", cells_.layout(node.table).record.size, "> ", name, "{};");
  if (node.action == Action::save_update) out_.line(table, ".read(", rows_[node.row], ", ", record, ");");
  fill(node, record);
  if (node.action == Action::send_event)
    return try_status(concat("transaction.send(", node.table, ", ", record, ")"));
  if (node.action == Action::save_update) return try_status(concat(table, ".update(", record, ")"));
  const std::string inserted = identifiers_.local("inserted");
  out_.line("const Result<std::int64_t> ", inserted, " = ", table, ".insert(", record,
            node.action == Action::save_new ? ", true);" : ", false);");
  fail_unless(inserted, inserted + ".status()");
  if (node.result) out_.line("const std::int64_t ", variables_[*node.result], " = *", inserted, ";");
}

}  // namespace tidepool::emit
