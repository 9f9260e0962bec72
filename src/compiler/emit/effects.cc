// Effects, upkeep and yielded rows as C++.
#include "src/compiler/emit/effects.h"

#include <algorithm>

#include "src/compiler/emit/initialisers.h"

namespace tidepool::emit {

using detail::concat;
using Action = loop::Effect::Action;

void EffectWriter::write_record(const std::string& name, const loop::Record& record,
                                const std::vector<loop::Field>& fields) {
  out_.line("alignas(8) std::array<std::byte, ", record.size, "> ", name, "{};");
  for (const loop::Field& field : fields)
    out_.line(exprs_.in_bytes(name + ".data()", record.offsets[field.cell.column], field.cell,
                              exprs_.text(field.value)),
              ";");
}

void EffectWriter::write(const loop::Yield& node) {
  if (locals_.program().role == loop::Program::Role::condition)
    return out_.line("return ", exprs_.text(node.fields[0].value), ";");
  const std::string row = locals_.fresh("row");
  if (locals_.signature().row == "RecordBytes") {
    write_record(row, locals_.program().outputs, node.fields);
    return out_.line("sink({", row, ".data()});");
  }
  out_.line(locals_.signature().row, " ", row, ";");
  for (const loop::Field& field : node.fields)
    out_.line(exprs_.member(row, locals_.program().outputs, field.cell, exprs_.text(field.value)), ";");
  out_.line("sink(", row, ");");
}

void EffectWriter::write(const loop::Call& node) {
  const std::string name = locals_.fresh("call");
  write_record(name, node.arguments, node.fields);
  failures_.pass_on(concat("world.calls().push(", node.command, ", ", name, ".data())"));
}

void EffectWriter::fill(const loop::Effect& node, const std::string& record) {
  if (node.zeroed)
    out_.line("std::memset(", record, ", 0, ", locals_.cells().layout(node.table).record.size, ");");
  for (const loop::Field& field : node.fields) {
    const std::string cell = locals_.cells().name(node.table, field.cell);
    const std::string value = exprs_.text(field.value);
    out_.line(cell, "::put(", record, ", ", value, exprs_.extra(field.cell, ", "), ");");
  }
}

void EffectWriter::write(const loop::Effect& node) {
  if (locals_.program().role == loop::Program::Role::command) return save(node);
  if (node.action != Action::send_event) return record(node);
  const std::string& log = locals_.outbox(node.table);
  const std::string event = locals_.fresh("event");
  out_.line("std::byte* const ", event, " = ", log, ".append();");
  failures_.fail_unless(event, log + ".out_of_memory()");
  fill(node, event);
  if (!locals_.cells().layout(node.table).text_columns.empty()) failures_.pass_on(log + ".keep_text()");
}

void EffectWriter::record(const loop::Effect& node) {
  const std::string& table = locals_.table(node.table).table;
  const std::string target = node.target ? exprs_.text(node.target) : "";
  const std::string subject = concat(table, ", handle_from(", target, ")");
  const DomainIndex domain = locals_.catalog().tables[node.table].domain;
  const std::string entity = concat(domain, ", handle_from(", target, ")");
  const auto check = [&](const std::string& succeeded) {
    failures_.fail_unless(succeeded, "commands.out_of_memory()");
  };
  switch (node.action) {
    case Action::delete_row: return check(concat("commands.delete_row(", subject, ")"));
    case Action::enable: return check(concat("commands.set_enabled(", subject, ", true)"));
    case Action::disable: return check(concat("commands.set_enabled(", subject, ", false)"));
    case Action::delete_entity: return check(concat("commands.delete_entity(", entity, ")"));
    case Action::enable_entity: return check(concat("commands.set_entity_enabled(", entity, ", true)"));
    case Action::disable_entity: return check(concat("commands.set_entity_enabled(", entity, ", false)"));
    case Action::clone: {
      const std::string copy = node.result ? locals_.variable(*node.result) : locals_.fresh("copy");
      out_.line("const std::uint64_t ", copy, " = index_key(commands.clone(", domain, ", {handle_from(",
                target, ")}));");
      return check(concat("(", copy, " != 0)"));
    }
    default: break;
  }
  if (node.origin)
    check(concat("commands.inherit_scene(", locals_.table(node.origin_table).table,
                 ", static_cast<std::uint32_t>(", exprs_.text(node.origin), "))"));
  const std::string name = locals_.fresh("new_" + locals_.catalog().tables[node.table].name);
  const bool is_alone = node.action == Action::insert && !node.result && !node.target;
  const std::string call = is_alone                        ? concat("insert_alone(", node.table, ", ",
                                                                    locals_.cells().layout(node.table).record.size, ")")
                           : node.action == Action::upsert ? concat("upsert(", subject, ")")
                           : node.action == Action::merge
                               ? concat("upsert(", subject, ", scalar::", locals_.merge(node.merge), ")")
                           : node.target ? concat("insert_at(", table, ", ", target, ")")
                                         : concat("insert(", table, ")");
  const std::string record = node.action == Action::upsert || is_alone ? name : name + ".record";
  out_.line("const auto ", name, " = commands.", call, ";");
  check(record);
  fill(node, record);
  for (const loop::Field& field : node.captures) {
    const std::uint32_t offset = locals_.program().merges[node.merge].arguments.offsets[field.cell.column];
    out_.line(exprs_.in_bytes(name + ".captures", offset, field.cell, exprs_.text(field.value)), ";");
  }
  const auto is_text = [](const loop::Field& field) { return field.cell.type.is_unbounded(); };
  if (!locals_.cells().layout(node.table).text_columns.empty() || std::ranges::any_of(node.captures, is_text))
    failures_.pass_on(concat("commands.keep_text(", table, ", ", record, ")"));
  if (node.result)
    out_.line("const std::uint64_t ", locals_.variable(*node.result), " = index_key(", name, ".handle);");
}

void EffectWriter::save(const loop::Effect& node) {
  const std::string& table = locals_.table(node.table).table;
  if (node.action == Action::check_keys) return failures_.pass_on(table + ".check_keys()");
  if (node.action == Action::save_erase)
    return failures_.pass_on(concat(table, ".erase(", exprs_.text(node.target), ").status()"));
  const std::string name = locals_.fresh("new_" + locals_.catalog().tables[node.table].name);
  const std::string record = name + ".data()";
  out_.line("alignas(8) std::array<std::byte, ", locals_.cells().layout(node.table).record.size, "> ", name,
            "{};");
  if (node.action == Action::save_update)
    out_.line(table, ".read(", locals_.row(node.row), ", ", record, ");");
  fill(node, record);
  if (node.action == Action::send_event)
    return failures_.pass_on(concat("transaction.send(", node.table, ", ", record, ")"));
  if (node.action == Action::save_update)
    return failures_.pass_on(concat(table, ".update(", record, ", KeyCheck::deferred)"));
  const std::string inserted = locals_.fresh("inserted");
  out_.line("const Result<std::int64_t> ", inserted, " = ", table, ".insert(", record,
            node.action == Action::save_new ? ", true" : ", false", ", KeyCheck::deferred);");
  failures_.fail_unless(inserted, inserted + ".status()");
  if (node.result) out_.line("const std::int64_t ", locals_.variable(*node.result), " = *", inserted, ";");
}

void EffectWriter::write(const loop::RefreshGrid& node) {
  const std::string grid = concat(locals_.table(node.table).table, ".grid(", node.grid, ")");
  failures_.fail_unless(grid + ".refresh()", grid + ".out_of_memory()");
}

void EffectWriter::write(const loop::WatchDisabled& node) {
  out_.line("world.table(", node.table, ").changes().watch_disabled();");
}

void EffectWriter::write(const loop::Touch& node) {
  if (node.watcher == loop::Touch::Watcher::quiet_words)
    return out_.line("detail::stir(", locals_.row(*node.row), ");");
  const std::string& table = locals_.table(node.table).table;
  const bool marks = node.watcher == loop::Touch::Watcher::changes;
  if (node.row)
    return out_.line(table, marks ? ".changes().mark(" : ".touch(", locals_.row(*node.row), ".id);");
  if (!marks) return out_.line(table, ".touch_rows_of(", locals_.table(node.drivers[0]).table, ");");
  const auto address = [&](TableIndex driver) { return "&" + locals_.table(driver).table; };
  out_.line(table, ".changes().mark_rows_of(std::array<const Table*, ", node.drivers.size(), ">",
            braced(node.drivers, address), ");");
}

}  // namespace tidepool::emit
