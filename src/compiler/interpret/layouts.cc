// Lays out a program's buffers at once, and its tables as they are asked for.
#include "src/compiler/interpret/layouts.h"

namespace tidepool::interpret {

Layouts::Layouts(const Catalog& catalog, const loop::Program& program)
    : catalog_(catalog), program_(program) {
  for (const loop::Buffer& buffer : program.buffers) {
    std::vector<Type> fields;
    fields.reserve(buffer.fields.size());
    for (const loop::Variable& field : buffer.fields) fields.push_back(loop::type_of(field.kind));
    buffers_.push_back(detail::lay_out_struct(catalog, fields));
    buffers_.back().extent.size += buffer.shadow_size;
  }
}

const detail::TableLayout& Layouts::of_table(TableIndex table) {
  const auto [entry, is_new] = tables_.try_emplace(table);
  if (is_new) entry->second = detail::lay_out_table(catalog_, catalog_.tables[table]);
  return entry->second;
}

CellPlace Layouts::place_of(loop::RowId row, const loop::Cell& cell) {
  const loop::Row& info = program_.rows[row];
  switch (info.of) {
    case loop::Row::Of::buffer: return {buffers_[info.source].offsets[cell.column] + cell.offset};
    case loop::Row::Of::shadow: return {cell.offset};
    case loop::Row::Of::arguments: return {program_.arguments.offsets[cell.column] + cell.offset};
    case loop::Row::Of::table: break;
  }
  const TableInfo& table = catalog_.tables[info.source];
  const detail::ColumnLayout& column = of_table(info.source).columns[cell.column];
  return {column.offset + cell.offset, column.stride, cell.column,
          loop::has_column_arrays(table)       ? CellPlace::Form::columns
          : table.kind == TableKind::ephemeral ? CellPlace::Form::block
                                               : CellPlace::Form::record};
}

}  // namespace tidepool::interpret
