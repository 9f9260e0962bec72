// Writes a load's share of the content or of the save, in one transaction.
#include <set>

#include "src/base/content.h"
#include "src/base/numbers.h"
#include "src/import/load.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::sheets {
namespace {

using detail::concat;
using detail::StoredTable;

// A row's id, if its table has no other identity, must not depend on its place in a sheet.
Status check_identity(const Catalog& catalog, TableIndex table) {
  const TableInfo& info = catalog.tables[table];
  if (!detail::is_content(info) || detail::key_column(info) || !detail::is_referred_to(catalog, table))
    return {};
  return {
      Code::invalid_argument,
      concat(
          "the row has no `", info.columns[*info.id_column].name, "` and `", info.name,
          "` has no key, so a row added above it would change what refers to it; mark the column that names "
          "each row `@key`, or give each row an id")};
}

// Each has its own text after it.
Result<std::vector<std::vector<std::byte>>> copy_records(const StoredTable& table) {
  const detail::TableShape& shape = table.shape();
  const detail::TableLayout layout = detail::lay_out_table(shape.catalog, shape.info);
  std::vector<std::vector<std::byte>> records;
  std::vector<std::byte> record(shape.record_size);
  detail::SavedCursor cursor(table);
  while (const detail::RowRef row = cursor.next()) {
    shape.read(row, record.data());
    records.push_back(record_with_text(layout, record.data()));
  }
  TIDEPOOL_TRY(cursor.status());
  return records;
}

}  // namespace

Status Load::check_relations(const detail::TableShape& shape, const std::byte* record) {
  for (ColumnIndex column = 0; column < shape.cells.size(); ++column) {
    const ColumnInfo& info = shape.info.columns[column];
    const std::byte* const cell = shape.cell(record, column);
    if (!info.references || shape.cells[column].is_null(cell)) continue;
    const std::int64_t id = detail::load_integer(shape.cells[column].kind, cell);
    TIDEPOOL_TRY_VALUE(rows, numbering(*info.references));
    TIDEPOOL_TRY_VALUE(exists, rows->has(id));
    if (exists && (id >= 0 || info.type.kind != TypeKind::uint64)) continue;
    return {Code::constraint,
            concat("column `", info.name, "` refers to ", shape.catalog.tables[*info.references].name, " ",
                   format_value(shape.catalog, info.type, cell), ", which does not exist; ",
                   id == 0 ? "fill it in, or make the column nullable" : "load that row in the same call")};
  }
  return {};
}

Status Load::insert_rows(TableIndex index) {
  StoredTable& table = StoredTable::of(world_.saved(index));
  const detail::TableShape& shape = table.shape();
  const Status identity = check_identity(shape.catalog, index);
  TIDEPOOL_TRY_VALUE(rows, numbering(index));
  const std::vector<RecordReader*> sheets = sheets_of(index);
  for (std::size_t sheet = 0; sheet < sheets.size(); ++sheet) {
    bool has_advised = false;
    sheets[sheet]->each_record([&, &rows = rows](Record& record) -> Status {
      if (!record.id && !identity.ok()) return std::exchange(has_advised, true) ? Status() : identity;
      TIDEPOOL_TRY_VALUE(id, rows->id_of(sheet, record));
      if (!id) return {};
      detail::store_integer(shape.cells[shape.id_column].kind,
                            shape.cell(record.bytes.data(), shape.id_column), *id);
      TIDEPOOL_TRY(check_relations(shape, record.bytes.data()));
      return table.insert_unrelated(record.bytes.data());
    });
  }
  return {};
}

