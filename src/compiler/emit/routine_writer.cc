// A function's outline, and its statements for variables, branches, stores and scratch buffers.
#include "src/compiler/emit/routine_writer.h"

#include <algorithm>
#include <array>

#include "src/compiler/emit/names.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using Role = loop::Program::Role;
using Of = loop::Row::Of;

bool is_scheduled(Role role) { return role == Role::system || role == Role::condition; }

bool only_fails(const loop::If& branch) {
  return branch.then.size() == 1 && std::holds_alternative<loop::Fail>(branch.then[0].node);
}

bool reads_time(const loop::Program& program) {
  bool reads = false;
  loop::for_each_statement(program.body, [&](const loop::Statement& statement) {
    loop::for_each_expr(statement, [&](const loop::Expr& expr) {
      loop::for_each_node(expr, [&](const loop::Node& node) { reads |= node.op == loop::Op::frame; });
    });
  });
  return reads;
}

}  // namespace

RoutineWriter::RoutineWriter(CodeWriter& out, const Catalog& catalog, const loop::Program& program,
                             Signature signature, CellNames& cells, bool use_vectors)
    : out_(out),
      catalog_(catalog),
      program_(program),
      signature_(std::move(signature)),
      cells_(cells),
      use_vectors_(use_vectors) {
  for (const loop::Row& row : program.rows)
    rows_.push_back(row.of == Of::arguments ? "arguments" : identifiers_.local(row.name));
  // Only the variables that are still declared get a name, so that the good ones are not used up.
  variables_.resize(program.variables.size());
  loop::for_each_statement(program.body, [&](const loop::Statement& statement) {
    const std::optional<loop::VariableId> variable = loop::declared_variable(statement);
    if (variable && variables_[*variable].empty())
      variables_[*variable] = identifiers_.local(program.variables[*variable].name);
  });
  for (const loop::Buffer& buffer : program.buffers) {
    buffers_.push_back(identifiers_.local(buffer.name));
    buffer_types_.push_back(concat("Row_", signature_.name, "_", buffer_types_.size()));
    Identifiers members;
    std::vector<std::string>& fields = fields_.emplace_back();
    for (const loop::Variable& field : buffer.fields) fields.push_back(members.local(field.name));
  }
}

std::string RoutineWriter::merge_name(std::size_t position) const {
  return concat("merge", position, "_", signature_.name);
}

void RoutineWriter::write_support() {
  for (std::size_t i = 0; i < program_.buffers.size(); ++i) {
    const loop::Buffer& buffer = program_.buffers[i];
    if (buffer.shadow_size != 0) continue;
    out_.blank();
    out_.open("struct ", buffer_types_[i]);
    for (std::size_t field = 0; field < buffer.fields.size(); ++field) {
      out_.line(cpp_kind(buffer.fields[field].kind), " ", fields_[i][field], ";");
    }
    out_.close(";");
  }
  for (std::size_t i = 0; i < program_.merges.size(); ++i) {
    const loop::Program& merge = program_.merges[i];
    RoutineWriter(out_, catalog_, merge, {"apply_" + merge_name(i)}, cells_, false).write_function();
    std::string offsets;
    const std::vector<std::uint32_t> handles = loop::handle_offsets_of(catalog_, merge.arguments);
    for (const std::uint32_t offset : handles) offsets += concat(offsets.empty() ? "" : ", ", offset);
    out_.line("constexpr std::array<std::uint32_t, ", handles.size(), "> handles_", merge_name(i), " = {",
              offsets, "};");
    out_.line("constexpr Merge ", merge_name(i), " = {apply_", merge_name(i), ", nullptr, ",
              merge.arguments.size, ", handles_", merge_name(i), "};");
  }
}

void RoutineWriter::write_function() {
  const std::string arguments = signature_.arguments.empty()
                                    ? "const std::byte* arguments"
                                    : concat("const ", signature_.arguments, "& arguments");
  const std::string sink = signature_.row.empty() ? "" : concat(", RowSink<", signature_.row, "> sink");
  const std::string name = signature_.prefix + signature_.name;
  out_.blank();
  switch (program_.role) {
    case Role::system:
    case Role::condition: out_.open("bool ", name, "(void*, Run& run)"); break;
    case Role::query: out_.open("Status ", name, "(World& world, ", arguments, sink, ")"); break;
    case Role::command:
      out_.open("Status ", name, "(World& world, Transaction& transaction, ", arguments, sink, ")");
      break;
    case Role::merge:
      out_.open("Status ", name, "(void*, Table& table, RowRef ", rows_[0], ", ", arguments, ")");
      break;
    case Role::function: out_.open("Status ", name, "(", arguments, sink, ")"); break;
  }
  write_prologue();
  open_sweeps();
  write(program_.body);

  if (program_.role != Role::condition)
    out_.line(program_.role == Role::system ? "return true;" : "return {};");
  out_.close();
}

