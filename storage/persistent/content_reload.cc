// Takes new content into a running game. Its rows are given the ids that their keys already have, so nothing
// that holds an id need change. Since the file has other ids, tables on disk are read from a private copy
// from then on.
#include "src/base/content.h"
#include "storage/persistent/stored_table.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/value_text.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

// Passes each of a table's records in a file that is being opened, and checks them against their checksum.
template <class Visit>
Status each_record_in(const SaveFile& file, const RowCodec& codec, Visit visit) {
  std::vector<std::byte> record(codec.shape().record_size);
  std::uint64_t checksum = 0;
  const auto take = [&](std::span<const SqlValue> values) -> Status {
    TIDEPOOL_TRY(codec.decode(codec.all(), values.data(), record.data(), file.connection().name()));
    checksum += checksum_of(values);
    return visit(record.data());
  };
  TIDEPOOL_TRY(each_sql_row(file.connection(), codec.select_all_sql(), take));
  return file.check_loaded(codec, checksum);
}

Result<Renumbering> fit_to_table(const SaveFile& file, const StoredTable& table, const ContentKeys& known) {
  const TableShape& shape = table.shape();
  const ColumnIndex column = *key_column(shape.info);
  KeyList incoming;
  TIDEPOOL_TRY(each_record_in(file, table.codec(), [&](const std::byte* record) {
    incoming.keys[shape.id(record)] =
        format_value(shape.catalog, shape.info.columns[column].type, shape.cell(record, column));
    return Status();
  }));
  if (known.contains(shape.index)) return fit_to(std::move(incoming), known.at(shape.index));
  TIDEPOOL_TRY_VALUE(present, read_keys(table));
  return fit_to(std::move(incoming), present);
}

Status copy_renumbered(const SaveFile& file, StoredTable& table,
                       const std::map<TableIndex, Renumbering>& moves) {
  const TableShape& shape = table.shape();
  std::vector<std::pair<ColumnIndex, const Renumbering*>> columns;
  for (ColumnIndex column = 0; column < shape.cells.size(); ++column) {
    if (const std::optional<TableIndex> owner = keyed_content_of(shape.catalog, shape.index, column))
      columns.emplace_back(column, &moves.at(*owner));
  }
  return each_record_in(file, table.codec(), [&](std::byte* record) -> Status {
    for (const auto& [column, renumbering] : columns) {
      std::byte* const cell = shape.cell(record, column);
      const TypeKind kind = shape.cells[column].kind;
      if (shape.cells[column].is_null(cell) ||
          store_integer(kind, cell, *renumbering->follow(load_integer(kind, cell))))
        continue;
      return {Code::overflow,
              concat(shape.info.name, ".", shape.info.columns[column].name,
                     " cannot hold the id that a new row would need; open the database again")};
    }
    return table.insert_unrelated(record);
  });
}

}  // namespace

StoredTable::Home StoredTable::move_to(Home home) {
  idle_cursors_.clear();
  cursors_.clear();
  // A table in memory takes its rows along.
  return {std::exchange(file_, home.file), resident_ ? size_ : std::exchange(size_, home.size),
          resident_ ? highest_id_ : std::exchange(highest_id_, home.highest_id)};
}

Status SavedStore::reload_content(std::span<const std::uint8_t> bytes) {
  const Options& options = world_.options();
  if (in_transaction())
    return {Code::refused, "cannot reload the content inside a transaction; do it after the commit"};
  if (options.write_content)
    return {Code::refused,
            "cannot reload the content of a database that has `write_content`; load its tables"};
  if (bytes.empty() && options.content.empty())
    return {Code::invalid_argument,
            "the database has no `content` file to read again; give the new content's bytes"};
  const std::vector<const RowCodec*> codecs = codecs_in(Backing::content);
  Status loss;
  TIDEPOOL_TRY_VALUE(source, SaveFile::open(content_settings(bytes), world_.catalog(), codecs,
                                            {.allow_data_loss = options.migration.allow_data_loss}, loss));
  std::map<TableIndex, Renumbering> moves;
  for (const RowCodec* codec : codecs) {
    if (!key_column(codec->shape().info)) continue;
    TIDEPOOL_TRY_VALUE(renumbering, fit_to_table(*source, table(codec->shape().index), content_ids_.known()));
    moves.emplace(codec->shape().index, std::move(renumbering));
  }
  TIDEPOOL_TRY_VALUE(copy, SaveFile::open({.is_save = false}, world_.catalog(), codecs, {}, loss));
  TIDEPOOL_TRY(copy->finish_opening());

  std::vector<StoredTable::Home> homes;
  homes.reserve(codecs.size());
  for (const RowCodec* codec : codecs) homes.push_back(table(codec->shape().index).move_to({copy.get()}));
  content_copy_.swap(copy);
  const auto replace_rows = [&, &source = source]() -> Status {
    Transaction all(world_);
    TIDEPOOL_TRY(all.status());
    for (const RowCodec* codec : codecs) {
      StoredTable& target = table(codec->shape().index);
      // A table on disk has left its rows behind, so no write tells of those that are gone.
      content_ids_.note_all(codec->shape().index);
      TIDEPOOL_TRY(target.clear());
      TIDEPOOL_TRY(copy_renumbered(*source, target, moves));
    }
    TIDEPOOL_TRY(source->finish_opening());
    return all.commit();
  };
  const Status replaced = replace_rows();
  if (replaced) {
    content_ = std::move(source);
    return {};
  }
  for (std::size_t i = 0; i < codecs.size(); ++i) table(codecs[i]->shape().index).move_to(homes[i]);
  content_copy_.swap(copy);
  return {replaced.code(), concat("cannot reload the content: ", replaced.message())};
}

}  // namespace tidepool::detail