// For a content table that is not in the load, but refers to one that is.
Status Load::follow_keys(TableIndex index, const std::map<TableIndex, detail::Renumbering>& moves) {
  StoredTable& table = StoredTable::of(world_.saved(index));
  const detail::TableShape& shape = table.shape();
  TIDEPOOL_TRY_VALUE(records, copy_records(table));
  Problems lost;
  bool has_moved = false;
  for (std::vector<std::byte>& record : records) {
    const std::int64_t row = shape.id(record.data());
    for (ColumnIndex column = 0; column < shape.cells.size(); ++column) {
      const std::optional<TableIndex> referred = shape.info.columns[column].references;
      std::byte* const cell = shape.cell(record.data(), column);
      if (!referred || shape.cells[column].is_null(cell)) continue;
      const std::int64_t id = detail::load_integer(shape.cells[column].kind, cell);
      const std::optional<TableIndex> owner = detail::keyed_content_of(shape.catalog, index, column);
      const detail::Renumbering* const move = owner && moves.contains(*owner) ? &moves.at(*owner) : nullptr;
      std::optional<std::int64_t> now = move != nullptr ? move->follow(id) : id;
      if (now && !sheets_of(*referred).empty()) {
        TIDEPOOL_TRY_VALUE(exists, numberings_.at(*referred).has(*now));
        if (!exists) now.reset();
      }
      has_moved |= now != id;
      if (now && detail::store_integer(shape.cells[column].kind, cell, *now)) continue;
      const std::string* const key = move != nullptr ? move->old_key(id) : nullptr;
      lost.add({Code::constraint,
                concat(shape.info.name, ".", shape.info.columns[column].name, " of row ", row, " refers to ",
                       shape.catalog.tables[*referred].name, " ", key != nullptr ? shown(*key) : concat(id),
                       now ? ", whose new id does not fit it" : ", which the new rows lack", "; load ",
                       shape.info.name, " in the same call")});
    }
  }
  if (!lost.empty() || !has_moved) return lost.status();
  TIDEPOOL_TRY(table.clear());
  for (const std::vector<std::byte>& record : records) TIDEPOOL_TRY(table.insert_unrelated(record.data()));
  return {};
}

Status Load::fill_file(Store store, Outcome outcome) {
  const Catalog& catalog = world_.catalog();
  std::set<TableIndex> tables;
  for (const RecordReader* sheet : sheets_in(store)) tables.insert(sheet->table());
  std::vector<TableIndex> followers;
  std::map<TableIndex, detail::KeyList> old_keys;
  for (TableIndex table = 0; store == Store::content && table < catalog.tables.size(); ++table) {
    const TableInfo& info = catalog.tables[table];
    if (!detail::is_content(info) || tables.contains(table)) continue;
    for (ColumnIndex column = 0; column < info.columns.size(); ++column) {
      const std::optional<TableIndex> referred = info.columns[column].references;
      const std::optional<TableIndex> owner = detail::keyed_content_of(catalog, table, column);
      const bool may_move = owner && tables.contains(*owner);
      if ((may_move || (referred && tables.contains(*referred))) && !std::ranges::count(followers, table))
        followers.push_back(table);
      if (!may_move || old_keys.contains(*owner)) continue;
      TIDEPOOL_TRY_VALUE(keys, detail::read_keys(StoredTable::of(world_.saved(*owner))));
      old_keys.emplace(*owner, std::move(keys));
    }
  }

  detail::Transaction transaction(world_);
  TIDEPOOL_TRY(transaction.status());
  for (const TableIndex table : tables) {
    if (store == Store::content) TIDEPOOL_TRY(StoredTable::of(world_.saved(table)).clear());
    TIDEPOOL_TRY(insert_rows(table));
  }
  if (outcome == Outcome::trial || !problems().ok()) return {};
  std::map<TableIndex, detail::Renumbering> moves;
  for (auto& [table, before] : old_keys) {
    TIDEPOOL_TRY_VALUE(renumbering,
                       detail::find_again(std::move(before), StoredTable::of(world_.saved(table))));
    moves.emplace(table, std::move(renumbering));
  }
  for (const TableIndex table : followers) TIDEPOOL_TRY(follow_keys(table, moves));
  return transaction.commit();
}

}  // namespace tidepool::sheets
