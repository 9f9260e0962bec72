// A log belongs to a file if the file's stamp is one that the log starts from or writes, and if playing it
// gives a whole database. The second test catches what has no stamps, such as a log of format 1.
#include "storage/persistent/file/leftovers.h"

#include <algorithm>
#include <filesystem>

#include "src/base/platform/system.h"
#include "storage/persistent/file/locks.h"
#include "storage/persistent/file/log.h"
#include "storage/persistent/file/pages.h"
#include "storage/persistent/file/vfs.h"
#include "storage/persistent/integrity/checking.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

Status belongs_elsewhere(const std::string& path, const char* suffix) {
  return {Code::conflict,
          concat("`", path, suffix, "` was left by another version of `", path,
                 "`, which has since been replaced or deleted, so its commits were not played")};
}

Status with_new_place(const Status& loss, const std::string& place) {
  return {loss.code(), concat(loss.message(), "; the log is kept as `", place, "`")};
}

std::string free_name_for(const std::string& log_path) {
  std::string name = log_path + ".unmerged";
  for (int number = 2; file_exists(name); ++number) name = concat(log_path, ".unmerged.", number);
  return name;
}

// Nothing if it is damaged.
Result<std::optional<Checksums>> check_as(const std::string& path, FileSharing sharing) {
  const Result<Connection> connection = Connection::open(path, SQLITE_OPEN_READONLY, path, sharing);
  Result<Checksums> checked = connection ? check_database(*connection) : connection.status();
  if (checked) return std::optional(*std::move(checked));
  if (checked.status().code() == Code::corrupt) return std::optional<Checksums>();
  return checked.status();
}

// A log that has lost its end looks like one whose last commit a crash tore. Only its index knows better.
// That is read first, because a running game may add to both.
Result<bool> is_cut_short(const OsFile& log, const std::string& index_path) {
  if (size_of_file(index_path) < LogIndexHeader::kBytes) return false;
  TIDEPOOL_TRY_VALUE(index_file, OsFile::open(index_path, OsFile::Access::read));
  TIDEPOOL_TRY_VALUE(bytes, index_file.read(0, LogIndexHeader::kBytes));
  bytes.resize(LogIndexHeader::kBytes);
  const LogIndexHeader index = LogIndexHeader::at(bytes.data());
  TIDEPOOL_TRY_VALUE(size, log.size());
  TIDEPOOL_TRY_VALUE(salt, log.read(16, sizeof index.salt));
  return salt == std::string_view(reinterpret_cast<const char*>(index.salt.data()), sizeof index.salt) &&
         index.merged_frames < index.frames &&
         size < kLogHeaderBytes + index.frames * (kFrameHeaderBytes + index.page_size);
}

Result<Verdict> judge_log(const OsFile& file) {
  const std::string& path = file.path();
  TIDEPOOL_TRY_VALUE(header, file.read(0, kFileHeaderBytes));
  TIDEPOOL_TRY_VALUE(log_file, OsFile::open(path + kWalSuffix, OsFile::Access::read));
  TIDEPOOL_TRY_VALUE(log, Log::read(log_file, page_size_in(header)));
  TIDEPOOL_TRY_VALUE(is_cut, is_cut_short(log_file, path + kSharedMemorySuffix));
  const Status cut(Code::corrupt, concat("`", path, kWalSuffix, "` is cut short, so the last commits to `",
                                         path, "` were lost"));
  if (log.commits.empty()) return is_cut ? Verdict{kWalSuffix, false, 0, cut} : Verdict();
  TIDEPOOL_TRY_VALUE(stamp, StampFinder(log.stamp_page).read(file));

  // A checkpoint may already have put some of the commits in the file.
  std::size_t merged = 0;
  bool is_related = log.stamp_page == 0;
  for (std::size_t i = 0; i < log.commits.size(); ++i) {
    const std::optional<CommitStamp>& written = log.commits[i].stamp;
    if (written && written->commit == stamp.commit) merged = i + 1;
    is_related = is_related || merged != 0 || (written && written->parent == stamp.commit);
  }
  Verdict verdict{kWalSuffix, log.intact != 0 && merged <= log.intact, log.bytes_of(log.intact)};
  bool belongs = is_related;
  if (verdict.plays) {
    TIDEPOOL_TRY_VALUE(played, check_as(path, FileSharing::file_and_log));
    // A log of format 1 can make the file one of that format, with nothing to check it by.
    const bool whole_with_it = played && (played->stamp != CommitStamp() || stamp == CommitStamp());
    if (!whole_with_it || !is_related) {
      TIDEPOOL_TRY_VALUE(whole_alone, check_as(path, FileSharing::file_alone));
      if (!is_related && !whole_alone && !whole_with_it)
        return damaged(
            path, header.starts_with(kFileMagic) ? "its log is not its own" : "it is not a SQLite database");
      verdict.plays = belongs = !whole_alone;
    }
  }
  const std::size_t lost = log.commits.size() - std::max(merged, log.intact);
  if (lost != 0 && (belongs || log.intact == 0)) {
    verdict.loss = {Code::corrupt, concat("`", path, kWalSuffix, "` is damaged or incomplete, so the last ",
                                          lost, lost == 1 ? " commit to `" : " commits to `", path,
                                          lost == 1 ? "` was lost" : "` were lost")};
  } else if (!belongs) {
    verdict.loss = belongs_elsewhere(path, kWalSuffix);
  } else if (is_cut) {
    verdict.loss = cut;
  }
  return verdict;
}