void RoutineWriter::write_prologue() {
  const bool has_world = program_.role != Role::merge && program_.role != Role::function;
  if (is_scheduled(program_.role)) out_.line("World& world = run.world;");
  // A copy stays in registers, where `run` would be read again after every store.
  if (reads_time(program_)) out_.line("const Frame now = run;");
  if (program_.role == Role::system && !program_.arguments.columns.empty()) {
    out_.line("const auto& arguments = *reinterpret_cast<const ", signature_.arguments, "*>(run.arguments);");
  }
  for (std::size_t row = 0; row < program_.rows.size(); ++row) {
    const loop::Row& info = program_.rows[row];
    if (info.of != Of::table) continue;
    if (catalog_.tables[info.source].kind == TableKind::singleton) {
      out_.line("const RowRef ", rows_[row],
                program_.role == Role::system ? " = {run.singleton(" : " = {world.singleton(", info.source,
                ")};");
    } else {
      declare_table(info.source);
    }
  }
  declare_columns();
  bool records = false;
  loop::for_each_statement(program_.body, [&](const loop::Statement& statement) {
    const auto* effect = std::get_if<loop::Effect>(&statement.node);
    if (effect == nullptr) return;
    if (program_.role == Role::system && effect->action == loop::Effect::Action::send_event)
      return declare_outbox(effect->table);
    declare_table(effect->table);
    records |= catalog_.tables[effect->table].kind == TableKind::ephemeral;
  });
  if (records) out_.line("CommandBuffer& commands = run.commands();");
  if (loop::needs_workspace(program_)) {
    out_.line(
        "Workspace workspace",
        has_world ? concat(program_.role == Role::system ? "(run, " : "(world, ", buffers_.size(), ")") : "",
        ";");
  }
  for (std::size_t i = 0; i < buffers_.size(); ++i)
    out_.line("RowBuffer& ", buffers_[i], " = workspace.buffer(", i, ");");
  out_.blank();
}

// Each would otherwise be read again after every store. A command's writes may move them.
void RoutineWriter::declare_columns() {
  if (program_.role == Role::command) return;
  const auto declare = [&](const loop::Node& node) {
    if (node.op != loop::Op::load || program_.rows[node.number].of != Of::table) return;
    const TableIndex table = program_.rows[node.number].source;
    const TableInfo& info = catalog_.tables[table];
    if (info.kind != TableKind::persistent || info.residency == Residency::disk) return;
    const auto [entry, is_new] = columns_.try_emplace({table, node.cell.column});
    if (!is_new) return;
    entry->second =
        identifiers_.local(concat(info.name, "_", info.columns[node.cell.column].name, "_column"));
    out_.line("std::byte* const ", entry->second, " = ", tables_.at(table).view, ".columns[",
              node.cell.column, "];");
  };
  loop::for_each_statement(program_.body, [&](const loop::Statement& statement) {
    loop::for_each_expr(statement, [&](const loop::Expr& expr) { loop::for_each_node(expr, declare); });
  });
}

void RoutineWriter::declare_outbox(TableIndex table) {
  const auto [entry, is_new] = outboxes_.try_emplace(table);
  if (!is_new) return;
  entry->second = identifiers_.local(catalog_.tables[table].name + "_outbox");
  out_.line("EventLog& ", entry->second, " = run.outbox(", table, ");");
}

void RoutineWriter::declare_table(TableIndex table) {
  const auto [entry, is_new] = tables_.try_emplace(table);
  if (!is_new) return;
  TableNames& names = entry->second;
  if (program_.role == Role::merge) {
    names = {"table", "table"};
    return;
  }
  const TableInfo& info = catalog_.tables[table];
  names.table = identifiers_.local(info.name + "_table");
  if (info.kind == TableKind::event)
    return out_.line("EventLog& ", names.table, " = world.events(", table, ");");
  const bool is_saved = info.kind == TableKind::persistent;
  out_.line(is_saved ? "SavedTable& " : "Table& ", names.table,
            is_saved ? " = world.saved(" : " = world.table(", table, ");");
  const bool is_read = std::any_of(program_.rows.begin(), program_.rows.end(), [&](const loop::Row& row) {
    return row.of == Of::table && row.source == table;
  });
  if (!is_read || info.residency == Residency::disk) return;
  // A command's writes would outdate a view that it kept.
  names.view = names.table + ".view()";
  if (is_saved && program_.role == Role::command) return;
  constexpr std::array kLayouts = {"aligned", "packed", "external"};
  names.view = identifiers_.local(info.name + "_rows");
  out_.line("const auto ", names.view, " = ", names.table, ".view",
            is_saved ? "" : concat("<Layout::", kLayouts[static_cast<std::size_t>(info.layout)], ">"), "();");
}

