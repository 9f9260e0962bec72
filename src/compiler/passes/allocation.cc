// Sorts what a program does into what may allocate in any run, and what only grows memory that is kept.
#include "src/compiler/passes/allocation.h"

#include <set>

#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

using detail::concat;

std::string listed(const std::set<std::string>& phrases) {
  std::string text;
  for (const std::string& phrase : phrases) text += concat(text.empty() ? "" : ", ", phrase);
  return text;
}

}  // namespace

std::string describe_allocation(const Catalog& catalog, const Program& program) {
  std::set<std::string> always;
  std::set<std::string> kept;
  const auto note_read = [&](RowId id) {
    const Row& row = program.rows[id];
    if (row.of == Row::Of::table && catalog.tables[row.source].residency == Residency::disk)
      always.insert("SQLite reads " + catalog.tables[row.source].name);
  };
  for_each_statement(program.body, [&](const Statement& statement) {
    match(
        statement.node, [&](const Find& node) { note_read(node.row); },
        [&](const Loop& node) {
          if (const auto* rows = std::get_if<AllRows>(&node.source)) note_read(rows->row);
          if (const auto* rows = std::get_if<IndexRows>(&node.source)) note_read(rows->row);
          if (std::holds_alternative<BoxRows>(node.source)) kept.insert("a grid");
        },
        [&](const Effect& node) {
          const TableInfo& table = catalog.tables[node.table];
          if (table.kind == TableKind::persistent) {
            always.insert("it writes " + table.name);
          } else {
            kept.insert(table.kind == TableKind::event ? "events" : "recorded effects and their rows");
          }
        },
        [&](const Store& node) {
          if (is_guarded(catalog, program.rows[node.row], node.cell)) kept.insert("an index");
        },
        [&](const Call&) { always.insert("it calls a command"); },
        [&](const Reset&) { kept.insert("working rows"); }, [&](const MakeText&) { kept.insert("text"); },
        [](const auto&) {});
  });
  if (!always.empty()) return "can allocate: " + listed(always);
  return kept.empty() ? "never allocates" : "allocates only until warm, for " + listed(kept);
}

}  // namespace tidepool::loop