// A rollback journal holds the pages from before an unfinished commit, the stamp's among them.
Result<Verdict> judge_journal(const OsFile& file) {
  constexpr std::string_view kJournalMagic = "\xD9\xD5\x05\xF9\x20\xA1\x63\xD7";
  const std::string& path = file.path();
  TIDEPOOL_TRY_VALUE(journal, OsFile::open(path + kJournalSuffix, OsFile::Access::read));
  TIDEPOOL_TRY_VALUE(size, journal.size());
  TIDEPOOL_TRY_VALUE(
      tail, journal.read(size - std::min(size, std::uint64_t{kJournalMagic.size()}), kJournalMagic.size()));
  // SQLite would delete the file that it names.
  if (tail == kJournalMagic) {
    return Status(Code::incompatible,
                  concat("`", journal.path(), "` names another file; if you trust it, read `", path,
                         "` once with `sqlite3`, and otherwise delete it"));
  }
  std::optional<CommitStamp> before;
  for (std::uint64_t from = 0; !before;) {
    TIDEPOOL_TRY_VALUE(at, journal.find(kStampPrefix, from));
    if (!at) return Verdict{kJournalSuffix};
    TIDEPOOL_TRY_VALUE(text, journal.read(*at, kStampBytes));
    before = parse_stamp(text);
    from = *at + 1;
  }
  TIDEPOOL_TRY_VALUE(stamp, StampFinder().read(file));
  if (before->commit == stamp.commit) return Verdict{kJournalSuffix};
  // Where the commit had written its stamp, only the checksums tell whether it wrote all else, and an edit
  // has none.
  TIDEPOOL_TRY_VALUE(alone, check_as(path, FileSharing::file_alone));
  if (!alone || (stamp.parent == before->commit && !alone->edited.empty())) return Verdict{kJournalSuffix};
  return Verdict{kJournalSuffix, false, 0, belongs_elsewhere(path, kJournalSuffix)};
}

Status carry_out(const Verdict& verdict, const std::string& path, Status& loss) {
  if (verdict.suffix == nullptr || (verdict.plays && verdict.loss.ok())) return {};
  const std::string log_path = path + verdict.suffix;
  if (verdict.loss.ok()) return remove_file(log_path), Status();
  if (!verdict.plays) {
    TIDEPOOL_TRY_VALUE(place, set_aside(log_path));
    loss = with_new_place(verdict.loss, place);
    return sync_folder_of(path);
  }
  TIDEPOOL_TRY_VALUE(log, OsFile::open(log_path, OsFile::Access::write));
  TIDEPOOL_TRY_VALUE(size, log.size());
  const std::string place = free_name_for(log_path);
  TIDEPOOL_TRY(copy_log(log, size, place).status());
  loss = with_new_place(verdict.loss, place);
  return log.truncate(verdict.intact_bytes);
}

}  // namespace

Result<Verdict> judge_leftovers(const OsFile& file) {
  if (size_of_file(file.path() + kJournalSuffix) != 0) {
    TIDEPOOL_TRY_VALUE(verdict, judge_journal(file));
    if (!verdict.plays || size_of_file(file.path() + kWalSuffix) == 0) return std::move(verdict);
    // Nothing leaves both, unless the file was replaced by one of the other journal mode.
    return Verdict{kJournalSuffix, false, 0, belongs_elsewhere(file.path(), kJournalSuffix)};
  }
  return size_of_file(file.path() + kWalSuffix) != 0 ? judge_log(file) : Verdict();
}

Status settle_leftovers(const OsFile& file, Status& loss) {
  const std::string& path = file.path();
  const auto is_there = [&](const char* suffix) { return file_exists(path + suffix); };
  if (std::ranges::none_of(std::array{kWalSuffix, kJournalSuffix, kSharedMemorySuffix}, is_there)) return {};
  // Connections that stay are reading the log, and one that is foreign cannot be taken from under them.
  if (Status alone = lock_out_connections(file); !alone) {
    if (alone.code() != Code::busy) return alone;
    TIDEPOOL_TRY_VALUE(verdict, judge_leftovers(file));
    return verdict.plays && verdict.loss.ok() ? Status() : alone;
  }
  const auto settle = [&]() -> Status {
    // A reader of a file that was write-protected leaves its side files so too.
    std::error_code error;
    std::filesystem::permissions(path_of(path + kWalSuffix), std::filesystem::perms::owner_write,
                                 std::filesystem::perm_options::add | std::filesystem::perm_options::nofollow,
                                 error);
    for (bool is_settled = false; !is_settled;) {
      TIDEPOOL_TRY_VALUE(verdict, judge_leftovers(file));
      TIDEPOOL_TRY(carry_out(verdict, path, loss));
      is_settled = verdict.plays || std::string_view(verdict.suffix) == kWalSuffix;
    }
    // The index is only a cache of the log, and may be that of a file which this one replaced.
    remove_file(path + kSharedMemorySuffix);
    if (size_of_file(path + kWalSuffix) == 0) remove_file(path + kWalSuffix);
    return {};
  };
  Status settled = settle();
  static_cast<void>(file.lock(kSqliteBytes, LockKind::none));
  return settled;
}

Result<std::string> set_aside(const std::string& log_path) {
  std::string place = free_name_for(log_path);
  TIDEPOOL_TRY(rename_file(log_path, place));
  return place;
}

Status set_aside_orphans(const std::string& path, Status& loss) {
  for (const char* suffix : {kWalSuffix, kJournalSuffix}) {
    if (size_of_file(path + suffix) == 0) continue;
    TIDEPOOL_TRY_VALUE(place, set_aside(path + suffix));
    loss = with_new_place(belongs_elsewhere(path, suffix), place);
  }
  remove_side_files(path);
  return {};
}

void remove_side_files(const std::string& path) {
  for (const char* suffix : {kWalSuffix, kJournalSuffix, kSharedMemorySuffix}) remove_file(path + suffix);
}

}  // namespace tidepool::detail
