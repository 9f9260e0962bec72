// Lowers the stores that are made at once: `set` and `draw`.
#include <algorithm>

#include "src/compiler/lower/clauses/clauses.h"

namespace tidepool::lower {
namespace {

std::optional<planner::Reference> stored_column(const sql::Expr& place) {
  return planner::reference_of(planner::root_of(place));
}

// Whether the value is the place's own text or list with one part changed.
bool changes_part(const sql::Assignment& assignment) {
  using sql::Operation;
  const auto* operation = std::get_if<Operation>(&assignment.value.node);
  const bool splices =
      operation != nullptr && (*operation == Operation::append || *operation == Operation::remove ||
                               *operation == Operation::remove_at || *operation == Operation::concatenate);
  return splices && assignment.place.type.is_unbounded() && !assignment.place.type.nullable &&
         planner::reference_of(assignment.value.operands[0]) == stored_column(assignment.place);
}

}  // namespace

const TableInfo& Lowering::table_of(loop::RowId row) {
  return out_.catalog().tables[out_.program().rows[row].source];
}

void Lowering::apply(const sql::Draw& node) {
  const Expr next = loop::apply(Op::next_random, {expressions_.value(node.state).bare()});
  expressions_.define(node.variable, Value::scalar({.kind = TypeKind::uint32}, next));
  if (const std::optional<Expressions::Place> place = expressions_.place_of(node.state, true))
    store({write_of(*place, expressions_.read(planner::Reference::variable(node.variable)))});
}

Lowering::Write Lowering::write_of(const Expressions::Place& place, const Value& value) {
  if (!place.list) return {place, expressions_.fields_at(place, value)};
  const Value part{place.cell.type, value.as(place.cell.type.nullable).leaves};
  const Expr from =
      out_.bind(loop::apply(Op::add, {place.cell.extra, loop::int64(place.cell.offset)}), "from");
  const Expr count = loop::int64(detail::extent_of(out_.catalog(), part.type).size);
  Write write{place, {}, Splice{place.list->value, from, count, pack(out_, std::array{part})}};
  write.place.cell = place.list->cell;
  return write;
}

// A `set` reads everything before it stores anything.
Lowering::Write Lowering::write_of(const sql::Set& set, const sql::Assignment& assignment,
                                   const Expressions::Place& place) {
  const bool is_alone = set.assignments.size() == 1;
  // Another alias may be the same row.
  const auto shares_column = [&](const sql::Assignment& other) {
    return &other != &assignment && stored_column(other.place)->column == place.cell.column;
  };
  if (changes_part(assignment) && loop::is_true(place.row_found) &&
      std::ranges::none_of(set.assignments, shares_column)) {
    Splice change = expressions_.splice_of(assignment.value);
    if (!is_alone) change.bytes = out_.bind(out_.lasting(change.bytes), "bytes");
    return {place, {}, change};
  }
  Value value = expressions_.value_if(place.row_found, assignment.value);
  if (!is_alone || value.leaves.size() > 1)
    value =
        out_.bind(value, "new_" + expressions_.name_of(*stored_column(assignment.place)) + place.cell.path);
  return write_of(place, value);
}

void Lowering::apply(const sql::Set& node) {
  std::vector<Write> writes;
  for (const sql::Assignment& assignment : node.assignments) {
    const std::optional<Expressions::Place> place = expressions_.place_of(assignment.place, true);
    if (place)
      out_.storing_to(subject_of(*place), [&] { writes.push_back(write_of(node, assignment, *place)); });
  }
  store(writes);
}

Subject Lowering::subject_of(const Expressions::Place& place) {
  const TableInfo& table = table_of(place.row);
  const Expr id = table.kind == TableKind::persistent
                      ? loop::saved_id(out_.catalog(), out_.program(), place.row)
                  : table.kind == TableKind::ephemeral ? loop::leaf(Op::row_id, Kind::int32, place.row)
                                                       : nullptr;
  return {table, place.cell.column, id};
}

// What may be refused comes first, so that a refusal leaves the row as it was.
void Lowering::store(const std::vector<Write>& writes) {
  std::set<loop::RowId> rows;
  for (const Write& write : writes) {
    if (!rows.insert(write.place.row).second) continue;
    const TableKind kind = table_of(write.place.row).kind;
    if (kind == TableKind::persistent) update_saved_row(write.place, writes);
    if (kind == TableKind::ephemeral) store_guarded(write.place, writes);
  }
  for (const Write& write : writes) {
    if (table_of(write.place.row).kind != TableKind::persistent) store_text_in_place(write);
  }
  for (const Write& write : writes) {
    const loop::RowId row = write.place.row;
    std::vector<loop::Field> fields = write.fields;
    std::erase_if(fields, [&](const loop::Field& field) {
      return loop::is_guarded(out_.catalog(), out_.program().rows[row], field.cell);
    });
    if (table_of(row).kind == TableKind::persistent || fields.empty()) continue;
    out_.when(write.place.row_found, [&] {
      for (const loop::Field& field : fields) out_.add(loop::Store{row, field.cell, field.value});
    });
  }
}

// A row takes these all at once, so that its keys are checked as they end up.
void Lowering::store_guarded(const Expressions::Place& place, const std::vector<Write>& writes) {
  std::vector<loop::Field> fields;
  for (const Write& write : writes) {
    if (write.place.row == place.row &&
        loop::is_guarded(out_.catalog(), out_.program().rows[place.row], write.place.cell))
      fields.insert(fields.end(), write.fields.begin(), write.fields.end());
  }
  if (fields.empty()) return;
  out_.when(place.row_found, [&] {
    for (const loop::Field& field : fields)
      out_.add(loop::Store{place.row, field.cell, field.value, &field == &fields.front(),
                           &field == &fields.back()});
  });
}

// A singleton has no keys, so its text is always written as a splice.
void Lowering::store_text_in_place(const Write& write) {
  const loop::RowId row = write.place.row;
  loop::Cell cell = write.place.cell;
  cell.type = cell.type.without_null();
  if (write.splice) {
    const Splice& change = *write.splice;
    out_.when(write.place.row_found, [&] {
      out_.add(loop::Store{.row = row,
                           .cell = cell,
                           .value = change.bytes,
                           .from = change.from ? change.from : byte_count(loop::load(row, cell)),
                           .count = change.count});
    });
  } else if (cell.type.is_unbounded() && table_of(row).kind == TableKind::singleton) {
    out_.add(loop::Store{.row = row,
                         .cell = cell,
                         .value = write.fields.back().value,
                         .from = loop::int64(0),
                         .count = byte_count(loop::load(row, cell))});
  }
}

// The same goes for a persistent row and its constraints.
void Lowering::update_saved_row(const Expressions::Place& place, const std::vector<Write>& writes) {
  loop::Effect update{.action = loop::Effect::Action::save_update,
                      .table = out_.program().rows[place.row].source,
                      .row = place.row};
  std::vector<loop::Field>& fields = update.fields;
  out_.when(place.row_found, [&] {
    for (const Write& write : writes) {
      if (write.place.row != place.row) continue;
      fields.insert(fields.end(), write.fields.begin(), write.fields.end());
      if (!write.splice) continue;
      const loop::Cell& cell = write.place.cell;
      auto field = std::ranges::find_if(
          fields, [&](const loop::Field& other) { return other.cell.column == cell.column; });
      if (field == fields.end()) field = fields.insert(field, {cell, write.splice->original});
      Splice change = *write.splice;
      change.original = field->value;
      out_.storing_to(subject_of(write.place), [&] { field->value = change.result(out_); });
    }
    out_.add(update);
  });
}

}  // namespace tidepool::lower