void RoutineWriter::write(const loop::Block& block, bool ends_loop) {
  for (const loop::Statement& statement : block) {
    const auto* branch = std::get_if<loop::If>(&statement.node);
    if (branch != nullptr && branch->condition.get() == known_mark_) {
      write(branch->then, ends_loop && &statement == &block.back());
      continue;
    }
    if (branch != nullptr && write_masked_sums(*branch)) continue;
    const bool is_guard = branch != nullptr && branch->otherwise.empty() && !only_fails(*branch);
    if (ends_loop && is_guard && &statement == &block.back()) {
      out_.line("if (", negated(branch->condition), ") continue;");
      write(branch->then, true);
    } else {
      std::visit([this](const auto& node) { this->write(node); }, statement.node);
    }
  }
}

std::string RoutineWriter::failure(const std::string& status) const {
  if (!is_scheduled(program_.role)) return concat("return ", status, ";");
  return concat("return run.fail(", status, driver_row_.empty() ? "" : ", " + driver_row_, ");");
}

void RoutineWriter::try_status(const std::string& status) {
  out_.line("if (Status status = ", status, "; !status.ok()) ", failure("status"));
}

void RoutineWriter::fail_unless(const std::string& succeeded, const std::string& status) {
  out_.line("if (!", succeeded, ") [[unlikely]] ", failure(status));
}

void RoutineWriter::write(const loop::Declare& node) {
  const loop::Variable& variable = program_.variables[node.variable];
  out_.line(variable.is_mutable ? "" : "const ", cpp_kind(variable.kind), " ", variables_[node.variable],
            " = ", text(node.value), ";");
}

void RoutineWriter::write(const loop::Assign& node) {
  out_.line(variables_[node.variable], " = ", text(node.value), ";");
}

void RoutineWriter::write(const loop::MakeText& node) {
  constexpr std::array kCases = {"unchanged", "lower", "upper"};
  const std::string first = text(node.operands[0]);
  out_.line("std::string_view ", variables_[node.variable], ";");
  try_status(concat("workspace.make_text(", variables_[node.variable], ", ", first, ", ",
                    text(node.operands[1]), ", TextCase::", kCases[static_cast<std::size_t>(node.function)],
                    ")"));
}

void RoutineWriter::write(const loop::ReleaseText& /*node*/) { out_.line("workspace.release_text();"); }

void RoutineWriter::write(const loop::Store& node) {
  const loop::Row& row = program_.rows[node.row];
  const std::string value = text(node.value);
  if (row.of == Of::buffer) return out_.line(load(node.row, node.cell), " = ", value, ";");
  if (row.of == Of::shadow) return out_.line(in_bytes(rows_[node.row], 0, node.cell, value), ";");
  if (!loop::is_guarded(catalog_, row, node.cell)) {
    return out_.line(cells_.name(row.source, node.cell), "::set(", rows_[node.row], ", ", value,
                     extra(node.cell, ", "), ");");
  }
  const std::string key = identifiers_.local("key");
  out_.line("const ", cpp_kind(node.value->kind), " ", key, " = ", value, ";");
  try_status(concat(tables_.at(row.source).table, ".store(", rows_[node.row], ".id, ", node.cell.column,
                    ", bytes_of(", key, "))"));
}

void RoutineWriter::write(const loop::If& node) {
  out_.open("if (", text(node.condition), only_fails(node) ? ") [[unlikely]]" : ")");
  write(node.then);
  const loop::Block* rest = &node.otherwise;
  while (rest->size() == 1 && std::holds_alternative<loop::If>(rest->front().node)) {
    const auto& next = std::get<loop::If>(rest->front().node);
    out_.reopen("else if (", text(next.condition), ")");
    write(next.then);
    rest = &next.otherwise;
  }
  if (!rest->empty()) {
    out_.reopen("else");
    write(*rest);
  }
  out_.close();
}

void RoutineWriter::write(const loop::Fail& node) {
  if (node.view) return out_.line(failure(concat("world.saved(", *node.view, ").status()")));
  out_.line(failure(concat("Status(Code::", to_string(node.code), ", ", string_literal(node.message),
                           node.name.empty() ? "" : ", " + string_literal(node.name), ")")));
}

void RoutineWriter::write(const loop::Section& node) {
  out_.open();
  write(node.body);
  out_.close();
  out_.line("done_", node.label, ":;");
}

