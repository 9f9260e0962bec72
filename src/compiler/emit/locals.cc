// Chooses a function's names, and declares those that last for all of it.
#include "src/compiler/emit/locals.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <set>
#include "src/base/strings.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using Role = loop::Program::Role;
using Of = loop::Row::Of;

bool reads_time(const loop::Program& program) {
  bool reads = false;
  loop::for_each_node(program.body, [&](const loop::Node& node) { reads |= node.op == loop::Op::frame; });
  return reads;
}

std::string_view class_of(loop::Buffer::Use use) {
  switch (use) {
    case loop::Buffer::Use::list: break;
    case loop::Buffer::Use::hash_table: return "RowHashTable";
    case loop::Buffer::Use::best_rows: return "BestRows";
    case loop::Buffer::Use::integer_set: return "IntegerSet";
    case loop::Buffer::Use::rows_by_id: return "RowsById";
  }
  return "RowList";
}

}  // namespace

Locals::Locals(const loop::Program& program, Signature signature, CellNames& cells)
    : program_(program),
      signature_(std::move(signature)),
      cells_(cells),
      variables_(program.variables.size()) {
  for (const loop::Row& info : program.rows)
    rows_.push_back(info.of == Of::arguments ? "arguments" : fresh(info.name));
  // Only the variables that are still declared get a name, so that the good ones are not used up.
  const auto name = [&](std::optional<loop::VariableId> id) {
    if (id && variables_[*id].empty()) variables_[*id] = fresh(program.variables[*id].name);
  };
  const auto name_declared = [&](const loop::Statement& statement) {
    name(loop::declared_variable(statement));
  };
  loop::for_each_statement(program.body, name_declared);
  loop::for_each_loop(program.body, [&](const loop::Loop& scan) {
    if (!scan.vectors) return;
    loop::for_each_statement(scan.vectors->before, name_declared);
    loop::for_each_statement(scan.vectors->body, name_declared);
    name(scan.vectors->sample);
    for (const loop::WordTest& word : scan.vectors->word_tests) name(word.variable);
    for (const loop::LaneLookup& lookup : scan.vectors->lookups) {
      if (lookup.key) name(lookup.lane_key);
    }
  });
  for (const loop::Buffer& info : program.buffers) {
    Buffer names{fresh(info.name), concat("Row_", signature_.name, "_", buffers_.size())};
    Identifiers members;
    for (const loop::Variable& field : info.fields) names.fields.push_back(members.local(field.name));
    buffers_.push_back(std::move(names));
  }
}

std::string Locals::as_row(loop::RowId id, const std::string& bytes) const {
  return row_info(id).of == Of::shadow ? bytes : concat("row_as<", buffer_of(id).row_type, ">(", bytes, ")");
}

std::string Locals::merge(std::size_t position) const {
  return concat("merge", position, "_", signature_.name);
}

Signature Locals::part(std::size_t position) const {
  return {concat("part", position, "_", signature_.name), signature_.arguments, "", signature_.prefix};
}

std::string Locals::cells_used(const loop::Block& body, loop::RowId id) const {
  std::set<std::string> used;
  loop::for_each_statement(body, [&](const loop::Statement& statement) {
    const auto* store = std::get_if<loop::Store>(&statement.node);
    if (store != nullptr && store->row == id) used.insert(cell(id, store->cell));
  });
  loop::for_each_node(body, [&](const loop::Node& node) {
    if (node.op == loop::Op::load && node.number == id) used.insert(cell(id, node.cell));
  });
  return join_text(used, ", ");
}

const std::string* Locals::column(loop::RowId id, const loop::Cell& part) const {
  const auto found = columns_.find({row_info(id).source, part.column});
  return found != columns_.end() ? &found->second : nullptr;
}

void Locals::declare(CodeWriter& out) {
  assert(tables_.empty());
  if (loop::is_scheduled(program_)) out.line("World& world = run.world;");
  // A copy stays in registers, where `run` would be read again after every store.
  if (reads_time(program_)) out.line("const Frame now = run;");
  if (program_.role == Role::system && !program_.arguments.columns.empty())
    out.line("const auto arguments = read_", signature_.arguments, "(run.arguments);");
  declare_rows(out);
  declare_columns(out);
  declare_effect_targets(out);
  declare_buffers(out);
  out.blank();
}

