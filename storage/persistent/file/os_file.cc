// OsFile on POSIX. Its locks are open file description locks. They conflict with the classic ones that SQLite
// takes in other programs, but unlike those they survive a close() of the same file elsewhere in the process.
#include "storage/persistent/file/os_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <mutex>

#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

constexpr ByteRange kWholeFile = {0, 0};

Status os_failure(const std::string& path, std::string_view problem, int error = errno) {
  const std::string_view way_out = error == ENOSPC || error == EDQUOT ? "free some disk space and try again"
                                   : error == ENOENT ? "check the path, and that its folder exists"
                                   : error == EACCES || error == EPERM || error == EROFS
                                       ? "check its and its folder's permissions"
                                       : "check the disk and try again";
  return {Code::io,
          concat("`", path, "` ", problem, " (", std::generic_category().message(error), "); ", way_out)};
}

template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result == -1 && errno == EINTR) result = call();
  return result;
}

struct flock describe_lock(ByteRange range, LockKind kind) {
  struct flock lock = {};
  lock.l_type = kind == LockKind::none ? F_UNLCK : kind == LockKind::shared ? F_RDLCK : F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = static_cast<off_t>(range.first);
  lock.l_len = static_cast<off_t>(range.count);
  return lock;
}

bool is_blocked(int descriptor, ByteRange range, LockKind kind) {
  struct flock lock = describe_lock(range, kind);
  return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace

// Closing any descriptor of a file drops all of the process's classic locks on it, such as those of the
// host's own SQLite connection. So the descriptor of a file that anyone has locked is kept, for the next open
// of that file or until the locks are gone. The list is the process's, as the locks are.
class OsFile::Closer {
 public:
  static Closer& of_process() {
    static Closer& closer = *new Closer;  // A database in a static variable closes after other statics.
    return closer;
  }

  std::optional<Handle> reuse(const struct stat& file, bool is_writable) {
    const std::lock_guard lock(mutex_);
    close_unlocked();
    const auto found = std::ranges::find_if(kept_, [&](const Handle& handle) {
      return handle.device == file.st_dev && handle.inode == file.st_ino && handle.is_writable == is_writable;
    });
    if (found == kept_.end()) return std::nullopt;
    const Handle handle = *found;
    kept_.erase(found);
    return handle;
  }

  void close(const Handle& handle) {
    const std::lock_guard lock(mutex_);
    kept_.push_back(handle);
    close_unlocked();
  }

 private:
  // A descriptor that came through fork() shares its locks with the parent's, so it is never reused.
  void close_unlocked() {
    std::erase_if(kept_, [](const Handle& handle) {
      if (handle.process == getpid() && is_blocked(handle.descriptor, kWholeFile, LockKind::exclusive))
        return false;
      ::close(handle.descriptor);
      return true;
    });
  }

  std::mutex mutex_;
  std::vector<Handle> kept_;
};

Result<OsFile> OsFile::open(const std::string& path, Access access, std::optional<Permissions> permissions) {
  const bool writes = access != Access::read;
  struct stat facts = {};
  if (lstat(path.c_str(), &facts) == 0) {
    if (!S_ISREG(facts.st_mode))
      return Status(Code::invalid_argument, concat("`", path, "` is no ordinary file; move it away"));
    if (const std::optional<Handle> kept = Closer::of_process().reuse(facts, writes))
      return OsFile(path, *kept);
  }
  const int flags =
      (writes ? O_RDWR : O_RDONLY) | (access == Access::create ? O_CREAT : 0) | O_CLOEXEC | O_NOFOLLOW;
  int descriptor = uninterrupted([&] { return ::open(path.c_str(), flags, permissions ? 0600 : 0644); });
  // In a program whose standard streams are closed, its messages would land in the file.
  if (descriptor >= 0 && descriptor <= STDERR_FILENO)
    ::close(std::exchange(descriptor, fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)));
  if (descriptor < 0 || fstat(descriptor, &facts) != 0)
    return os_failure(path, access == Access::write ? "cannot be written" : "cannot be opened");
  // Some file systems have no owners or modes, and only root may give a file away.
  if (access == Access::create && permissions && facts.st_size == 0) {
    fchmod(descriptor, permissions->mode);
    [[maybe_unused]] const int given = fchown(descriptor, permissions->user, permissions->group);
  }
  return OsFile(path, {descriptor, writes, facts.st_dev, facts.st_ino, getpid()});
}

OsFile& OsFile::operator=(OsFile&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(handle_, other.handle_);
  std::swap(mappings_, other.mappings_);
  return *this;
}

OsFile::~OsFile() {
  if (handle_.descriptor < 0) return;
  for (const auto& [address, size] : mappings_) munmap(address, size);
  if (handle_.process == getpid()) static_cast<void>(lock(kWholeFile, LockKind::none));
  Closer::of_process().close(handle_);
}

