// OsFile on Windows. Its locks belong to a handle, as OsFile's must, but they stack where those of POSIX
// replace each other, so each file lists those that it holds.
#include "src/base/platform/os_file.h"

#include <algorithm>

#include "src/base/platform/windows/api.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// SQLite takes and releases the bytes of a range as short as this in any combination.
constexpr std::uint64_t kMostSingleBytes = 8;

Status windows_failure(const std::string& path, std::string_view problem, DWORD error = GetLastError()) {
  if (error == ERROR_SHARING_VIOLATION || error == ERROR_LOCK_VIOLATION) return lock_is_busy(path);
  // Windows' own words for it are in the system's code page.
  const std::errc cause =
      error == ERROR_DISK_FULL || error == ERROR_HANDLE_DISK_FULL ? std::errc::no_space_on_device
      : error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND || error == ERROR_INVALID_NAME
          ? std::errc::no_such_file_or_directory
      : error == ERROR_ACCESS_DENIED || error == ERROR_WRITE_PROTECT ? std::errc::permission_denied
                                                                     : std::errc::io_error;
  return os_failure(path, concat(problem, " for Windows error ", error), std::make_error_code(cause));
}

HANDLE native(const FileHandle& file) {
  return reinterpret_cast<HANDLE>(file.descriptor);
}  // NOLINT(performance-no-int-to-ptr)
std::uint64_t joined(DWORD high, DWORD low) { return std::uint64_t{high} << 32 | low; }
DWORD high_half(std::uint64_t value) { return static_cast<DWORD>(value >> 32); }

OVERLAPPED at(std::uint64_t offset) {
  OVERLAPPED place = {};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = high_half(offset);
  return place;
}

// With no access at all, it only looks, and is in nobody's way.
HANDLE open_handle(const std::string& path, DWORD access = 0, DWORD disposition = OPEN_EXISTING) {
  return CreateFileW(to_utf16(path).c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                     nullptr, disposition, FILE_ATTRIBUTE_NORMAL, nullptr);
}

// All zeros if it is not there. What a folder lists of a file that is being written may be out of date.
BY_HANDLE_FILE_INFORMATION facts_of(const std::string& path) {
  BY_HANDLE_FILE_INFORMATION facts = {};
  if (HANDLE file = open_handle(path); file != INVALID_HANDLE_VALUE) {
    GetFileInformationByHandle(file, &facts);
    CloseHandle(file);
  }
  return facts;
}

bool take_lock(const FileHandle& file, ByteRange range, LockKind kind) {
  OVERLAPPED place = at(range.first);
  const DWORD flags = LOCKFILE_FAIL_IMMEDIATELY | (kind == LockKind::exclusive ? LOCKFILE_EXCLUSIVE_LOCK : 0);
  return LockFileEx(native(file), flags, 0, static_cast<DWORD>(range.count), high_half(range.count),
                    &place) != 0;
}

// Of an exclusive lock and a shared one on the same range, this releases the exclusive one.
void release_lock(const FileHandle& file, ByteRange range) {
  OVERLAPPED place = at(range.first);
  UnlockFileEx(native(file), 0, static_cast<DWORD>(range.count), high_half(range.count), &place);
}

// A failure leaves the lock as it was.
bool change_lock(const FileHandle& file, ByteRange range, LockKind from, LockKind to) {
  if (from == to) return true;
  if (from == LockKind::shared) release_lock(file, range);
  if (to != LockKind::none && !take_lock(file, range, to)) {
    const DWORD error = GetLastError();
    if (from == LockKind::shared) take_lock(file, range, from);
    return SetLastError(error), false;
  }
  if (from == LockKind::exclusive) release_lock(file, range);
  return true;
}

}  // namespace

// A new file has the permissions of its folder.
Result<OsFile> OsFile::open(const std::string& path, Access access,
                            std::optional<Permissions> /*permissions*/) {
  const bool writes = access != Access::read;
  const DWORD attributes = GetFileAttributesW(to_utf16(path).c_str());
  if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0)
    return Status(Code::invalid_argument, concat("`", path, "` is no ordinary file; move it away"));
  HANDLE handle = open_handle(path, GENERIC_READ | (writes ? GENERIC_WRITE : 0),
                              access == Access::create ? OPEN_ALWAYS : OPEN_EXISTING);
  if (handle == INVALID_HANDLE_VALUE)
    return windows_failure(path, access == Access::write ? "cannot be written" : "cannot be opened");
  BY_HANDLE_FILE_INFORMATION facts = {};
  GetFileInformationByHandle(handle, &facts);
  return OsFile(path, {reinterpret_cast<std::intptr_t>(handle), writes, facts.dwVolumeSerialNumber,
                       joined(facts.nFileIndexHigh, facts.nFileIndexLow)});
}

OsFile::~OsFile() { make_way(); }

// Closing alone would release the locks only when the system gets round to it.
void OsFile::make_way() {
  if (handle_.descriptor == -1) return;
  mappings_.clear();
  for (const auto& [range, kind] : std::exchange(held_, {})) release_lock(handle_, range);
  CloseHandle(native(std::exchange(handle_, {})));
}

bool OsFile::is_in_place() const {
  const BY_HANDLE_FILE_INFORMATION facts = facts_of(path_);
  return facts.nNumberOfLinks != 0 && facts.dwVolumeSerialNumber == handle_.device &&
         joined(facts.nFileIndexHigh, facts.nFileIndexLow) == handle_.inode;
}

Permissions OsFile::permissions() const { return {}; }

Result<std::uint64_t> OsFile::size() const {
  LARGE_INTEGER size = {};
  if (GetFileSizeEx(native(handle_), &size) == 0) return windows_failure(path_, "could not be read");
  return static_cast<std::uint64_t>(size.QuadPart);
}

