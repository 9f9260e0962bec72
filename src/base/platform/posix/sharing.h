// How handles of one file share its locks and its memory. A kernel does that between processes, and on the
// web a table does it within the one program.
#pragma once

#include "src/base/platform/os_file.h"

namespace tidepool::detail {

/// A range with a count of 0 goes on for ever. As system calls do, a failure sets errno.
bool set_lock(const FileHandle& file, ByteRange range, LockKind kind);
bool is_lock_blocked(const FileHandle& file, ByteRange range, LockKind kind);
std::shared_ptr<void> map_shared(const FileHandle& file, ByteRange range);

}  // namespace tidepool::detail
