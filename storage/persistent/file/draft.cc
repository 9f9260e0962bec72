// The draft has an owner as a save does, so two programs never write one, and a crash's is simply reused.
#include "storage/persistent/file/draft.h"

#include "storage/persistent/file/leftovers.h"
#include "storage/persistent/file/locks.h"
#include "storage/persistent/file/pages.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// Damage takes many forms, so any one sign will do.
Result<bool> is_or_was_a_save(const OsFile& file) {
  constexpr std::uint64_t kSmallestPage = 512;
  TIDEPOOL_TRY_VALUE(size, file.size());
  TIDEPOOL_TRY_VALUE(start, file.read(0, kSmallestPage));
  const bool is_sqlite = start.starts_with(kFileMagic);
  if (kFileMagic.starts_with(start) || (is_sqlite && (has_application_id(start) || size < kSmallestPage)))
    return true;
  if (!is_sqlite && file_exists(file.path() + kWalSuffix)) return true;
  if (!is_sqlite && size % kSmallestPage != 0) return false;
  TIDEPOOL_TRY_VALUE(name, file.find("tidepool_meta"));
  if (name) return true;
  // Its first page may have had the only mention, and a power cut can leave nothing but zeros.
  TIDEPOOL_TRY_VALUE(catalog, file.find("catalogtable "));
  TIDEPOOL_TRY_VALUE(stamp, file.find("tidepool:"));
  if (catalog || stamp) return true;
  for (std::uint64_t at = 0; at < size; at += kSmallestPage) {
    TIDEPOOL_TRY_VALUE(block, file.read(at, kSmallestPage));
    if (block.find_first_not_of('\0') != std::string::npos) return false;
  }
  return true;
}

Result<std::optional<OsFile>> claim_target(const std::string& path, bool replaces) {
  if (!file_exists(path)) return std::optional<OsFile>();
  if (!replaces)
    return Status(Code::already_exists, concat("`", path, "` is already there; give a new name"));
  TIDEPOOL_TRY_VALUE(target, claim(path, OsFile::Access::write));
  TIDEPOOL_TRY_VALUE(is_save, is_or_was_a_save(target));
  if (is_save) return std::optional(std::move(target));
  return Status(
      Code::already_exists,
      concat("`", path, "` is no save, so it was not replaced; give another name, or delete it first"));
}

std::optional<Permissions> permissions_for(const std::optional<OsFile>& target,
                                           std::optional<Permissions> source) {
  constexpr std::uint32_t kOwnerReadsAndWrites = 0600;
  std::optional<Permissions> permissions = target ? target->permissions() : source;
  if (source) permissions->mode &= source->mode;
  if (permissions) permissions->mode |= kOwnerReadsAndWrites;
  return permissions;
}

Status fill_draft(const std::string& draft, const std::string& name,
                  const std::function<Status(const Connection&)>& fill) {
  TIDEPOOL_TRY_VALUE(connection, Connection::open(draft, SQLITE_OPEN_READWRITE, name));
  // A draft that is not finished is thrown away, so it needs no journal on disk.
  TIDEPOOL_TRY(
      connection.execute("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON"));
  return fill(connection);
}

}  // namespace

Status publish_draft(const std::string& path, const DraftOptions& options,
                     const std::function<Status(const Connection&)>& fill, Status& loss) {
  const std::string real = real_path(path);
  const std::string draft_path = real + kDraftSuffix;
  TIDEPOOL_TRY_VALUE(target, claim_target(real, options.replaces));
  // One that a crash left may have other permissions.
  if (file_exists(draft_path)) {
    TIDEPOOL_TRY_VALUE(stale, claim(draft_path, OsFile::Access::create));
    remove_file(stale.path());
  }
  Result<OsFile> draft =
      claim(draft_path, OsFile::Access::create, LockKind::exclusive, permissions_for(target, options.source));
  if (!draft) return {draft.status().code(), concat("cannot make `", path, "`: ", draft.status().message())};
  const auto publish = [&]() -> Status {
    TIDEPOOL_TRY(draft->truncate(0));
    remove_side_files(draft_path);
    TIDEPOOL_TRY(fill_draft(draft_path, path, fill));
    if (target) {
      TIDEPOOL_TRY(lock_out_connections(*target));
    } else {
      TIDEPOOL_TRY(claim_target(real, false).status());
      TIDEPOOL_TRY(set_aside_orphans(real, loss));
    }
    // The old file keeps its log for as long as it is there, and nothing opens the new one until that is
    // gone. After a crash in between, the log has none of the new file's stamps.
    TIDEPOOL_TRY(lock_out_connections(*draft));
    if (target) target->make_way();
    TIDEPOOL_TRY(rename_file(draft_path, real));
    remove_side_files(real);
    return sync_folder_of(real);
  };
  Status status = publish();
  if (draft->is_in_place()) {
    remove_side_files(draft_path);
    remove_file(draft_path);
  }
  return status;
}

}  // namespace tidepool::detail
