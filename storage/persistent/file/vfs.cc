// SQLite's locking protocol and shared memory on OsFiles. Everything else is passed on.
#include "storage/persistent/file/vfs.h"

#include <atomic>
#include <cstddef>

#include "storage/persistent/file/locks.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// In the `-shm` file: the first of the locks that SQLite asks for, and one that says that the index is in
// use.
constexpr std::uint64_t kFirstIndexLock = 120;
constexpr ByteRange kIndexInUseByte = {128};

int sqlite_code(const Status& status, int failure) {
  return status.ok() ? SQLITE_OK : status.code() == Code::busy ? SQLITE_BUSY : failure;
}

}  // namespace

struct Vfs::Methods {
  /// The database's file. The inner VFS's follows it.
  struct alignas(std::int64_t) File {
    sqlite3_file base;
    Vfs* vfs;
  };

  static Vfs& of(sqlite3_vfs* outer) { return *static_cast<Vfs*>(outer->pAppData); }
  static Vfs& of(sqlite3_file* file) { return *reinterpret_cast<File*>(file)->vfs; }
  static sqlite3_file* inner(sqlite3_file* file) {
    return reinterpret_cast<sqlite3_file*>(reinterpret_cast<File*>(file) + 1);
  }

  template <auto kMethod, class... Arguments>
  static int to_inner_vfs(sqlite3_vfs* outer, Arguments... arguments) {
    return (of(outer).inner_->*kMethod)(of(outer).inner_, arguments...);
  }
  template <auto kMethod, class... Arguments>
  static int to_inner_file(sqlite3_file* file, Arguments... arguments) {
    return (inner(file)->pMethods->*kMethod)(inner(file), arguments...);
  }

  static int open(sqlite3_vfs* outer, const char* path, sqlite3_file* file, int flags, int* granted) {
    Vfs& vfs = of(outer);
    file->pMethods = nullptr;
    if ((flags & SQLITE_OPEN_MAIN_DB) != 0 && path != nullptr && !std::exchange(vfs.has_database_, true))
      return vfs.open_database(path, file, flags, granted);
    if ((flags & SQLITE_OPEN_WAL) != 0 && vfs.database_ && path == vfs.database_->path() + kWalSuffix)
      return vfs.open_log(path, file, flags, granted);
    return vfs.inner_->xOpen(vfs.inner_, path, file, flags, granted);
  }

  static int check_reserved(sqlite3_file* file, int* is_reserved) {
    const Vfs& vfs = of(file);
    *is_reserved = vfs.lock_level_ > SQLITE_LOCK_SHARED ||
                   (vfs.database_ && vfs.database_->would_block(kReservedByte, LockKind::exclusive));
    return SQLITE_OK;
  }

  static int characteristics(sqlite3_file* file) {
    return to_inner_file<&sqlite3_io_methods::xDeviceCharacteristics>(file) |
           (of(file).sharing_ == FileSharing::file_alone ? SQLITE_IOCAP_IMMUTABLE : 0);
  }

  static int lock_index(sqlite3_file* file, int first, int count, int flags) {
    if (!of(file).log_index_) return SQLITE_IOERR_SHMLOCK;
    const LockKind kind = (flags & SQLITE_SHM_UNLOCK) != 0   ? LockKind::none
                          : (flags & SQLITE_SHM_SHARED) != 0 ? LockKind::shared
                                                             : LockKind::exclusive;
    const ByteRange range = {kFirstIndexLock + static_cast<std::uint64_t>(first),
                             static_cast<std::uint64_t>(count)};
    return sqlite_code(of(file).log_index_->lock(range, kind), SQLITE_IOERR_SHMLOCK);
  }

