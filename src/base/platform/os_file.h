// The operating system's files, for what neither SQLite nor the standard library offers: locks that belong to
// one handle, a file's identity, and shared memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "tidepool/status.h"

namespace tidepool::detail {

struct Permissions {
  std::uint32_t mode = 0;
  std::uint32_t user = 0;
  std::uint32_t group = 0;
};

struct ByteRange {
  std::uint64_t first = 0;
  std::uint64_t count = 1;
};

enum class LockKind : std::uint8_t { none, shared, exclusive };

/// The operating system's own.
struct FileHandle {
  std::intptr_t descriptor = -1;
  bool is_writable = false;
  /// Together, the file's identity.
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t process = 0;
};

/// An open regular file. Its locks conflict with those of every other handle, in this process too, and last
/// until it is closed or the process ends, whatever other handles are closed meanwhile.
class OsFile {
 public:
  enum class Access : std::uint8_t { read, write, create };

  /// `path` may not end in a symbolic link. An empty file that is opened with `create` gets `permissions`.
  static Result<OsFile> open(const std::string& path, Access access,
                             std::optional<Permissions> permissions = std::nullopt);

  OsFile(OsFile&& other) noexcept { *this = std::move(other); }
  OsFile& operator=(OsFile&& other) noexcept;
  ~OsFile();

  const std::string& path() const { return path_; }
  bool is_writable() const { return handle_.is_writable; }
  /// Whether its path still leads to it. If not, it was deleted, renamed or replaced.
  bool is_in_place() const;
  Permissions permissions() const;

  Result<std::uint64_t> size() const;
  /// Gives fewer bytes at the end of the file.
  Result<std::string> read(std::uint64_t offset, std::size_t count) const;
  /// The first place from `offset` on that holds these bytes.
  Result<std::optional<std::uint64_t>> find(std::string_view bytes, std::uint64_t offset = 0) const;
  Status write(std::uint64_t offset, std::string_view bytes) const;
  Status truncate(std::uint64_t size) const;
  /// Lengthens it with zeros that take up room, so that a full disk fails here and not in mapped memory.
  Status extend(std::uint64_t size) const;
  Status sync() const;
  /// As rename_file(), and that is then its path.
  Status rename(const std::string& path);
  /// Comes just before a rename over it, and after that it may only be closed. Windows replaces no file that
  /// is open, so there this closes it. That is as safe as its locks were: if another gets in first, the
  /// rename fails.
  void make_way();

  /// Does not wait: it fails as `busy` if another handle is in the way. A range of more than a few bytes must
  /// be changed or released whole, and a range that is locked must not be read or written.
  Status lock(ByteRange range, LockKind kind) const;
  /// Whether another handle is in the way of that call.
  bool would_block(ByteRange range, LockKind kind) const;

  /// The memory lasts until the file is closed.
  Result<void*> map(ByteRange range);

 private:
  OsFile(std::string path, FileHandle handle) : path_(std::move(path)), handle_(handle) {}

  std::string path_;
  FileHandle handle_;
  std::vector<std::shared_ptr<void>> mappings_;
  /// Where the system releases a lock only by the range that took it.
  mutable std::vector<std::pair<ByteRange, LockKind>> held_;
};

/// Whether anything is there.
bool file_exists(const std::string& path);
/// 0 if there is no such file.
std::uint64_t size_of_file(const std::string& path);
/// The absolute path with every symbolic link followed, even to a file that is not there yet.
std::string real_path(const std::string& path);
/// Does nothing if it cannot.
void remove_file(const std::string& path);
/// Replaces any file at `to`, atomically.
Status rename_file(const std::string& from, const std::string& to);
/// Makes the names in the file's folder durable.
Status sync_folder_of(const std::string& path);

/// For each platform's OsFile. `problem` completes a sentence that starts with the path.
Status os_failure(const std::string& path, std::string_view problem, std::error_code cause);
Status lock_is_busy(const std::string& path);

}  // namespace tidepool::detail
