// Reads and writes the columns of one entity's row, or of a singleton.
#include <algorithm>

#include "src/c/session.h"
#include "tidepool/detail/concat.h"

namespace tidepool::c {
namespace {

// Where a row's cells are. `table` is null for a singleton, whose record is the row's block.
struct RowPlace {
  detail::Table* table = nullptr;
  detail::RowRef row;

  std::byte* cell(const TableShape& shape, ColumnIndex column) const {
    return table != nullptr ? table->cell(row, column)
                            : row.block + shape.layout.columns[column].record_offset;
  }
};

Result<RowPlace> find_row(const Session& session, const TableShape& shape, TidepoolHandle handle) {
  if (shape.info.kind == TableKind::singleton) {
    if (handle.id == 0) return RowPlace{nullptr, {session.world.singleton(shape.index)}};
    return Status(Code::invalid_argument,
                  detail::concat(shape.info.name,
                                 " is a singleton, which belongs to no entity; give a handle of zeros"));
  }
  detail::Table& table = session.world.table(shape.index);
  const detail::RawHandle entity = resolved(session.world.commands(), handle);
  if (const detail::RowRef row = table.find(entity)) return RowPlace{&table, row};
  if (!table.domain().is_alive(entity)) return stale_handle(table.domain().info(), entity);
  const bool is_disabled = table.contains(entity.id);
  return Status(Code::not_found,
                detail::concat("entity ", entity.id, is_disabled ? " has a disabled" : " has no", " row of ",
                               shape.info.name, is_disabled ? "; enable it first" : "; attach one first"));
}

Status read_value(Session& session, TidepoolHandle entity, const char* table, const char* name,
                  TidepoolValue& value) {
  TIDEPOOL_TRY_VALUE(shape, session.shape(table, "read a row", {TableKind::ephemeral, TableKind::singleton}));
  if (name != nullptr && shape->is_entity_id(name)) {
    TIDEPOOL_TRY(session.check_access({shape->index, std::nullopt, AccessMode::read}));
    TIDEPOOL_TRY_VALUE(place, find_row(session, *shape, entity));
    value = {TIDEPOOL_INTEGER, place.row.id};
    return {};
  }
  TIDEPOOL_TRY_VALUE(position, shape->find(name));
  const ColumnIndex column = shape->columns[position];
  TIDEPOOL_TRY(session.check_access({shape->index, column, AccessMode::read}));
  TIDEPOOL_TRY_VALUE(place, find_row(session, *shape, entity));
  const std::byte* const cell = place.cell(*shape, column);
  std::copy_n(cell, shape->layout.columns[column].size, shape->cell(column));
  value = value_at(shape->scalars, position, shape->record());
  // The bytes of a `string(N)` or a guid are in the cell itself, whose copy the next read would overwrite.
  const TypeKind kind = shape->scalars.scalars[position].type.kind;
  if ((kind == TypeKind::inline_string || kind == TypeKind::guid) && value.size != 0)
    value.bytes = reinterpret_cast<const char*>(cell) +
                  (value.bytes - reinterpret_cast<const char*>(shape->cell(column)));
  return {};
}

Status store_in_singleton(detail::World& world, TableShape& shape, std::span<const ColumnIndex> columns) {
  const auto is_text = [&](ColumnIndex column) { return shape.info.columns[column].type.is_unbounded(); };
  const RowPlace place{nullptr, {world.singleton(shape.index)}};
  if (std::ranges::none_of(columns, is_text)) {
    for (const ColumnIndex column : columns)
      std::copy_n(shape.cell(column), shape.layout.columns[column].size, place.cell(shape, column));
    return {};
  }
  // Text may fail to fit, and only a whole record is stored all or none.
  for (ColumnIndex column = 0; column < shape.info.columns.size(); ++column) {
    if (std::ranges::count(columns, column) == 0)
      std::copy_n(place.cell(shape, column), shape.layout.columns[column].size, shape.cell(column));
  }
  return world.ephemeral().assign_singleton(shape.index, shape.record());
}

Status store_in_table(detail::Table& table, std::uint32_t id, TableShape& shape,
                      std::span<const ColumnIndex> columns) {
  // Table::store words the refusal of a depth, which staging would let through.
  const std::optional<HierarchyInfo>& hierarchy = shape.info.hierarchy;
  if (hierarchy && std::ranges::count(columns, hierarchy->depth) != 0)
    return table.store(id, hierarchy->depth, shape.cell(hierarchy->depth));
  if (table.guards() == nullptr || columns.size() <= 1) {
    for (const ColumnIndex column : columns) TIDEPOOL_TRY(table.store(id, column, shape.cell(column)));
    return {};
  }
  // A key over several columns is checked once, as the row ends up.
  for (const ColumnIndex column : columns)
    std::copy_n(shape.cell(column), shape.layout.columns[column].size,
                table.stage(id, column, column == columns[0]));
  table.chunk(detail::chunk_of(id)).stir(id);
  return table.store_staged(id);
}

Status write_row(Session& session, TidepoolHandle entity, const TidepoolRow& row) {
  TIDEPOOL_TRY_VALUE(shape,
                     session.shape(row.table, "write a row", {TableKind::ephemeral, TableKind::singleton}));
  if (row.fields == nullptr && row.field_count != 0) return null_argument("fields");
  Few<std::size_t> positions;
  Few<ColumnIndex> columns;
  for (const TidepoolField& field : std::span(row.fields, row.field_count)) {
    TIDEPOOL_TRY_VALUE(position, shape->find(field.name));
    const ColumnIndex column = shape->columns[position];
    TIDEPOOL_TRY(session.check_access({shape->index, column, AccessMode::write}));
    positions.push_back(position);
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
  if (columns.empty()) TIDEPOOL_TRY(session.check_access({shape->index, std::nullopt, AccessMode::read}));
  TIDEPOOL_TRY_VALUE(place, find_row(session, *shape, entity));
  // A field may be only part of its column.
  for (const ColumnIndex column : columns)
    std::copy_n(place.cell(*shape, column), shape->layout.columns[column].size, shape->cell(column));
  for (std::size_t i = 0; i < positions.size(); ++i)
    TIDEPOOL_TRY(
        shape->put(positions[i], row.fields[i].value, session.world.commands(), Provisional::refused));
  return place.table != nullptr ? store_in_table(*place.table, place.row.id, *shape, columns)
                                : store_in_singleton(session.world, *shape, columns);
}

}  // namespace
}  // namespace tidepool::c

TidepoolCode tidepool_read(TidepoolDatabase* database, TidepoolHandle entity, const char* table,
                           const char* column, TidepoolValue* value) {
  namespace c = tidepool::c;
  return c::with_session(database, [&](c::Session& session) {
    return value != nullptr ? c::read_value(session, entity, table, column, *value)
                            : c::null_argument("value");
  });
}

TidepoolCode tidepool_write(TidepoolDatabase* database, TidepoolHandle entity, const TidepoolRow* row) {
  namespace c = tidepool::c;
  return c::with_session(database, [&](c::Session& session) {
    return row != nullptr ? c::write_row(session, entity, *row) : c::null_argument("row");
  });
}
