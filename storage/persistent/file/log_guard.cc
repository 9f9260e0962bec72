// Compares the files at the save's paths with the ones that the connection has open.
#include "storage/persistent/file/log_guard.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <thread>

#include "storage/persistent/file/leftovers.h"
#include "storage/persistent/file/locks.h"
#include "storage/persistent/file/log.h"
#include "storage/persistent/file/pages.h"

namespace tidepool::detail {
namespace {

Result<bool> starts_and_ends_as_indexed(const OsFile& log, const LogIndexHeader& index) {
  if (index.frames == 0) return true;
  TIDEPOOL_TRY_VALUE(header, log.read(0, kLogHeaderBytes));
  TIDEPOOL_TRY_VALUE(last,
                     log.read(kLogHeaderBytes + (index.frames - 1) * (kFrameHeaderBytes + index.page_size),
                              kFrameHeaderBytes));
  return header.size() == kLogHeaderBytes && std::memcmp(header.data() + 16, index.salt.data(), 8) == 0 &&
         big_endian(last, 16, 8) == index.last_checksum;
}

}  // namespace

Result<LogGuard> LogGuard::start(const Connection& connection, CommitStamp stamp) {
  TIDEPOOL_TRY_VALUE(
      page, connection.query_integer("SELECT rootpage FROM sqlite_master WHERE name = 'tidepool_checksums'"));
  const Vfs& files = connection.files();
  TIDEPOOL_TRY_VALUE(log, Log::read(files.log(), files.log_index_header().page_size));
  LogGuard guard;
  guard.finder_ = StampFinder(static_cast<std::uint64_t>(page));
  for (const Log::Commit& commit : std::span(log.commits).first(log.intact)) {
    if (commit.stamp)
      guard.commits_.insert(guard.commits_.end(), {commit.stamp->parent, commit.stamp->commit});
  }
  guard.add(stamp);
  return guard;
}

Result<Standing> LogGuard::check(const Connection& connection) {
  constexpr int kMostLooks = 4;
  const Vfs& files = connection.files();
  // Another connection's checkpoint can change the files between two of the reads, but not every time.
  Result<Standing> standing = check_contents(files);
  for (int looks = 1; looks < kMostLooks && standing && *standing != Standing::sound; ++looks) {
    std::this_thread::sleep_for(std::chrono::milliseconds(looks - 1));
    standing = check_contents(files);
  }
  if (!files.database().is_in_place()) return Standing::replaced;
  if (standing && *standing == Standing::sound &&
      !(files.log().is_in_place() && files.log_index().is_in_place()))
    return Standing::log_lost;
  return standing;
}

Result<Standing> LogGuard::check_contents(const Vfs& files) {
  const LogIndexHeader index = files.log_index_header();
  TIDEPOOL_TRY_VALUE(stamp, finder_.read(files.database()));
  auto found = std::ranges::find(commits_, stamp.commit);
  // An edit that has not been seen yet is the next transaction's to judge.
  if (found == commits_.end() && stamp.parent == commits_.back()) found = commits_.end() - 1;
  // Once all of the log is merged, the next commit starts it again.
  const bool is_behind =
      index.merged_frames == index.frames && found != commits_.end() && *found != commits_.back();
  if (found == commits_.end() || is_behind) return Standing::overwritten;
  commits_.erase(commits_.begin(), found);
  TIDEPOOL_TRY_VALUE(is_whole, starts_and_ends_as_indexed(files.log(), index));
  return is_whole ? Standing::sound : Standing::log_lost;
}

Result<OsFile> LogGuard::put_log_back(const Connection& connection, std::optional<CommitStamp> unwanted,
                                      bool last_chance) {
  const Vfs& files = connection.files();
  const OsFile& own = files.log();
  const auto put_back = [&]() -> Result<OsFile> {
    TIDEPOOL_TRY_VALUE(log, Log::read(own, files.log_index_header().page_size));
    std::size_t kept = 0;
    while (kept < log.intact && !(unwanted && log.commits[kept].stamp == unwanted)) ++kept;
    const std::string draft = own.path() + ".tidepool-draft";
    TIDEPOOL_TRY_VALUE(copy, copy_log(own, log.bytes_of(kept), draft));
    if (!own.is_in_place() && size_of_file(own.path()) != 0) TIDEPOOL_TRY(set_aside(own.path()).status());
    remove_file(files.log_index().path());
    TIDEPOOL_TRY(copy.rename(own.path()));
    TIDEPOOL_TRY(sync_folder_of(own.path()));
    return std::move(copy);
  };
  Status alone = lock_out_connections(files.database());
  Result<OsFile> placed = alone || last_chance ? put_back() : alone;
  // Back to the lock that the connection believes it has.
  static_cast<void>(files.database().lock(kSharedBytes, LockKind::shared));
  static_cast<void>(files.database().lock(kPendingByte, LockKind::none));
  return placed;
}

}  // namespace tidepool::detail
