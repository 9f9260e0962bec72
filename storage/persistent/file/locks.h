// The bytes of a database file that are locked: SQLite's, and one more that says who owns the file.
#pragma once

#include <chrono>

#include "src/base/platform/os_file.h"

namespace tidepool::detail {

/// Long enough to outlast another connection's commit, and short enough not to look like a hang.
inline constexpr std::chrono::milliseconds kLockPatience(200);

inline constexpr ByteRange kPendingByte = {0x40000000};
inline constexpr ByteRange kReservedByte = {kPendingByte.first + 1};
/// In WAL mode, every connection holds these for as long as it is open.
inline constexpr ByteRange kSharedBytes = {kPendingByte.first + 2, 510};
inline constexpr ByteRange kSqliteBytes = {kPendingByte.first, 512};
/// Held exclusively by the one Database that may write the file. SQLite takes no notice of it.
inline constexpr ByteRange kOwnerByte = {kPendingByte.first + kSqliteBytes.count};

/// Opens the file at a real path, with its owner's lock. `shared` only keeps an owner out.
Result<OsFile> claim(const std::string& path, OsFile::Access access, LockKind kind = LockKind::exclusive,
                     std::optional<Permissions> permissions = std::nullopt);

/// Waits for every other connection to close, and keeps new ones out until kSqliteBytes are unlocked.
Status lock_out_connections(const OsFile& file, std::chrono::milliseconds patience = kLockPatience);

}  // namespace tidepool::detail