void RoutineWriter::write(const loop::Leave& node) { out_.line("goto done_", node.label, ";"); }

std::string RoutineWriter::buffer_of(loop::RowId row) const { return buffers_[program_.rows[row].source]; }

std::string RoutineWriter::as_row(loop::RowId row, const std::string& bytes) const {
  const loop::Row& info = program_.rows[row];
  return info.of == Of::shadow ? bytes : concat("row_as<", buffer_types_[info.source], ">(", bytes, ")");
}

void RoutineWriter::write(const loop::Reset& node) {
  const std::uint32_t shadow = program_.buffers[node.buffer].shadow_size;
  out_.line(buffers_[node.buffer], ".reset(",
            shadow != 0 ? concat(shadow) : concat("sizeof(", buffer_types_[node.buffer], ")"),
            node.keep ? ", " + text(node.keep) : "", ");");
  if (node.places == 0) return;
  out_.line(buffers_[node.buffer], ".make_dense(", node.places, ");");
  dense_[node.buffer] = identifiers_.local(buffers_[node.buffer] + "_dense");
  out_.line("RowBuffer::Dense ", dense_[node.buffer], " = ", buffers_[node.buffer], ".dense();");
}

void RoutineWriter::write(const loop::Append& node) {
  constexpr std::array kCalls = {".append(", ".append(", ".candidate(", ".append_for(", ".add_member("};
  const std::string call = concat(buffer_of(node.row), kCalls[static_cast<std::size_t>(node.as)],
                                  node.key ? text(node.key) : "", ")");
  out_.line("auto* const ", rows_[node.row], " = ", as_row(node.row, call), ";");
  fail_unless(rows_[node.row], "workspace.out_of_memory()");
}

void RoutineWriter::write(const loop::FindOrAppend& node) {
  const std::string& row = rows_[node.row];
  const std::string& type = buffer_types_[program_.rows[node.row].source];
  const std::string matches = identifiers_.local("matches");
  out_.line("const auto ", matches, " = [&](const ", type, "* ", row, ") { return ", text(node.matches),
            "; };");
  const std::string buffer = buffer_of(node.row);
  const std::string find = concat(buffer, ".find<", type, ">(", text(node.hash), ", ", matches, ")");
  std::string append = concat(buffer, ".append(", text(node.hash), ")");
  if (node.place) {
    const std::string& dense = dense_.at(program_.rows[node.row].source);
    const std::string has_place = concat(dense, ".has_place(", text(node.place), ")");
    out_.line("auto* ", row, " = ", dense, ".find_at<", type, ">(", text(node.place), ");");
    out_.open("if (!", row, ") [[unlikely]]");
    out_.line("if (!", has_place, ") ", row, " = ", find, ";");
    append = concat(has_place, " ? ", buffer, ".append_at(", text(node.place), ") : ", append);
  } else {
    out_.line("auto* ", row, " = ", find, ";");
  }
  out_.open("if (!", row, ") [[unlikely]]");
  out_.line(row, " = ", as_row(node.row, append), ";");
  fail_unless(row, "workspace.out_of_memory()");
  if (node.place) out_.line(dense_.at(program_.rows[node.row].source), " = ", buffer, ".dense();");
  write(node.initialise);
  out_.close();
  if (node.place) out_.close();
}

void RoutineWriter::write(const loop::Sort& node) {
  const std::string& type = buffer_types_[node.buffer];
  const std::string order = identifiers_.local("order");
  out_.open("static constexpr std::array<SortField, ", node.keys.size(), "> ", order, " =");
  for (const loop::Sort::Key& key : node.keys) {
    const loop::Kind kind = program_.buffers[node.buffer].fields[key.field].kind;
    out_.line("SortField{offsetof(", type, ", ", fields_[node.buffer][key.field], "), ", loop::size_of(kind),
              ", SortField::Form::",
              kind == loop::Kind::text ? "text_view"
              : loop::is_signed(kind)  ? "signed_integer"
                                       : "unsigned_integer",
              key.descending ? ", true}," : "},");
  }
  out_.close(";");
  fail_unless(concat(buffers_[node.buffer], ".sort(", order, ")"), "workspace.out_of_memory()");
}

void RoutineWriter::write(const loop::Admit& node) {
  const std::string& type = buffer_types_[program_.rows[node.first].source];
  const std::string before = identifiers_.local("before");
  out_.open("const auto ", before, " = [](const ", type, "* ", rows_[node.first], ", const ", type, "* ",
            rows_[node.second], ")");
  out_.line("return ", text(node.before), ";");
  out_.close(";");
  out_.line(buffer_of(node.first), ".admit<", type, ">(", before, ");");
}

}  // namespace tidepool::emit
