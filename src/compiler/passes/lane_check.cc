// The obstacles that an expression puts in the way of vectors.
#include "src/compiler/passes/lane_check.h"

#include <algorithm>

namespace tidepool::loop {

Obstacle check_scan(const Loop& scan) {
  if (scan.body.empty()) return Refusal::Reason::empty_body;
  const auto* chunks = std::get_if<Chunks>(&scan.source);
  return chunks != nullptr && chunks->in_runs ? Obstacle(Refusal::Reason::reads_parent) : std::nullopt;
}

bool is_aligned(const Catalog& catalog, const Program& program, const Loop& scan) {
  return std::ranges::all_of(rows_of(scan), [&](RowId row) {
    return catalog.tables[program.rows[row].source].layout == Layout::aligned;
  });
}

LaneCheck::LaneCheck(const Catalog& catalog, const Program& program, const Loop& scan)
    : catalog_(catalog),
      program_(program),
      scanned_(rows_of(scan)),
      summary_(summarise(catalog, program, scan)) {}

bool LaneCheck::is_scanned(RowId row) const {
  return std::find(scanned_.begin(), scanned_.end(), row) != scanned_.end();
}

Obstacle LaneCheck::check(const Expr& expr) const {
  Obstacle found;
  for_each_node(expr, [&](const Node& node) {
    if (!found) found = check(node);
  });
  return found;
}

Obstacle LaneCheck::check(const Node& node) const {
  using Reason = Refusal::Reason;
  const auto number = static_cast<std::uint32_t>(node.number);
  const auto refuse_if = [](bool refuses, Reason reason) { return refuses ? Obstacle(reason) : Obstacle(); };
  if (node.kind == Kind::text) return Reason::handles_text;
  switch (node.op) {
    case Op::changed:
    case Op::added: return Reason::watches_changes;
    case Op::row_handle: return Reason::takes_handle;
    case Op::found: return refuse_if(!gathered_.contains(number), Reason::takes_handle);
    case Op::variable:
      return refuse_if(summary_.carried.contains(number) && !program_.variables[number].may_lag,
                       Reason::carries_value);
    case Op::is_member: return refuse_if(summary_.changed_buffers.contains(number), Reason::carries_value);
    case Op::load: return check_load(number, node.cell);
    default: return std::nullopt;
  }
}

Obstacle LaneCheck::check_load(RowId id, const Cell& cell) const {
  const Row& row = program_.rows[id];
  if (cell.extra) return Refusal::Reason::picks_element;
  if (row.of == Row::Of::arguments || (row.of == Row::Of::shadow && gathered_.contains(id)))
    return std::nullopt;
  if (row.of != Row::Of::table) return Refusal::Reason::reads_outer_row;
  // A gathered row may be one that the scan has yet to store to as its own.
  const std::set<TableColumn>& hazards =
      gathered_.contains(id) && !summary_.own_rows.contains(id) ? summary_.stored : summary_.stored_elsewhere;
  if (hazards.contains({row.source, cell.column})) return Refusal::Reason::reads_earlier_store;
  // Another row's cell is the same in every lane, but a vector would read it even where a test says not to.
  if (is_scanned(id) || gathered_.contains(id) || catalog_.tables[row.source].kind == TableKind::singleton)
    return std::nullopt;
  return Refusal::Reason::reads_outer_row;
}

}  // namespace tidepool::loop
