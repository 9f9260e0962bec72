// Locks, shared memory and threads from a kernel. The locks are open file description locks. They conflict
// with the classic ones that SQLite takes in other programs, but unlike those they survive a close() of the
// same file elsewhere in the process.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/platform/posix/sharing.h"
#include "src/base/platform/system.h"

namespace tidepool::detail {
namespace {

struct flock describe_lock(ByteRange range, LockKind kind) {
  struct flock lock = {};
  lock.l_type = kind == LockKind::none ? F_UNLCK : kind == LockKind::shared ? F_RDLCK : F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = static_cast<off_t>(range.first);
  lock.l_len = static_cast<off_t>(range.count);
  return lock;
}

}  // namespace

bool set_lock(const FileHandle& file, ByteRange range, LockKind kind) {
  struct flock lock = describe_lock(range, kind);
  return fcntl(static_cast<int>(file.descriptor), F_OFD_SETLK, &lock) == 0;
}

bool is_lock_blocked(const FileHandle& file, ByteRange range, LockKind kind) {
  struct flock lock = describe_lock(range, kind);
  return fcntl(static_cast<int>(file.descriptor), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

std::shared_ptr<void> map_shared(const FileHandle& file, ByteRange range) {
  const std::uint64_t lead = range.first % static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  const auto size = static_cast<std::size_t>(lead + range.count);
  void* address = mmap(nullptr, size, PROT_READ | (file.is_writable ? PROT_WRITE : 0), MAP_SHARED,
                       static_cast<int>(file.descriptor), static_cast<off_t>(range.first - lead));
  if (address == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  return {static_cast<char*>(address) + lead, [=](void* /*start*/) { munmap(address, size); }};
}

bool has_threads() { return true; }

void discard_pages(void* pages, std::size_t size) { madvise(pages, size, MADV_DONTNEED); }

}  // namespace tidepool::detail
