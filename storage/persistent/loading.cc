// Fills a table: from its file as that is opened, or from a recording.
#include <algorithm>

#include "storage/persistent/stored_table.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

Status StoredTable::load(SaveFile* file, std::int64_t highest_used) {
  file_ = file;
  if (file == nullptr) return {};
  const Connection& connection = file->connection();
  TIDEPOOL_TRY_VALUE(rows, connection.query_integer("SELECT count(*) FROM " + codec_.table_sql()));
  size_ = static_cast<std::size_t>(rows);
  TIDEPOOL_TRY_VALUE(highest, connection.query_integer(concat("SELECT ifnull(max(", codec_.id_sql(),
                                                              "), 0) FROM ", codec_.table_sql())));
  highest_id_ = std::max({std::int64_t{0}, highest, highest_used});
  if (resident_) TIDEPOOL_TRY(load_resident());
  if (Status keys = check_loaded_keys(); !keys)
    return Status(keys.code(), concat("`", connection.name(), "`: ", keys.message()));
  return {};
}

Status StoredTable::load_resident() {
  const Connection& connection = file_->connection();
  // The spare slots keep the first writes from copying a large table.
  if (size_ != 0 && !resident_->reserve(size_ + size_ / 8 + 1)) return out_of_memory();
  std::byte* const record = new_record_.data();
  std::uint64_t checksum = 0;
  std::size_t count = 0;
  std::int64_t last_id = 0;
  const auto add_row = [&](std::span<const SqlValue> values) -> Status {
    TIDEPOOL_TRY(codec_.decode(codec_.all(), values.data(), record, connection.name()));
    const std::int64_t id = shape_.id(record);
    if (count++ != 0 && id <= last_id) return connection.failure(SQLITE_CORRUPT);
    last_id = id;
    TIDEPOOL_TRY(find_covering(record));
    const std::uint32_t slot = resident_->stage(record, covered_);
    if (slot == kNoSlot) return out_of_memory();
    resident_->list(slot);
    checksum += checksum_of(values);
    return {};
  };
  TIDEPOOL_TRY(each_sql_row(connection, codec_.select_all_sql(), add_row));
  if (count != size_) return connection.failure(SQLITE_CORRUPT);
  TIDEPOOL_TRY(file_->check_loaded(codec_, checksum));
  return resident_->build_indexes() ? Status() : out_of_memory();
}

// SQLite keeps the other unique indexes true, but cannot test a filter.
Status StoredTable::check_loaded_keys() const {
  for (std::uint32_t index = 0; index < filters_.size(); ++index) {
    if (shape_.info.indexes[index].kind != IndexKind::unique || filters_[index] == nullptr) continue;
    if (!resident_) {
      if (!file_->migration_report().changes.empty()) TIDEPOOL_TRY(check_keys_on_disk(index));
      continue;
    }
    for (std::uint32_t slot = 0; slot < resident_->slot_limit(); ++slot) {
      if (!resident_->is_covered(slot, index) || resident_->index(index).find_twin(slot) == kNoSlot) continue;
      std::vector<std::byte> record(shape_.record_size);
      shape_.read(view_.at(slot), record.data());
      return repeated_key(index, shape_.id(record.data()), record.data());
    }
  }
  return {};
}

Status StoredTable::check_keys_on_disk(std::uint32_t index) const {
  const std::vector<ColumnIndex>& columns = shape_.info.indexes[index].columns;
  std::vector<std::byte> record(shape_.record_size);
  std::vector<Key> last_key(columns.size());
  std::vector<std::string> last_text(columns.size());
  std::int64_t last_id = 0;
  const std::string sql = concat("SELECT ", codec_.names_sql(codec_.all()), " FROM ", codec_.table_sql(),
                                 " ORDER BY ", codec_.keys_sql(columns));
  return each_sql_row(file_->connection(), sql, [&](std::span<const SqlValue> values) -> Status {
    TIDEPOOL_TRY(codec_.decode(codec_.all(), values.data(), record.data(), file_->connection().name()));
    TIDEPOOL_TRY_VALUE(is_covered, covers(index, record.data()));
    if (!is_covered) return {};
    bool repeats = true;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Key key = shape_.key(record.data(), columns[i]);
      repeats = repeats && key.present && compare(key, last_key[i]) == 0;
      last_key[i] = key;
      last_key[i].text = last_text[i] = key.text;
    }
    if (repeats) return repeated_key(index, last_id, record.data());
    last_id = shape_.id(record.data());
    return {};
  });
}

Status SavedStore::replace_rows(TableIndex index, const RowSource& rows) {
  StoredTable& target = table(index);
  if (target.file() != nullptr && target.file()->keeps_resident_rows()) {
    return {Code::refused, concat("the replay would have to write ", target.shape().info.name,
                                  "; give it a database with no file, or with Durability::none")};
  }
  TIDEPOOL_TRY(target.check_writable());
  Transaction all(world_);
  TIDEPOOL_TRY(all.status());
  TIDEPOOL_TRY(target.clear());
  TIDEPOOL_TRY(
      rows([&](std::int64_t /*id*/, const std::byte* record) { return target.insert_unrelated(record); }));
  return all.commit();
}

}  // namespace tidepool::detail