bool OsFile::is_in_place() const {
  struct stat facts = {};
  return stat(path_.c_str(), &facts) == 0 && facts.st_dev == handle_.device && facts.st_ino == handle_.inode;
}

Permissions OsFile::permissions() const {
  struct stat facts = {};
  fstat(handle_.descriptor, &facts);
  return {facts.st_mode & 0666U, facts.st_uid, facts.st_gid};
}

Result<std::uint64_t> OsFile::size() const {
  const off_t end = lseek(handle_.descriptor, 0, SEEK_END);
  if (end < 0) return os_failure(path_, "could not be read");
  return static_cast<std::uint64_t>(end);
}

Result<std::string> OsFile::read(std::uint64_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got = uninterrupted([&] {
      return pread(handle_.descriptor, bytes.data() + done, count - done, static_cast<off_t>(offset + done));
    });
    if (got < 0) return os_failure(path_, "could not be read");
    if (got == 0) break;
    done += static_cast<std::size_t>(got);
  }
  bytes.resize(done);
  return bytes;
}

Result<std::optional<std::uint64_t>> OsFile::find(std::string_view bytes, std::uint64_t offset) const {
  constexpr std::size_t kStride = 1 << 14;
  for (;; offset += kStride) {
    TIDEPOOL_TRY_VALUE(block, read(offset, kStride + bytes.size()));
    if (const std::size_t at = block.find(bytes); at != std::string::npos) return std::optional(offset + at);
    if (block.size() <= kStride) return std::optional<std::uint64_t>();
  }
}

Status OsFile::write(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t put = uninterrupted(
        [&] { return pwrite(handle_.descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
    if (put <= 0) return os_failure(path_, "could not be written");
    bytes.remove_prefix(static_cast<std::size_t>(put));
    offset += static_cast<std::uint64_t>(put);
  }
  return {};
}

Status OsFile::truncate(std::uint64_t size) const {
  const int result = uninterrupted([&] { return ftruncate(handle_.descriptor, static_cast<off_t>(size)); });
  return result == 0 ? Status() : os_failure(path_, "could not be written");
}

Status OsFile::sync() const {
  const int result = uninterrupted([&] { return fsync(handle_.descriptor); });
  return result == 0 ? Status() : os_failure(path_, "could not be synced");
}

Status OsFile::rename(const std::string& path) {
  TIDEPOOL_TRY(rename_file(path_, path));
  path_ = path;
  return {};
}

Status OsFile::lock(ByteRange range, LockKind kind) const {
  struct flock lock = describe_lock(range, kind);
  if (fcntl(handle_.descriptor, F_OFD_SETLK, &lock) == 0) return {};
  if (errno != EAGAIN && errno != EACCES) return os_failure(path_, "could not be locked");
  return {Code::busy,
          concat("`", path_, "` is locked by another connection; close the other program, or try again")};
}

bool OsFile::would_block(ByteRange range, LockKind kind) const {
  return is_blocked(handle_.descriptor, range, kind);
}

Result<void*> OsFile::map(ByteRange range) {
  const std::uint64_t lead = range.first % static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  void* address = mmap(nullptr, lead + range.count, PROT_READ | (is_writable() ? PROT_WRITE : 0), MAP_SHARED,
                       handle_.descriptor, static_cast<off_t>(range.first - lead));
  if (address == MAP_FAILED)
    return os_failure(path_, "could not be mapped");  // NOLINT(performance-no-int-to-ptr)
  mappings_.emplace_back(address, lead + range.count);
  return static_cast<void*>(static_cast<char*>(address) + lead);
}

bool file_exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

std::uint64_t size_of_file(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  return error ? 0 : size;
}

std::string real_path(const std::string& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  std::filesystem::path whole = std::filesystem::absolute(path, error);
  for (int links = 0; links < kMostLinks && std::filesystem::is_symlink(whole, error); ++links)
    whole = whole.parent_path() / std::filesystem::read_symlink(whole, error);
  const std::filesystem::path real = std::filesystem::weakly_canonical(whole, error);
  return (error ? whole : real).string();
}

Status rename_file(const std::string& from, const std::string& to) {
  return ::rename(from.c_str(), to.c_str()) == 0 ? Status() : os_failure(to, "could not be replaced");
}

Status sync_folder_of(const std::string& path) {
  const std::string folder = std::filesystem::path(path).parent_path().string();
  const int descriptor = uninterrupted([&] { return ::open(folder.c_str(), O_RDONLY | O_CLOEXEC); });
  // As in SQLite, a folder that cannot be opened, or whose file system does not sync folders, is no failure.
  if (descriptor < 0) return {};
  const int error = fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
  ::close(descriptor);
  return error == 0 ? Status() : os_failure(folder, "could not be synced", error);
}

}  // namespace tidepool::detail
