// What every part of the store needs to know about one table's records.
#pragma once

#include <vector>

#include "storage/table/keys.h"

namespace tidepool::detail {

// The common sizes of cell are copied and compared inline.

inline void copy_cell(std::byte* to, const std::byte* from, std::size_t size) {
  switch (size) {
    case 1: *to = *from; break;
    case 4: std::memcpy(to, from, 4); break;
    case 8: std::memcpy(to, from, 8); break;
    case 16: std::memcpy(to, from, 16); break;
    default: std::memcpy(to, from, size);
  }
}

inline bool same_cell(const std::byte* a, const std::byte* b, std::size_t size) {
  switch (size) {
    case 4: return std::memcmp(a, b, 4) == 0;
    case 8: return std::memcmp(a, b, 8) == 0;
    case 16: return std::memcmp(a, b, 16) == 0;
    default: return std::memcmp(a, b, size) == 0;
  }
}

/// The catalog must outlive it.
struct TableShape {
  TableShape(const Catalog& owner, TableIndex position)
      : TableShape(owner, owner.tables[position], position) {}
  /// For a table that uses the catalog's types, and need not be in it.
  TableShape(const Catalog& owner, const TableInfo& table, TableIndex position = 0)
      : catalog(owner), index(position), info(table), id_column(*info.id_column) {
    const TableLayout layout = lay_out_table(catalog, info);
    record_size = layout.record.size;
    for (ColumnIndex column = 0; column < info.columns.size(); ++column) {
      cells.emplace_back(catalog, info.columns[column].type, layout.columns[column]);
      if (is_unbounded(cells.back().kind)) text_columns.push_back(column);
    }
  }

  const std::byte* cell(const std::byte* record, ColumnIndex column) const {
    return record + cells[column].record_offset;
  }
  std::byte* cell(std::byte* record, ColumnIndex column) const {
    return record + cells[column].record_offset;
  }
  std::byte* cell(RowRef row, ColumnIndex column) const {
    return row.external_cell(column, cells[column].size);
  }

  /// These take a record or a RowRef.
  template <class Row>
  std::int64_t id(Row row) const {
    return load_integer(cells[id_column].kind, cell(row, id_column));
  }
  template <class Row>
  Key key(Row row, ColumnIndex column) const {
    return cells[column].key(cell(row, column));
  }
  /// The bytes of an unbounded value, which are none for a null.
  template <class Row>
  std::string_view text(Row row, ColumnIndex column) const {
    const std::byte* bytes = cell(row, column);
    return cells[column].is_null(bytes) ? std::string_view() : load<TextCell>(bytes).view();
  }

  void read(RowRef row, std::byte* record) const {
    for (ColumnIndex column = 0; column < cells.size(); ++column)
      std::memcpy(cell(record, column), cell(row, column), cells[column].size);
  }

  const Catalog& catalog;
  TableIndex index;
  const TableInfo& info;
  ColumnIndex id_column;
  std::size_t record_size = 0;
  std::vector<CellFormat> cells;
  std::vector<ColumnIndex> text_columns;
};

}  // namespace tidepool::detail
