// What a SaveFile does about other programs. It looks before each transaction and after each commit: a lost
// log is put back, a harmless edit is accepted, and anything else is a conflict, over which nothing is
// written.
#include "storage/persistent/file/connecting.h"
#include "storage/persistent/file/leftovers.h"
#include "storage/persistent/file/locks.h"
#include "storage/persistent/file/save_file.h"
#include "storage/persistent/integrity/checking.h"
#include "storage/persistent/migration/foreign_indexes.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

Status SaveFile::start_guarding() {
  // SQLite's own checkpoints would write to the file before anyone has looked whether it is still ours.
  sqlite3_wal_autocheckpoint(connection().handle(), 0);
  TIDEPOOL_TRY_VALUE(found, Checksums::read(connection()));
  TIDEPOOL_TRY_VALUE(guard, LogGuard::start(connection(), found.stamp));
  guard_ = std::move(guard);
  return {};
}

Result<Standing> SaveFile::inspect() {
  TIDEPOOL_TRY_VALUE(files, guard_                                       ? guard_->check(connection())
                            : file_.owned && !file_.owned->is_in_place() ? Standing::replaced
                                                                         : Result<Standing>(Standing::sound));
  if (files != Standing::sound || !connection().in_transaction()) return files;
  TIDEPOOL_TRY_VALUE(version, data_version());
  if (version == known_version_) return Standing::sound;
  TIDEPOOL_TRY_VALUE(found, Checksums::read(connection()));
  const bool is_edit = found.stamp.parent == known_.stamp.commit && !found.edited.empty();
  if (found.stamp != known_.stamp && !is_edit) return Standing::diverged;
  const Result<bool> is_same = has_our_rows(found);
  if (!is_same && is_same.status().code() != Code::incompatible) return is_same.status();
  if (!is_same || !*is_same) return Standing::edited;
  if (guard_ && found.stamp != known_.stamp) guard_->add(found.stamp);
  known_.stamp = found.stamp;
  known_version_ = version;
  return Standing::sound;
}

// Only a table that the triggers have marked, or that has lost them, has to be read.
Result<bool> SaveFile::has_our_rows(const Checksums& found) const {
  if (found.sums != known_.sums || !check_declarations(connection(), catalog_)) return false;
  if (!settings_.read_only) TIDEPOOL_TRY(check_no_stricter_index(connection(), tables_));
  const Result<std::vector<std::uint64_t>> sums =
      current_sums(connection(), catalog_, found, Reread::edited_tables);
  if (!sums && sums.status().code() != Code::corrupt) return sums.status();
  return sums && *sums == known_.sums;
}

Status SaveFile::look() {
  Status status = begin(Access::reading);
  abandon({});
  return status;
}

Status SaveFile::confirm_commit(CommitStamp stamp) {
  // SQLite's own default.
  constexpr std::uint64_t kCheckpointFrames = 1000;
  const CommitStamp before = std::exchange(known_.stamp, stamp);
  known_.sums.swap(next_sums_);
  if (!guard_) return {};
  guard_->add(stamp);
  const Result<Standing> standing = guard_->check(connection());
  if (standing && *standing == Standing::sound) {
    if (connection().files().log_index_header().frames >= kCheckpointFrames)
      checkpoint(SQLITE_CHECKPOINT_PASSIVE);
    return {};
  }
  Status mended = look();
  if (mended) return {};
  failed_commit_ = std::exchange(known_.stamp, before);
  known_.sums.swap(next_sums_);
  known_version_.reset();
  if (standing_ == Standing::diverged && look().code() != Code::conflict) {
    return {Code::io, concat("another program destroyed the log of `", connection().name(),
                             "` while this commit was "
                             "being written. The earlier ones are safe; try again")};
  }
  // `busy` would promise that the commit is not there, but the connection in the way may yet merge it.
  return mended.code() == Code::busy ? Status(Code::io, mended.message()) : mended;
}

Status SaveFile::reconnect() {
  const Result<OsFile> log = LogGuard::put_log_back(connection(), failed_commit_, false);
  if (!log) {
    return {log.status().code(), concat("the log of `", connection().name(),
                                        "` was deleted or damaged, and cannot be put "
                                        "back yet: ",
                                        log.status().message())};
  }
  Result<Connection> fresh = connect_for_writing(*file_.owned, settings_.path);
  // If it was deleted again, the old connection is still all that has its commits.
  if (!log->is_in_place()) return {};
  if (!fresh) return fresh.status();
  statements_ = {};
  writer_.forget_statements();
  file_.connection = *std::move(fresh);
  known_version_.reset();
  return start_guarding();
}

Status SaveFile::conflict() const {
  const std::string_view deed = standing_ == Standing::replaced      ? "deleted or replaced"
                                : standing_ == Standing::overwritten ? "overwrote"
                                : standing_ == Standing::log_lost    ? "kept deleting the log of"
                                                                     : "changed";
  if (settings_.read_only) {
    return {Code::conflict, concat("another program ", deed, " `", connection().name(),
                                   "` since it was opened for reading; open it again")};
  }
  return {standing_ == Standing::log_lost ? Code::busy : Code::conflict,
          concat("another program ", deed, " `", connection().name(),
                 "` while it was open, and nothing was written over that; keep this game's "
                 "state with backup() if you want it, then close the save and open it again")};
}

Result<std::int64_t> SaveFile::data_version() {
  Statement& statement = statements_.data_version;
  if (!statement) {
    TIDEPOOL_TRY_VALUE(prepared, connection().prepare("PRAGMA data_version"));
    statement = std::move(prepared);
  }
  TIDEPOOL_TRY(connection().step(statement).status());
  const std::int64_t version = statement.column(0).number;
  statement.reset();
  return version;
}

void SaveFile::leave_file() {
  static_cast<void>(look());
  const Vfs& files = connection().files();
  if (standing_ == Standing::log_lost) {
    static_cast<void>(LogGuard::put_log_back(connection(), failed_commit_, true));
  } else if (standing_ != Standing::overwritten && files.log_index().is_in_place()) {
    // A file that was renamed still gets its commits.
    checkpoint(SQLITE_CHECKPOINT_PASSIVE);
  }
  if (standing_ != Standing::overwritten && standing_ != Standing::replaced) return;
  // The next open would do the same, but `sqlite3` might come first, and play our log into the other file.
  const std::string path = file_.owned->path();
  statements_ = {};
  writer_.forget_statements();
  { const OpenedFile closed = std::move(file_); }
  Status loss;
  if (!file_exists(path)) {
    static_cast<void>(set_aside_orphans(path, loss));
  } else if (const Result<OsFile> other = claim(path, OsFile::Access::write)) {
    static_cast<void>(settle_leftovers(*other, loss));
  }
}

}  // namespace tidepool::detail