void Locals::declare_rows(CodeWriter& out) {
  for (loop::RowId id = 0; id < program_.rows.size(); ++id) {
    const loop::Row& info = row_info(id);
    if (info.of != Of::table) continue;
    if (table_info(id).kind == TableKind::singleton) {
      out.line(declared_row(id),
               program_.role == Role::system ? "RowRef{run.singleton(" : "RowRef{world.singleton(",
               info.source, ")};");
    } else {
      declare_table(out, info.source);
    }
  }
}

void Locals::declare_table(CodeWriter& out, TableIndex index) {
  const auto [entry, is_new] = tables_.try_emplace(index);
  if (!is_new) return;
  Table& names = entry->second;
  if (program_.role == Role::merge) {
    names = {"table", "table"};
    return;
  }
  const TableInfo& info = catalog().tables[index];
  names.table = fresh(info.name + "_table");
  if (info.kind == TableKind::event)
    return out.line("EventLog& ", names.table, " = world.events(", index, ");");
  const bool is_saved = info.kind == TableKind::persistent;
  out.line(is_saved ? "SavedTable& " : "Table& ", names.table,
           is_saved ? " = world.saved(" : " = world.table(", index, ");");
  const bool is_read = std::any_of(program_.rows.begin(), program_.rows.end(), [&](const loop::Row& other) {
    return other.of == Of::table && other.source == index;
  });
  if (!is_read || info.residency == Residency::disk) return;
  // A command's writes would outdate a view that it kept.
  names.view = names.table + ".view()";
  if (is_saved && program_.role == Role::command) return;
  constexpr std::array kLayouts = {"aligned", "packed", "external"};
  names.view = fresh(info.name + "_rows");
  out.line("const auto ", names.view, " = ", names.table, ".view",
           is_saved ? "" : concat("<Layout::", kLayouts[static_cast<std::size_t>(info.layout)], ">"), "();");
}

// Each would otherwise be read again after every store. A command's writes may move them.
void Locals::declare_columns(CodeWriter& out) {
  if (program_.role == Role::command) return;
  loop::for_each_node(program_.body, [&](const loop::Node& node) {
    const auto id = static_cast<loop::RowId>(node.number);
    if (node.op != loop::Op::load || row_info(id).of != Of::table) return;
    const TableInfo& info = table_info(id);
    if (info.kind != TableKind::persistent || info.residency == Residency::disk) return;
    const auto [entry, is_new] = columns_.try_emplace({row_info(id).source, node.cell.column});
    if (!is_new) return;
    entry->second = fresh(concat(info.name, "_", info.columns[node.cell.column].name, "_column"));
    out.line("std::byte* const ", entry->second, " = ", table_of(id).view, ".columns[", node.cell.column,
             "];");
  });
}

void Locals::declare_effect_targets(CodeWriter& out) {
  bool records = false;
  loop::for_each_statement(program_.body, [&](const loop::Statement& statement) {
    const auto* effect = std::get_if<loop::Effect>(&statement.node);
    if (effect == nullptr) return;
    const TableInfo& info = catalog().tables[effect->table];
    if (program_.role != Role::system || effect->action != loop::Effect::Action::send_event) {
      declare_table(out, effect->table);
      records |= info.kind == TableKind::ephemeral;
    } else if (const auto [entry, is_new] = outboxes_.try_emplace(effect->table); is_new) {
      entry->second = fresh(info.name + "_outbox");
      out.line("EventLog& ", entry->second, " = run.outbox(", effect->table, ");");
    }
  });
  if (records) out.line("CommandBuffer& commands = run.commands();");
}

void Locals::declare_buffers(CodeWriter& out) const {
  if (!loop::needs_workspace(program_)) return;
  const std::string_view owner = program_.role == Role::system  ? "run"
                                 : program_.role == Role::merge ? "table.scratch_pool(), table.memory()"
                                 : program_.result              ? "*stripes.scratch, world.memory()"
                                                                : "world";
  out.line("Workspace workspace",
           program_.role != Role::function ? concat("(", owner, ", ", buffers_.size(), ")") : "", ";");
  for (std::size_t i = 0; i < buffers_.size(); ++i)
    out.line("auto& ", buffers_[i].name, " = workspace.buffer<", class_of(program_.buffers[i].use), ">(", i,
             ");");
}

}  // namespace tidepool::emit