  static constexpr sqlite3_io_methods kFile = {
      .iVersion = 2,
      .xClose = to_inner_file<&sqlite3_io_methods::xClose>,
      .xRead = to_inner_file<&sqlite3_io_methods::xRead>,
      .xWrite = to_inner_file<&sqlite3_io_methods::xWrite>,
      .xTruncate = to_inner_file<&sqlite3_io_methods::xTruncate>,
      .xSync = to_inner_file<&sqlite3_io_methods::xSync>,
      .xFileSize = to_inner_file<&sqlite3_io_methods::xFileSize>,
      .xLock = [](sqlite3_file* file, int level) { return of(file).lock(level); },
      .xUnlock = [](sqlite3_file* file, int level) { return of(file).unlock(level); },
      .xCheckReservedLock = check_reserved,
      .xFileControl = to_inner_file<&sqlite3_io_methods::xFileControl>,
      .xSectorSize = to_inner_file<&sqlite3_io_methods::xSectorSize>,
      .xDeviceCharacteristics = characteristics,
      .xShmMap =
          [](sqlite3_file* file, int region, int size, int extends, volatile void** memory) {
            return of(file).map_log_index(static_cast<std::size_t>(region), static_cast<std::size_t>(size),
                                          extends != 0, memory);
          },
      .xShmLock = lock_index,
      .xShmBarrier = [](sqlite3_file*) { std::atomic_thread_fence(std::memory_order_seq_cst); },
      .xShmUnmap = [](sqlite3_file* file,
                      int removes) { return of(file).leave_log_index(removes != 0), SQLITE_OK; },
  };
};

Vfs::Vfs(FileSharing sharing)
    : sharing_(sharing),
      name_(concat("tidepool-", reinterpret_cast<std::uintptr_t>(this))),
      inner_(sqlite3_vfs_find(nullptr)),
      outer_{.iVersion = 1,
             .szOsFile = static_cast<int>(sizeof(Methods::File)) + inner_->szOsFile,
             .mxPathname = inner_->mxPathname,
             .zName = name_.c_str(),
             .pAppData = this,
             .xOpen = Methods::open,
             .xDelete = Methods::to_inner_vfs<&sqlite3_vfs::xDelete>,
             .xAccess = Methods::to_inner_vfs<&sqlite3_vfs::xAccess>,
             .xFullPathname = Methods::to_inner_vfs<&sqlite3_vfs::xFullPathname>,
             .xRandomness = Methods::to_inner_vfs<&sqlite3_vfs::xRandomness>,
             .xSleep = Methods::to_inner_vfs<&sqlite3_vfs::xSleep>,
             .xCurrentTime = Methods::to_inner_vfs<&sqlite3_vfs::xCurrentTime>,
             .xGetLastError = Methods::to_inner_vfs<&sqlite3_vfs::xGetLastError>} {
  sqlite3_vfs_register(&outer_, 0);
}

Vfs::~Vfs() { sqlite3_vfs_unregister(&outer_); }

// The places are those in SQLite's "WAL-mode File Format", in words.
LogIndexHeader Vfs::log_index_header() const { return LogIndexHeader::at(regions_[0]); }

LogIndexHeader LogIndexHeader::at(const volatile void* index) {
  const auto* words = static_cast<const volatile std::uint32_t*>(index);
  const std::uint32_t page_size = static_cast<const volatile std::uint16_t*>(index)[7];
  return {page_size == 1 ? 65536 : page_size,
          words[4],
          std::uint64_t{words[6]} << 32 | words[7],
          {words[8], words[9]},
          words[24]};
}

bool Vfs::may_remove_log() const {
  if (!log_ || regions_.empty() || !log_->is_in_place() || !log_index_->is_in_place()) return false;
  const LogIndexHeader header = log_index_header();
  return header.merged_frames == header.frames;
}

// Our handle is opened first. If it is still in place after the inner one's open, the two have one file.
int Vfs::open_database(const char* path, sqlite3_file* file, int flags, int* granted) {
  if (sharing_ == FileSharing::shared) {
    Result<OsFile> own = OsFile::open(path, OsFile::Access::write);
    if (!own) own = OsFile::open(path, OsFile::Access::read);
    if (!own) return SQLITE_CANTOPEN;
    database_ = *std::move(own);
  }
  const int code = inner_->xOpen(inner_, path, Methods::inner(file), flags, granted);
  if (code != SQLITE_OK) return code;
  *reinterpret_cast<Methods::File*>(file) = {{&Methods::kFile}, this};
  return !database_ || database_->is_in_place() ? SQLITE_OK : SQLITE_BUSY;
}

