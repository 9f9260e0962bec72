// Opens real files, and swaps three of their methods.
#include "tests/persistent/faulty_disk.h"

#include <cstddef>
#include <new>

#include "src/base/platform/os_file.h"
#include "tests/persistent/process.h"
#include "tests/support/waiting.h"

namespace tidepool::testing {

struct FaultyDisk::Hooks {
  /// Kept behind each real file. `methods` comes first, so the file's pointer to it finds the rest.
  struct Patch {
    sqlite3_io_methods methods;
    const sqlite3_io_methods* real;
    FaultyDisk* disk;
  };

  static inline FaultyDisk* current = nullptr;

  static const Patch& patch_of(sqlite3_file* file) { return *reinterpret_cast<const Patch*>(file->pMethods); }

  // Returns `error`, or another code, if this operation is to fail. `tear` does half of it.
  template <class Tear>
  static int pass(FaultyDisk& disk, int error, Tear tear) {
    wait_until([&] { return !disk.stalled; });
    if (std::this_thread::get_id() == disk.owner_) ++disk.operations_here_;
    const std::int64_t number = disk.operations_++;
    const std::int64_t at = disk.fault_at_;
    const Fault fault = disk.fault_;
    if (number < at || (number > at && fault == Fault::error_once)) return SQLITE_OK;
    if (number == at && fault >= Fault::disk_full) tear();
    if (fault == Fault::kill) kill_this_process();
    if (fault == Fault::disk_full) return error == SQLITE_IOERR_WRITE ? SQLITE_FULL : SQLITE_OK;
    return error;
  }

  static int write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
    const Patch& patch = patch_of(file);
    const int code =
        pass(*patch.disk, SQLITE_IOERR_WRITE, [&] { patch.real->xWrite(file, bytes, size / 2, offset); });
    patch.disk->unsynced_ = true;
    return code != SQLITE_OK ? code : patch.real->xWrite(file, bytes, size, offset);
  }

  static int truncate(sqlite3_file* file, sqlite3_int64 size) {
    const int code = pass(*patch_of(file).disk, SQLITE_IOERR_TRUNCATE, [] {});
    return code != SQLITE_OK ? code : patch_of(file).real->xTruncate(file, size);
  }

  // No test cuts the power, so none needs to wait for the real disk.
  static int sync(sqlite3_file* file, int /*flags*/) {
    const int code = pass(*patch_of(file).disk, SQLITE_IOERR_FSYNC, [] {});
    if (code == SQLITE_OK) patch_of(file).disk->unsynced_ = false;
    return code;
  }

  static int open(sqlite3_vfs* /*shim*/, const char* name, sqlite3_file* file, int flags, int* granted) {
    sqlite3_vfs* real = current->real_;
    if (current->read_only && name != nullptr) {
      file->pMethods = nullptr;
      if (!detail::file_exists(name)) return SQLITE_CANTOPEN;
      flags = (flags & ~(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)) | SQLITE_OPEN_READONLY;
    }
    const int code = real->xOpen(real, name, file, flags, granted);
    if (code != SQLITE_OK) return code;
    auto* patch = new (reinterpret_cast<std::byte*>(file) + real->szOsFile)
        Patch{*file->pMethods, file->pMethods, current};
    patch->methods.xWrite = write;
    patch->methods.xTruncate = truncate;
    patch->methods.xSync = sync;
    file->pMethods = &patch->methods;
    return SQLITE_OK;
  }
};

FaultyDisk::FaultyDisk() : real_(sqlite3_vfs_find(nullptr)), shim_(*real_) {
  Hooks::current = this;
  shim_.zName = "faulty";
  shim_.szOsFile += sizeof(Hooks::Patch);
  shim_.xOpen = Hooks::open;
  sqlite3_vfs_register(&shim_, 1);
}

FaultyDisk::~FaultyDisk() {
  sqlite3_vfs_unregister(&shim_);
  sqlite3_vfs_register(real_, 1);
}

void FaultyDisk::arm(Fault fault, std::int64_t operations) {
  fault_ = fault;
  fault_at_ = operations_ + operations;
}

bool FaultyDisk::disarm() { return fault_at_.exchange(INT64_MAX) < operations_; }

}  // namespace tidepool::testing
