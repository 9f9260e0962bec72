// Tells an overwritten file from one that was only touched, or checkpointed by another connection.
#include "storage/persistent/overwrite_guard.h"

#include "storage/persistent/file/connecting.h"
#include "storage/persistent/keys.h"

namespace tidepool::detail {
namespace {

// SQLite's own default.
constexpr int kCheckpointPages = 1000;

}  // namespace

OverwriteGuard::OverwriteGuard(const Connection& connection)
    : connection_(connection), path_(sqlite3_db_filename(connection.handle(), "main")) {
  sqlite3_file_control(connection_.handle(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file_));
  remember();
  const auto hook = [](void* guard, sqlite3*, const char*, int log_pages) {
    static_cast<OverwriteGuard*>(guard)->after_commit(log_pages);
    return SQLITE_OK;
  };
  sqlite3_wal_hook(connection_.handle(), hook, this);
}

OverwriteGuard::~OverwriteGuard() {
  sqlite3_wal_hook(connection_.handle(), nullptr, nullptr);
  if (connection_.has_moved()) {
    // The connection still has the file that the log belongs to, but would not merge it as it closes.
    checkpoint(SQLITE_CHECKPOINT_TRUNCATE);
  } else if (is_overwritten()) {
    allow_checkpoints(connection_, false);
    set_log_aside();
  }
}

bool OverwriteGuard::is_overwritten() {
  const Stamp stamp = read_stamp();
  if (stamp == stamp_) return false;
  // A checkpoint announces itself before it writes, so the progress is read last.
  if (sample_pages(stamp.size) != sample_ && read_progress() == progress_) return true;
  remember();
  return false;
}

void OverwriteGuard::checkpoint(int mode) {
  if (is_overwritten()) return;
  sqlite3_wal_checkpoint_v2(connection_.handle(), "main", mode, nullptr, nullptr);
  remember();
}

OverwriteGuard::Stamp OverwriteGuard::read_stamp() const {
  std::error_code error;
  Stamp stamp{std::filesystem::last_write_time(path_, error)};
  file_->pMethods->xFileSize(file_, &stamp.size);
  return stamp;
}

// The places are those of the header in SQLite's "WAL-mode File Format", in words.
OverwriteGuard::Progress OverwriteGuard::read_progress() const {
  constexpr int kRegionBytes = 32768;
  constexpr std::size_t kSalt = 8, kMerged = 24, kAttempted = 32;
  volatile void* region = nullptr;
  file_->pMethods->xShmMap(file_, 0, kRegionBytes, 0, &region);
  if (region == nullptr) return {};
  const auto* words = static_cast<const volatile std::uint32_t*>(region);
  return {{words[kSalt], words[kSalt + 1]}, words[kMerged], words[kAttempted]};
}

// Two saves of one game may have the same header. This covers all of a small file, and a spread of a large
// one.
std::uint64_t OverwriteGuard::sample_pages(sqlite3_int64 size) const {
  constexpr int kPageBytes = 4096;
  constexpr sqlite3_int64 kMostPages = 256;
  const sqlite3_int64 stride = (size / (kPageBytes * kMostPages) + 1) * kPageBytes;
  std::array<char, kPageBytes> page{};
  auto sum = static_cast<std::uint64_t>(size);
  for (sqlite3_int64 offset = 0; offset < size; offset += stride) {
    file_->pMethods->xRead(file_, page.data(), kPageBytes, offset);
    sum = scramble(sum) ^ hash_bytes({page.data(), page.size()});
  }
  return sum;
}

void OverwriteGuard::remember() {
  progress_ = read_progress();
  stamp_ = read_stamp();
  sample_ = sample_pages(stamp_.size);
}

void OverwriteGuard::after_commit(int log_pages) {
  if (const Progress now = read_progress(); now.salt != progress_.salt) progress_ = {now.salt};
  if (log_pages >= kCheckpointPages) checkpoint(SQLITE_CHECKPOINT_PASSIVE);
}

// The next open would play it into the other file.
void OverwriteGuard::set_log_aside() const {
  const std::string log_path = path_.string() + kWalSuffix;
  sqlite3_file* log = nullptr;
  sqlite3_file_control(connection_.handle(), "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log));
  if (log == nullptr || log->pMethods == nullptr) return;
  std::error_code error;
  std::filesystem::copy_file(log_path, log_path + ".unmerged",
                             std::filesystem::copy_options::overwrite_existing, error);
  log->pMethods->xTruncate(log, 0);
  log->pMethods->xSync(log, SQLITE_SYNC_NORMAL);
}

}  // namespace tidepool::detail