Result<std::string> OsFile::read(std::uint64_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  OVERLAPPED place = at(offset);
  DWORD got = 0;
  if (ReadFile(native(handle_), bytes.data(), static_cast<DWORD>(count), &got, &place) == 0 &&
      GetLastError() != ERROR_HANDLE_EOF)
    return windows_failure(path_, "could not be read");
  bytes.resize(got);
  return bytes;
}

Status OsFile::write(std::uint64_t offset, std::string_view bytes) const {
  for (DWORD put = 0; !bytes.empty(); bytes.remove_prefix(put), offset += put) {
    OVERLAPPED place = at(offset);
    if (WriteFile(native(handle_), bytes.data(), static_cast<DWORD>(bytes.size()), &put, &place) == 0 ||
        put == 0)
      return windows_failure(path_, "could not be written");
  }
  return {};
}

Status OsFile::truncate(std::uint64_t size) const {
  FILE_END_OF_FILE_INFO end = {};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
  if (SetFileInformationByHandle(native(handle_), FileEndOfFileInfo, &end, sizeof(end)) != 0) return {};
  return windows_failure(path_, "could not be written");
}

Status OsFile::extend(std::uint64_t size) const {
  TIDEPOOL_TRY_VALUE(present, this->size());
  return present < size ? truncate(size) : Status();
}

Status OsFile::sync() const {
  return FlushFileBuffers(native(handle_)) != 0 ? Status() : windows_failure(path_, "could not be synced");
}

Status OsFile::lock(ByteRange range, LockKind kind) const {
  if (kind == LockKind::none) {
    std::erase_if(held_, [&](const std::pair<ByteRange, LockKind>& lock) {
      const bool is_within = lock.first.first - range.first < range.count;
      if (is_within) release_lock(handle_, lock.first);
      return is_within;
    });
    return {};
  }
  const std::uint64_t step = range.count <= kMostSingleBytes ? 1 : range.count;
  const auto held_at = [&](std::uint64_t first) {
    return std::ranges::find_if(held_, [&](const auto& lock) { return lock.first.first == first; });
  };
  const auto kind_at = [&](std::uint64_t first) {
    return held_at(first) != held_.end() ? held_at(first)->second : LockKind::none;
  };
  for (std::uint64_t first = range.first; first < range.first + range.count; first += step) {
    if (change_lock(handle_, {first, step}, kind_at(first), kind)) continue;
    const DWORD error = GetLastError();
    for (; first != range.first; first -= step)
      change_lock(handle_, {first - step, step}, kind, kind_at(first - step));
    return windows_failure(path_, "could not be locked",
                           error == ERROR_IO_PENDING ? ERROR_LOCK_VIOLATION : error);
  }
  for (std::uint64_t first = range.first; first < range.first + range.count; first += step) {
    if (held_at(first) != held_.end()) held_.erase(held_at(first));
    held_.emplace_back(ByteRange{first, step}, kind);
  }
  return {};
}

// There is no way to ask but to try.
bool OsFile::would_block(ByteRange range, LockKind kind) const {
  const auto held =
      std::ranges::find_if(held_, [&](const auto& lock) { return lock.first.first == range.first; });
  const LockKind before = held != held_.end() ? held->second : LockKind::none;
  if (!change_lock(handle_, range, before, kind)) return true;
  change_lock(handle_, range, kind, before);
  return false;
}

Result<void*> OsFile::map(ByteRange range) {
  SYSTEM_INFO system = {};
  GetSystemInfo(&system);
  const std::uint64_t lead = range.first % system.dwAllocationGranularity;
  HANDLE mapping = CreateFileMappingW(native(handle_), nullptr,
                                      is_writable() ? PAGE_READWRITE : PAGE_READONLY, 0, 0, nullptr);
  if (mapping == nullptr) return windows_failure(path_, "could not be mapped");
  void* address =
      MapViewOfFile(mapping, is_writable() ? FILE_MAP_WRITE : FILE_MAP_READ, high_half(range.first - lead),
                    static_cast<DWORD>(range.first - lead), static_cast<SIZE_T>(lead + range.count));
  const DWORD error = GetLastError();
  CloseHandle(mapping);
  if (address == nullptr) return windows_failure(path_, "could not be mapped", error);
  mappings_.emplace_back(address, [](void* view) { UnmapViewOfFile(view); });
  return static_cast<void*>(static_cast<char*>(address) + lead);
}

std::uint64_t size_of_file(const std::string& path) {
  const BY_HANDLE_FILE_INFORMATION facts = facts_of(path);
  return joined(facts.nFileSizeHigh, facts.nFileSizeLow);
}

void remove_file(const std::string& path) { DeleteFileW(to_utf16(path).c_str()); }

Status rename_file(const std::string& from, const std::string& to) {
  // A virus scanner or an indexer may have a file open for a moment, as soon as it has been written.
  constexpr int kMostTries = 20;
  constexpr DWORD kPauseMilliseconds = 10;
  for (int tries = 1;; ++tries) {
    if (MoveFileExW(to_utf16(from).c_str(), to_utf16(to).c_str(),
                    MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0)
      return {};
    const DWORD error = GetLastError();
    if (tries == kMostTries || (error != ERROR_ACCESS_DENIED && error != ERROR_SHARING_VIOLATION))
      return windows_failure(to, "is in use, or could not be replaced", error);
    Sleep(kPauseMilliseconds);
  }
}

// A rename is written through, and there is no call for a folder.
Status sync_folder_of(const std::string& /*path*/) { return {}; }

}  // namespace tidepool::detail
