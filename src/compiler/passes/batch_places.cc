// Reads a loop's summary as places, and finds those that a statement takes with it to the rows.
#include "src/compiler/passes/batch_places.h"

#include <algorithm>
#include <utility>

#include "tidepool/detail/overloaded.h"
#include "tidepool/detail/table.h"

namespace tidepool::loop {

BatchPlaces::BatchPlaces(const Catalog& catalog, const Program& program, const Summary& summary)
    : program_(program), summary_(summary) {
  // A search catches up with the coordinates of the moment, though it has no load of them.
  for (const Action& action : summary.actions) {
    if (action.kind != Action::Kind::search_grid) continue;
    for (const TableColumn& column : summary.stored) {
      if (column.table == program.rows[action.row].source &&
          detail::is_coordinate(catalog.tables[column.table], column.column))
        keep_by_row(Place::of_column(column));
    }
  }
}

Place BatchPlaces::place_of(RowId row, const Cell& cell) const {
  const Row& info = program_.rows[row];
  if (info.of == Row::Of::arguments) return Place::row(row);
  return info.of == Row::Of::table ? Place::of_column({info.source, cell.column})
                                   : Place::buffer(info.source);
}

bool BatchPlaces::is_written(Place place) const {
  switch (place.of) {
    case Place::Of::variable: return summary_.carried.contains(place.number);
    case Place::Of::column: return summary_.stored.contains({place.number, place.column});
    case Place::Of::buffer: return summary_.changed_buffers.contains(place.number);
    case Place::Of::row: break;
  }
  return false;
}

bool BatchPlaces::is_private(Place place) const {
  const TableColumn column{place.number, place.column};
  return place.of == Place::Of::column && !summary_.stored_elsewhere.contains(column) &&
         !summary_.loaded_elsewhere.contains(column);
}

bool BatchPlaces::claim(Place place) {
  if (!is_by_row(place)) claimed_.insert(place);
  return !is_by_row(place);
}

bool BatchPlaces::settle() {
  const std::set<Place> claimed = std::exchange(claimed_, {});
  return std::none_of(claimed.begin(), claimed.end(), [&](Place place) { return is_by_row(place); });
}

void BatchPlaces::keep_written(Place place) {
  if (is_written(place)) keep_by_row(place);
}

void BatchPlaces::keep_by_row(const Block& block, const std::function<bool(const Node& load)>& is_stale) {
  for_each_statement(block, [&](const Statement& statement) { keep_targets(statement); });
  for_each_node(block, [&](const Node& node) {
    // The rows cannot read a variable that the batch has claimed, since its values are under other names.
    const Place variable = Place::variable(node.number);
    if (node.op == Op::variable && (is_written(variable) || claimed_.contains(variable)))
      keep_by_row(variable);
    if (node.op == Op::is_member) keep_written(Place::buffer(node.number));
    if (node.op != Op::load) return;
    const Place place = place_of(static_cast<RowId>(node.number), node.cell);
    if (!is_private(place) || node.cell.extra || is_stale(node)) keep_written(place);
  });
}

void BatchPlaces::keep_targets(const Statement& statement) {
  const auto declare = [&](RowId row) {
    keep_by_row(Place::row(row));
    if (program_.rows[row].of != Row::Of::table) keep_written(Place::buffer(program_.rows[row].source));
  };
  if (const std::optional<VariableId> variable = declared_variable(statement))
    keep_by_row(Place::variable(*variable));
  match(
      statement.node, [&](const Assign& node) { keep_by_row(Place::variable(node.variable)); },
      [&](const Store& node) { keep_by_row(place_of(node.row, node.cell)); },
      [&](const Find& node) { declare(node.row); }, [&](const Append& node) { declare(node.row); },
      [&](const FindOrAppend& node) { declare(node.row); }, [&](const Admit& node) { declare(node.first); },
      [&](const Reset& node) { keep_by_row(Place::buffer(node.buffer)); },
      [&](const Sort& node) { keep_by_row(Place::buffer(node.buffer)); },
      [&](const Loop& node) {
        for (const RowId row : rows_of(node)) declare(row);
      },
      [](const auto&) {});
}

}  // namespace tidepool::loop
