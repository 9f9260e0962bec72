// Emscripten has no locks, and maps a file by copying it. Its files belong to one program with one thread, so
// two lists do both jobs.
#include <algorithm>
#include <cerrno>
#include <map>
#include <tuple>

#include "src/base/platform/posix/sharing.h"
#include "src/base/platform/system.h"

namespace tidepool::detail {
namespace {

struct Lock {
  FileHandle file;
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  LockKind kind = LockKind::none;
};

struct Shared {
  static Shared& of_program() {
    static Shared& shared = *new Shared;  // A database in a static variable closes after other statics.
    return shared;
  }

  std::vector<Lock> locks;
  /// By device, inode and offset.
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>, std::weak_ptr<void>> regions;
};

std::uint64_t end_of(ByteRange range) { return range.count == 0 ? UINT64_MAX : range.first + range.count; }

}  // namespace

bool is_lock_blocked(const FileHandle& file, ByteRange range, LockKind kind) {
  return kind != LockKind::none && std::ranges::any_of(Shared::of_program().locks, [&](const Lock& lock) {
           return lock.file.device == file.device && lock.file.inode == file.inode &&
                  lock.file.descriptor != file.descriptor && lock.first < end_of(range) &&
                  range.first < lock.end && std::max(lock.kind, kind) == LockKind::exclusive;
         });
}

bool set_lock(const FileHandle& file, ByteRange range, LockKind kind) {
  if (is_lock_blocked(file, range, kind)) return errno = EAGAIN, false;
  std::vector<Lock>& locks = Shared::of_program().locks;
  for (const Lock& lock : std::exchange(locks, {})) {
    if (lock.file.descriptor != file.descriptor) {
      locks.push_back(lock);
      continue;
    }
    if (lock.first < range.first)
      locks.push_back({file, lock.first, std::min(lock.end, range.first), lock.kind});
    if (lock.end > end_of(range))
      locks.push_back({file, std::max(lock.first, end_of(range)), lock.end, lock.kind});
  }
  if (kind != LockKind::none) locks.push_back({file, range.first, end_of(range), kind});
  return true;
}

// The memory never reaches the file, so it is all zeros again once no handle has it.
std::shared_ptr<void> map_shared(const FileHandle& file, ByteRange range) {
  auto& regions = Shared::of_program().regions;
  std::erase_if(regions, [](const auto& region) { return region.second.expired(); });
  std::weak_ptr<void>& known = regions[{file.device, file.inode, range.first}];
  std::shared_ptr<void> region = known.lock();
  if (!region)
    known = region = std::make_shared<std::uint64_t[]>(static_cast<std::size_t>(range.count + 7) / 8);
  return region;
}

bool has_threads() { return false; }

void discard_pages(void* /*pages*/, std::size_t /*size*/) {}

}  // namespace tidepool::detail
