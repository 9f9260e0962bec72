// Writes a draft beside the target, syncs it, and renames it into place.
#include "storage/persistent/backup.h"

#include <cstdio>
#include <filesystem>

#include "storage/persistent/file/connecting.h"
#include "storage/persistent/foreign_indexes.h"
#include "storage/persistent/stored_schema.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

constexpr const char* kDraftSuffix = ".tidepool-draft";

std::string resolved(const std::string& path) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::weakly_canonical(plain_location(path), error);
  return error ? path : whole.string();
}

void remove_side_files(const std::string& path) {
  for (const char* suffix : {kWalSuffix, kJournalSuffix, kSharedMemorySuffix})
    std::remove((path + suffix).c_str());
}

void remove_database(const std::string& path) {
  std::remove(path.c_str());
  remove_side_files(path);
}

Status replace_rows(const Connection& target, const StoredTable& table) {
  const RowCodec& codec = table.codec();
  TIDEPOOL_TRY_VALUE(obstacles, stricter_indexes(target, codec));
  for (const std::string& index : obstacles) TIDEPOOL_TRY(target.execute("DROP INDEX " + quoted_name(index)));
  TIDEPOOL_TRY(target.execute("DELETE FROM " + codec.table_sql()));
  TIDEPOOL_TRY_VALUE(insert, target.prepare(codec.insert_sql()));
  std::vector<std::byte> record(table.shape().record_size);
  EncodedRow row;
  for (const std::uint32_t slot : table.slots()) {
    table.read(table.view().at(slot), record.data());
    codec.encode(record.data(), row);
    TIDEPOOL_TRY(run_with(target, insert, row.values));
  }
  return raise_highest_id(target, table.shape().info.name, table.highest_id());
}

Status write_draft(const Connection& source, std::span<const StoredTable* const> from_memory,
                   const std::string& draft) {
  TIDEPOOL_TRY_VALUE(target, connect_for_writing(draft));
  TIDEPOOL_TRY(target.copy_from(source));
  // The copy has its source's journal mode, and a log would make it two files.
  TIDEPOOL_TRY(target.execute("SELECT count(*) FROM sqlite_master; PRAGMA journal_mode = DELETE; BEGIN"));
  for (const StoredTable* table : from_memory) TIDEPOOL_TRY(replace_rows(target, *table));
  TIDEPOOL_TRY(target.execute("COMMIT"));
  // Pages are copied unread, damaged or not.
  TIDEPOOL_TRY_VALUE(verdict, target.query("PRAGMA quick_check(1)"));
  return verdict[0][0] == "ok" ? Status() : target.failure(SQLITE_CORRUPT);
}

// A log that the old file left behind would be played into the new one. Merging it first also keeps the old
// file whole until the rename, and finds out whether a game has it open.
Status settle_old_file(const std::string& path) {
  if (!file_exists(path + kWalSuffix) && !file_exists(path + kJournalSuffix)) return {};
  if (file_exists(path)) {
    const Result<Connection> old = connect_for_writing(path);
    Status settled = old ? old->execute("PRAGMA journal_mode = DELETE") : old.status();
    if (!settled && settled.code() != Code::corrupt) return settled;
  }
  remove_side_files(path);
  return {};
}

// The standard library cannot sync a folder, but SQLite does so when it deletes a file there.
Status sync_folder(const Connection& source, const std::string& unused_path) {
  std::FILE* marker = std::fopen(unused_path.c_str(), "wb");
  if (marker != nullptr) std::fclose(marker);
  sqlite3_vfs* file_system = nullptr;
  sqlite3_file_control(source.handle(), "main", SQLITE_FCNTL_VFS_POINTER, &file_system);
  if (marker != nullptr &&
      file_system->xDelete(file_system, plain_location(unused_path).c_str(), 1) == SQLITE_OK)
    return {};
  return {Code::io, concat("the backup is in place, but the folder of `", unused_path,
                           "` could not be synced; check the disk and try again")};
}

}  // namespace

bool is_same_file(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return false;
  std::error_code error;
  return resolved(a) == resolved(b) || std::filesystem::equivalent(a, b, error);
}

bool would_disturb(const std::string& path, const std::string& other) {
  if (other.empty()) return false;
  for (const std::string& written : {path, path + kDraftSuffix}) {
    for (const char* suffix : {"", kWalSuffix, kJournalSuffix, kSharedMemorySuffix}) {
      if (is_same_file(written, resolved(other) + suffix) || is_same_file(written + suffix, other))
        return true;
    }
  }
  return false;
}

Status write_backup(const Connection& source, std::span<const StoredTable* const> from_memory,
                    const std::string& path) {
  const std::string draft = path + kDraftSuffix;
  remove_database(draft);
  Status status = write_draft(source, from_memory, draft);
  if (status.code() == Code::corrupt) {
    status = {Code::corrupt,
              concat("`", source.name(), "` is damaged, so any earlier backup was kept; close it, and ",
                     kRestoreAdvice)};
  }
  if (status) status = settle_old_file(path);
  std::error_code error;
  if (status) std::filesystem::rename(draft, path, error);
  if (error) status = {Code::io, error.message() + "; check the path and its permissions"};
  if (status) return sync_folder(source, draft);
  remove_database(draft);
  return {status.code(), concat("cannot back up to `", path, "`: ", status.message())};
}

}  // namespace tidepool::detail
