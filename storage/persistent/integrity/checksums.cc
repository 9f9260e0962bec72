// docs/file-format.md describes the table and its triggers.
#include "storage/persistent/integrity/checksums.h"

#include <algorithm>
#include <array>

#include "storage/persistent/file/declarations.h"
#include "storage/persistent/file/pages.h"
#include "storage/persistent/migration/creation.h"
#include "storage/persistent/row_codec.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

constexpr std::size_t kSumBytes = sizeof(std::uint64_t);

std::string edit_mark(const std::string& table) { return concat("[", table, "]"); }

// The first edit since Tidepool's last commit also gives the file a new stamp.
std::vector<Trigger> triggers_for(const std::string& table) {
  const auto trigger = [&](std::string_view event, std::string_view condition, const std::string& change) {
    const std::string name = concat(kOwnPrefix, table, ":", event);
    return Trigger{name, table,
                   concat("CREATE TRIGGER ", quoted_name(name), " AFTER ", event, " ON ", quoted_name(table),
                          condition, " BEGIN UPDATE ", kChecksumsTable, " SET ", change, "; END")};
  };
  if (table == kChecksumsTable) {
    return {trigger("UPDATE", " WHEN old.edited = '' AND new.edited != ''",
                    concat("stamp = '", kStampPrefix, "' || hex(randomblob(8)) || substr(stamp, ",
                           kStampPrefix.size() + 1, ", 16)"))};
  }
  const std::string mark = quoted_text(edit_mark(table));
  const std::string change = concat("edited = edited || ", mark, " WHERE NOT instr(edited, ", mark, ")");
  return {trigger("INSERT", "", change), trigger("UPDATE", "", change), trigger("DELETE", "", change)};
}

Result<std::set<std::string>> tables_with_triggers(const Connection& connection) {
  TIDEPOOL_TRY_VALUE(rows,
                     connection.query("SELECT tbl_name, sql FROM sqlite_master WHERE type = 'trigger'"));
  std::set<std::string> tables;
  std::set<std::string> triggers;
  for (std::vector<std::string>& row : rows) {
    tables.insert(std::move(row[0]));
    triggers.insert(std::move(row[1]));
  }
  std::erase_if(tables, [&](const std::string& table) {
    return !std::ranges::all_of(triggers_for(table),
                                [&](const Trigger& trigger) { return triggers.contains(trigger.sql); });
  });
  return tables;
}

}  // namespace

std::optional<Checksums> Checksums::from_row(std::span<const SqlValue> row) {
  const std::optional<CommitStamp> stamp = row.size() == 3 ? parse_stamp(row[0].bytes) : std::nullopt;
  if (!stamp) return std::nullopt;
  Checksums checksums{*stamp, std::vector<std::uint64_t>(row[2].bytes.size() / kSumBytes),
                      std::string(row[1].bytes)};
  for (std::size_t i = 0; i < checksums.sums.size(); ++i)
    checksums.sums[i] = big_endian(row[2].bytes, i * kSumBytes, kSumBytes);
  return checksums;
}

Result<Checksums> Checksums::read(const Connection& connection) {
  TIDEPOOL_TRY_VALUE(exists, has_table(connection, kChecksumsTable, {{"stamp"}, {"edited"}, {"sums"}}));
  std::optional<Checksums> checksums;
  const auto take_row = [&](std::span<const SqlValue> row) {
    checksums = checksums ? std::nullopt : from_row(row);
    return checksums ? Status()
                     : damaged(connection.name(), concat("it has a damaged table `", kChecksumsTable, "`"));
  };
  if (exists)
    TIDEPOOL_TRY(each_sql_row(connection, "SELECT stamp, edited, sums FROM " + kChecksumsTable, take_row));
  if (!checksums) return Checksums();
  TIDEPOOL_TRY_VALUE(watched, tables_with_triggers(connection));
  checksums->watched = std::move(watched);
  return *std::move(checksums);
}

// The catalog gives the sums their order, so none of them counts once it may have changed.
std::optional<std::uint64_t> Checksums::expected(std::size_t position, const std::string& table) const {
  const auto is_untouched = [&](const std::string& name) {
    return watched.contains(name) && edited.find(edit_mark(name)) == std::string::npos;
  };
  if (position >= sums.size() || !is_untouched(table) || !is_untouched(kMetaTable)) return std::nullopt;
  return sums[position];
}

bool Checksums::covers(std::span<const std::string> tables) const {
  return sums.size() == tables.size() && edited.empty() && watched.contains(kChecksumsTable) &&
         std::ranges::all_of(tables, [&](const std::string& table) { return watched.contains(table); });
}

Result<CommitStamp> ChecksumWriter::write(const Connection& connection, CommitStamp last,
                                          std::span<const std::uint64_t> sums, std::uint64_t worlds_hash) {
  bytes_.resize(sums.size() * kSumBytes);
  for (std::size_t i = 0; i < bytes_.size(); ++i)
    bytes_[i] = static_cast<char>(sums[i / kSumBytes] >> (56 - i % kSumBytes * 8));
  if (!update_) {
    TIDEPOOL_TRY_VALUE(
        prepared, connection.prepare("UPDATE " + kChecksumsTable + " SET stamp = ?, edited = '', sums = ?"));
    update_ = std::move(prepared);
  }
  const CommitStamp stamp = worlds_hash == 0 ? last.next(bytes_) : last.next(bytes_ + hex_of(worlds_hash));
  const std::string text = format_stamp(stamp);
  TIDEPOOL_TRY(run_with(connection, update_, std::array{SqlValue::text(text), SqlValue::blob(bytes_)}));
  return stamp;
}

Status watch_tables(const Connection& connection, std::span<const std::string> tables) {
  TIDEPOOL_TRY(connection.execute(
      concat("CREATE TABLE IF NOT EXISTS ", kChecksumsTable,
             " (stamp TEXT NOT NULL, edited TEXT NOT NULL, sums BLOB NOT NULL);"
             "INSERT INTO ",
             kChecksumsTable, " SELECT '', '', x'' WHERE NOT EXISTS (SELECT 1 FROM ", kChecksumsTable, ")")));
  TIDEPOOL_TRY_VALUE(present, tables_with_triggers(connection));
  std::set<std::string> wanted(tables.begin(), tables.end());
  wanted.insert(kChecksumsTable);
  if (present == wanted) return {};
  TIDEPOOL_TRY(drop_own_triggers(connection));
  std::vector<Trigger> triggers;
  for (const std::string& table : wanted)
    std::ranges::move(triggers_for(table), std::back_inserter(triggers));
  return create_triggers(connection, triggers);
}

Status mark_edited(const Connection& connection, const std::string& table) {
  TIDEPOOL_TRY_VALUE(columns, columns_of(connection, kChecksumsTable));
  if (columns.empty()) return {};
  return connection
      .query(concat("UPDATE ", kChecksumsTable, " SET edited = edited || ?"),
             {SqlValue::text(edit_mark(table))})
      .status();
}

Status drop_own_triggers(const Connection& connection) { return drop_triggers(connection, kOwnPrefix); }

}  // namespace tidepool::detail
