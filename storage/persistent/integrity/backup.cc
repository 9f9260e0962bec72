// Copies the pages to a draft, and checks the draft, since that is what a restore will read.
#include "storage/persistent/integrity/backup.h"

#include <filesystem>

#include "src/base/platform/system.h"
#include "storage/persistent/file/connecting.h"
#include "storage/persistent/file/draft.h"
#include "storage/persistent/integrity/checking.h"
#include "storage/persistent/migration/foreign_indexes.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

Status replace_rows(const Connection& target, const StoredTable& table) {
  const RowCodec& codec = table.codec();
  TIDEPOOL_TRY_VALUE(obstacles, stricter_indexes(target, codec));
  for (const std::string& index : obstacles) TIDEPOOL_TRY(target.execute("DROP INDEX " + quoted_name(index)));
  TIDEPOOL_TRY(target.execute("DELETE FROM " + codec.table_sql()));
  TIDEPOOL_TRY_VALUE(insert, target.prepare(codec.insert_sql()));
  std::vector<std::byte> record(table.shape().record_size);
  EncodedRow row;
  for (const std::uint32_t slot : SlotScan(table)) {
    table.read(table.view().at(slot), record.data());
    codec.encode(record.data(), row);
    TIDEPOOL_TRY(run_with(target, insert, row.values));
  }
  TIDEPOOL_TRY(mark_edited(target, table.shape().info.name));
  return raise_highest_id(target, table.shape().info.name, table.highest_id());
}

Status copy_to_draft(const Connection& source, std::span<const StoredTable* const> from_memory,
                     const WorldWrites& worlds, const Connection& draft) {
  TIDEPOOL_TRY(draft.copy_from(source));
  // The copy has its source's journal mode, and a log would make it two files.
  TIDEPOOL_TRY(draft.execute("SELECT count(*) FROM sqlite_master; PRAGMA journal_mode = MEMORY; BEGIN"));
  for (const StoredTable* table : from_memory) TIDEPOOL_TRY(replace_rows(draft, *table));
  TIDEPOOL_TRY(write_worlds(draft, worlds).status());
  TIDEPOOL_TRY_VALUE(checksums, check_database(draft));
  // With a stamp of its own, no log of the save is ever taken for the backup's. A file of format 1 stays one.
  TIDEPOOL_TRY_VALUE(stored, read_stored_schema(draft));
  if (stored && checksums.stamp != CommitStamp())
    TIDEPOOL_TRY(
        write_checksums(draft, *parse_catalog(stored->catalog), checksums.stamp, checksums.sums).status());
  return draft.execute("COMMIT");
}

}  // namespace

bool is_same_file(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return false;
  std::error_code error;
  return real_path(a) == real_path(b) || std::filesystem::equivalent(path_of(a), path_of(b), error);
}

bool would_disturb(const std::string& path, const std::string& other) {
  if (other.empty()) return false;
  for (const std::string& written : {real_path(path), real_path(path) + kDraftSuffix}) {
    for (const char* suffix : {"", kWalSuffix, kJournalSuffix, kSharedMemorySuffix}) {
      if (is_same_file(written, real_path(other) + suffix) || is_same_file(written + suffix, other))
        return true;
    }
  }
  return false;
}

Status write_backup(const Connection& source, std::span<const StoredTable* const> from_memory,
                    const WorldWrites& worlds, const std::string& path,
                    std::optional<Permissions> permissions) {
  Status loss;
  Status status = check_path(path);
  if (status) {
    status = publish_draft(
        path, {.replaces = true, .source = permissions},
        [&](const Connection& draft) { return copy_to_draft(source, from_memory, worlds, draft); }, loss);
  }
  if (status) return {};
  return {status.code(), concat("cannot back up to `", path, "`: ",
                                status.code() != Code::corrupt
                                    ? status.message()
                                    : concat("`", source.name(),
                                             "` is damaged, so any earlier backup was kept; close it, and ",
                                             kRestoreAdvice))};
}

}  // namespace tidepool::detail
