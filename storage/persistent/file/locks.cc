// Takes the locks that are worth a short wait.
#include "storage/persistent/file/locks.h"

#include <thread>

#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

Status lock_patiently(const OsFile& file, ByteRange range, LockKind kind,
                      std::chrono::milliseconds patience) {
  constexpr std::chrono::milliseconds kPause(2);
  for (;; patience -= kPause) {
    Status locked = file.lock(range, kind);
    if (locked.code() != Code::busy || patience < kPause) return locked;
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace

Result<OsFile> claim(const std::string& path, OsFile::Access access, LockKind kind,
                     std::optional<Permissions> permissions) {
  for (;;) {
    TIDEPOOL_TRY_VALUE(file, OsFile::open(path, access, permissions));
    const Status locked = lock_patiently(file, kOwnerByte, kind, kLockPatience);
    if (locked.code() == Code::busy) {
      return Status(Code::busy, concat("`", path,
                                       "` is locked by another connection, which has it open for "
                                       "writing; close that first, or only read it, with `read_only`"));
    }
    TIDEPOOL_TRY(locked);
    // Its last owner may have renamed or replaced it meanwhile.
    if (file.is_in_place()) return std::move(file);
  }
}

Status lock_out_connections(const OsFile& file, std::chrono::milliseconds patience) {
  TIDEPOOL_TRY(lock_patiently(file, kPendingByte, LockKind::exclusive, patience));
  Status locked = lock_patiently(file, kSharedBytes, LockKind::exclusive, patience);
  if (!locked) static_cast<void>(file.lock(kPendingByte, LockKind::none));
  return locked;
}

}  // namespace tidepool::detail
