// The log's header and frames, as "The Write-Ahead Log" in SQLite's "Database File Format" gives them.
#include "storage/persistent/file/log.h"

#include <array>

#include "storage/persistent/file/pages.h"

namespace tidepool::detail {
namespace {

constexpr std::uint32_t kLogMagic = 0x377F0682;

/// Runs on from the header through every frame.
class LogChecksum {
 public:
  explicit LogChecksum(bool is_big_endian) : is_big_endian_(is_big_endian) {}

  void add(std::string_view bytes) {
    for (std::size_t at = 0; at + 8 <= bytes.size(); at += 8) {
      sums_[0] += word(bytes.data() + at) + sums_[1];
      sums_[1] += word(bytes.data() + at + 4) + sums_[0];
    }
  }
  bool is_at(std::string_view bytes, std::size_t offset) const {
    return big_endian(bytes, offset) == sums_[0] && big_endian(bytes, offset + 4) == sums_[1];
  }

 private:
  std::uint32_t word(const char* bytes) const {
    std::uint32_t number = 0;
    for (int i = 0; i < 4; ++i)
      number = number << 8 | static_cast<std::uint8_t>(bytes[is_big_endian_ ? i : 3 - i]);
    return number;
  }

  bool is_big_endian_;
  std::array<std::uint32_t, 2> sums_ = {};
};

}  // namespace

// A log that starts again gets a new salt, and is written over from its start. So a frame with the log's salt
// is of this log, wherever it lies, and one with another salt is left from before.
Result<Log> Log::read(const OsFile& file, std::size_t page_size) {
  constexpr std::size_t kLargestPage = 65536;
  TIDEPOOL_TRY_VALUE(header, file.read(0, kLogHeaderBytes));
  LogChecksum checksum((big_endian(header, 0) & 1) != 0);
  checksum.add(std::string_view(header).substr(0, 24));
  bool is_intact = (big_endian(header, 0) & ~1U) == kLogMagic && checksum.is_at(header, 24) &&
                   big_endian(header, 8) <= kLargestPage;
  if (is_intact) page_size = big_endian(header, 8);
  std::uint64_t salt = is_intact ? big_endian(header, 16, 8) : 0;

  Log log;
  std::optional<CommitStamp> stamp;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> written;
  for (std::uint64_t at = kLogHeaderBytes;; at += kFrameHeaderBytes + page_size) {
    TIDEPOOL_TRY_VALUE(frame, file.read(at, kFrameHeaderBytes + page_size));
    if (frame.size() < kFrameHeaderBytes + page_size) return log;
    const std::string_view page = std::string_view(frame).substr(kFrameHeaderBytes);
    if (salt == 0) salt = big_endian(frame, 8, 8);
    bool is_of_log = big_endian(frame, 8, 8) == salt;
    if (is_intact) {
      checksum.add(std::string_view(frame).substr(0, 8));
      checksum.add(page);
      is_intact = is_of_log && checksum.is_at(frame, 16);
      is_of_log = is_of_log || checksum.is_at(frame, 16);
    }
    if (!is_of_log) continue;
    if (const std::optional<CommitStamp> found = stamp_in_page(page)) {
      stamp = found;
      log.stamp_page = big_endian(frame, 0);
    }
    if (is_intact) written.emplace_back(big_endian(frame, 0), at + kFrameHeaderBytes);
    // The last frame of a commit gives the database's size.
    if (big_endian(frame, 4) == 0) continue;
    log.commits.push_back({at + frame.size(), std::exchange(stamp, std::nullopt)});
    if (!is_intact) continue;
    log.intact = log.commits.size();
    for (const auto& [number, start] : std::exchange(written, {})) log.pages[number] = start;
  }
}

Result<OsFile> copy_log(const OsFile& log, std::uint64_t size, const std::string& path) {
  constexpr std::uint64_t kBlockBytes = 1 << 20;
  const auto copy = [&]() -> Result<OsFile> {
    TIDEPOOL_TRY_VALUE(target, OsFile::open(path, OsFile::Access::create, log.permissions()));
    for (std::uint64_t at = 0; at < size; at += kBlockBytes) {
      TIDEPOOL_TRY_VALUE(block, log.read(at, std::min(kBlockBytes, size - at)));
      TIDEPOOL_TRY(target.write(at, block));
    }
    TIDEPOOL_TRY(target.sync());
    return std::move(target);
  };
  remove_file(path);
  Result<OsFile> copied = copy();
  if (!copied) remove_file(path);
  return copied;
}

}  // namespace tidepool::detail