// The same, where the inner VFS may have to make the file first.
int Vfs::open_log(const char* path, sqlite3_file* file, int flags, int* granted) {
  constexpr int kMostTries = 8;
  for (int tries = 0; tries < kMostTries; ++tries) {
    Result<OsFile> own = OsFile::open(path, OsFile::Access::read);
    const int code = inner_->xOpen(inner_, path, file, flags, granted);
    if (code != SQLITE_OK) return code;
    if (own && own->is_in_place()) {
      log_ = *std::move(own);
      return SQLITE_OK;
    }
    file->pMethods->xClose(file);
    file->pMethods = nullptr;
  }
  return SQLITE_CANTOPEN;
}

int Vfs::lock(int level) {
  if (!database_ || lock_level_ >= level) return SQLITE_OK;
  Status status;
  if (level == SQLITE_LOCK_SHARED) {
    status = database_->lock(kPendingByte, LockKind::shared);
    if (status) status = database_->lock(kSharedBytes, LockKind::shared);
    static_cast<void>(database_->lock(kPendingByte, LockKind::none));
  } else if (level == SQLITE_LOCK_RESERVED) {
    status = database_->lock(kReservedByte, LockKind::exclusive);
  } else {
    status = database_->lock(kPendingByte, LockKind::exclusive);
    if (status) lock_level_ = SQLITE_LOCK_PENDING;
    if (status) status = database_->lock(kSharedBytes, LockKind::exclusive);
  }
  if (status) lock_level_ = level;
  return sqlite_code(status, SQLITE_IOERR_LOCK);
}

int Vfs::unlock(int level) {
  if (lock_level_ <= level) return SQLITE_OK;
  lock_level_ = level;
  Status status =
      database_->lock(kSharedBytes, level == SQLITE_LOCK_SHARED ? LockKind::shared : LockKind::none);
  if (status) status = database_->lock({kPendingByte.first, 2}, LockKind::none);
  return sqlite_code(status, SQLITE_IOERR_UNLOCK);
}

// The first connection empties the index, since a crash may have left anything in it. SQLite then rebuilds
// it.
int Vfs::join_log_index() {
  if (!database_) return SQLITE_CANTOPEN;
  if (!log_index_) {
    const std::string path = database_->path() + kSharedMemorySuffix;
    Result<OsFile> index = OsFile::open(path, OsFile::Access::create, database_->permissions());
    if (!index) index = OsFile::open(path, OsFile::Access::read);
    if (!index) return SQLITE_CANTOPEN;
    log_index_ = *std::move(index);
  }
  Status status;
  if (!log_index_->is_writable()) {
    if (!log_index_->would_block(kIndexInUseByte, LockKind::exclusive)) return SQLITE_READONLY_CANTINIT;
  } else if (log_index_->lock(kIndexInUseByte, LockKind::exclusive)) {
    status = log_index_->truncate(0);
  }
  if (status) status = log_index_->lock(kIndexInUseByte, LockKind::shared);
  has_joined_ = status.ok();
  return sqlite_code(status, SQLITE_IOERR_SHMOPEN);
}

int Vfs::map_log_index(std::size_t region, std::size_t size, bool extends, volatile void** memory) {
  *memory = nullptr;
  if (const int joined = has_joined_ ? SQLITE_OK : join_log_index(); joined != SQLITE_OK) return joined;
  const int success = log_index_->is_writable() ? SQLITE_OK : SQLITE_READONLY;
  while (regions_.size() <= region) {
    const ByteRange range = {regions_.size() * size, size};
    const Result<std::uint64_t> present = log_index_->size();
    if (!present) return SQLITE_IOERR_SHMSIZE;
    if (const std::uint64_t end = range.first + range.count; *present < end) {
      if (!extends) return success;
      if (!log_index_->extend(end)) return SQLITE_IOERR_SHMSIZE;
    }
    const Result<void*> mapped = log_index_->map(range);
    if (!mapped) return SQLITE_IOERR_SHMMAP;
    regions_.push_back(*mapped);
  }
  *memory = regions_[region];
  return success;
}

void Vfs::leave_log_index(bool removes) {
  const std::string path = removes && log_index_ ? log_index_->path() : "";
  regions_.clear();
  has_joined_ = false;
  // Windows deletes no file that is mapped, and keeps the name of one that is open. SQLite removes the log
  // next, and until then keeps other connections out.
  log_index_.reset();
  if (path.empty()) return;
  log_.reset();
  remove_file(path);
}

}  // namespace tidepool::detail
