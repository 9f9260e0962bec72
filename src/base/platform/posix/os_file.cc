// OsFile on POSIX.
#include "src/base/platform/os_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <mutex>

#include "src/base/platform/posix/sharing.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

constexpr ByteRange kWholeFile = {0, 0};

Status posix_failure(const std::string& path, std::string_view problem, int error = errno) {
  return os_failure(path, problem, {error == EDQUOT ? ENOSPC : error, std::generic_category()});
}

int descriptor_of(const FileHandle& handle) { return static_cast<int>(handle.descriptor); }

template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result == -1 && errno == EINTR) result = call();
  return result;
}

// Closing any descriptor of a file drops all of the process's classic locks on it, such as those of the
// host's own SQLite connection. So the descriptor of a file that anyone has locked is kept, for the next open
// of that file or until the locks are gone. The list is the process's, as the locks are.
class Closer {
 public:
  static Closer& of_process() {
    static Closer& closer = *new Closer;  // A database in a static variable closes after other statics.
    return closer;
  }

  std::optional<FileHandle> reuse(const struct stat& file, bool is_writable) {
    const std::lock_guard lock(mutex_);
    close_unlocked();
    const auto found = std::ranges::find_if(kept_, [&](const FileHandle& handle) {
      return handle.device == file.st_dev && handle.inode == file.st_ino && handle.is_writable == is_writable;
    });
    if (found == kept_.end()) return std::nullopt;
    const FileHandle handle = *found;
    kept_.erase(found);
    return handle;
  }

  void close(const FileHandle& handle) {
    const std::lock_guard lock(mutex_);
    kept_.push_back(handle);
    close_unlocked();
  }

 private:
  // A descriptor that came through fork() shares its locks with the parent's, so it is never reused.
  void close_unlocked() {
    std::erase_if(kept_, [](const FileHandle& handle) {
      if (handle.process == getpid() && is_lock_blocked(handle, kWholeFile, LockKind::exclusive))
        return false;
      ::close(descriptor_of(handle));
      return true;
    });
  }

  std::mutex mutex_;
  std::vector<FileHandle> kept_;
};

}  // namespace

Result<OsFile> OsFile::open(const std::string& path, Access access, std::optional<Permissions> permissions) {
  const bool writes = access != Access::read;
  struct stat facts = {};
  if (lstat(path.c_str(), &facts) == 0) {
    if (!S_ISREG(facts.st_mode))
      return Status(Code::invalid_argument, concat("`", path, "` is no ordinary file; move it away"));
    if (const std::optional<FileHandle> kept = Closer::of_process().reuse(facts, writes))
      return OsFile(path, *kept);
  }
  const int flags =
      (writes ? O_RDWR : O_RDONLY) | (access == Access::create ? O_CREAT : 0) | O_CLOEXEC | O_NOFOLLOW;
  int descriptor = uninterrupted([&] { return ::open(path.c_str(), flags, permissions ? 0600 : 0644); });
  // In a program whose standard streams are closed, its messages would land in the file.
  if (descriptor >= 0 && descriptor <= STDERR_FILENO)
    ::close(std::exchange(descriptor, fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)));
  if (descriptor < 0 || fstat(descriptor, &facts) != 0)
    return posix_failure(path, access == Access::write ? "cannot be written" : "cannot be opened");
  // Some file systems have no owners or modes, and only root may give a file away.
  if (access == Access::create && permissions && facts.st_size == 0) {
    fchmod(descriptor, permissions->mode);
    [[maybe_unused]] const int given = fchown(descriptor, permissions->user, permissions->group);
  }
  return OsFile(path, {descriptor, writes, facts.st_dev, facts.st_ino, getpid()});
}

OsFile::~OsFile() {
  if (handle_.descriptor < 0) return;
  mappings_.clear();
  if (handle_.process == getpid()) static_cast<void>(lock(kWholeFile, LockKind::none));
  Closer::of_process().close(handle_);
}

bool OsFile::is_in_place() const {
  struct stat facts = {};
  return stat(path_.c_str(), &facts) == 0 && facts.st_dev == handle_.device && facts.st_ino == handle_.inode;
}

Permissions OsFile::permissions() const {
  struct stat facts = {};
  fstat(descriptor_of(handle_), &facts);
  return {facts.st_mode & 0666U, facts.st_uid, facts.st_gid};
}

Result<std::uint64_t> OsFile::size() const {
  const off_t end = lseek(descriptor_of(handle_), 0, SEEK_END);
  if (end < 0) return posix_failure(path_, "could not be read");
  return static_cast<std::uint64_t>(end);
}

Result<std::string> OsFile::read(std::uint64_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got = uninterrupted([&] {
      return pread(descriptor_of(handle_), bytes.data() + done, count - done,
                   static_cast<off_t>(offset + done));
    });
    if (got < 0) return posix_failure(path_, "could not be read");
    if (got == 0) break;
    done += static_cast<std::size_t>(got);
  }
  bytes.resize(done);
  return bytes;
}

Status OsFile::write(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t put = uninterrupted([&] {
      return pwrite(descriptor_of(handle_), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    });
    if (put <= 0) return posix_failure(path_, "could not be written");
    bytes.remove_prefix(static_cast<std::size_t>(put));
    offset += static_cast<std::uint64_t>(put);
  }
  return {};
}

Status OsFile::truncate(std::uint64_t size) const {
  const int result =
      uninterrupted([&] { return ftruncate(descriptor_of(handle_), static_cast<off_t>(size)); });
  return result == 0 ? Status() : posix_failure(path_, "could not be written");
}

Status OsFile::sync() const {
  const int result = uninterrupted([&] { return fsync(descriptor_of(handle_)); });
  return result == 0 ? Status() : posix_failure(path_, "could not be synced");
}

Status OsFile::extend(std::uint64_t size) const {
  TIDEPOOL_TRY_VALUE(present, this->size());
  return write(present, std::string(static_cast<std::size_t>(size - std::min(present, size)), '\0'));
}

void OsFile::make_way() {}

Status OsFile::lock(ByteRange range, LockKind kind) const {
  if (set_lock(handle_, range, kind)) return {};
  return errno == EAGAIN || errno == EACCES ? lock_is_busy(path_)
                                            : posix_failure(path_, "could not be locked");
}

bool OsFile::would_block(ByteRange range, LockKind kind) const {
  return is_lock_blocked(handle_, range, kind);
}

Result<void*> OsFile::map(ByteRange range) {
  std::shared_ptr<void> memory = map_shared(handle_, range);
  if (!memory) return posix_failure(path_, "could not be mapped");
  return mappings_.emplace_back(std::move(memory)).get();
}

void remove_file(const std::string& path) { ::unlink(path.c_str()); }

std::uint64_t size_of_file(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  return error ? 0 : size;
}

Status rename_file(const std::string& from, const std::string& to) {
  return ::rename(from.c_str(), to.c_str()) == 0 ? Status() : posix_failure(to, "could not be replaced");
}

Status sync_folder_of(const std::string& path) {
  const std::string folder = std::filesystem::path(path).parent_path().string();
  const int descriptor = uninterrupted([&] { return ::open(folder.c_str(), O_RDONLY | O_CLOEXEC); });
  // As in SQLite, a folder that cannot be opened, or whose file system does not sync folders, is no failure.
  if (descriptor < 0) return {};
  const int error = fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
  ::close(descriptor);
  return error == 0 ? Status() : posix_failure(folder, "could not be synced", error);
}

}  // namespace tidepool::detail
