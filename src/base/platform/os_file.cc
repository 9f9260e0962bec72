// What is the same on every platform.
#include "src/base/platform/os_file.h"

#include "src/base/platform/system.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

Status os_failure(const std::string& path, std::string_view problem, std::error_code cause) {
  using std::errc;
  const bool is_denied = cause == errc::permission_denied || cause == errc::operation_not_permitted ||
                         cause == errc::read_only_file_system;
  const std::string_view way_out = cause == errc::no_space_on_device ? "free some disk space and try again"
                                   : cause == errc::no_such_file_or_directory
                                       ? "check the path, and that its folder exists"
                                   : is_denied ? "check its and its folder's permissions"
                                               : "check the disk and try again";
  return {Code::io, concat("`", path, "` ", problem, " (", cause.message(), "); ", way_out)};
}

Status lock_is_busy(const std::string& path) {
  return {Code::busy,
          concat("`", path, "` is locked by another connection; close the other program, or try again")};
}

OsFile& OsFile::operator=(OsFile&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(handle_, other.handle_);
  std::swap(mappings_, other.mappings_);
  std::swap(held_, other.held_);
  return *this;
}

Result<std::optional<std::uint64_t>> OsFile::find(std::string_view bytes, std::uint64_t offset) const {
  constexpr std::size_t kStride = 1 << 14;
  for (;; offset += kStride) {
    TIDEPOOL_TRY_VALUE(block, read(offset, kStride + bytes.size()));
    if (const std::size_t at = block.find(bytes); at != std::string::npos) return std::optional(offset + at);
    if (block.size() <= kStride) return std::optional<std::uint64_t>();
  }
}

Status OsFile::rename(const std::string& path) {
  TIDEPOOL_TRY(rename_file(path_, path));
  path_ = path;
  return {};
}

bool file_exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path_of(path), error);
}

std::string real_path(const std::string& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  std::filesystem::path whole = std::filesystem::absolute(path_of(path), error);
  for (int links = 0; links < kMostLinks && std::filesystem::is_symlink(whole, error); ++links)
    whole = whole.parent_path() / std::filesystem::read_symlink(whole, error);
  const std::filesystem::path real = std::filesystem::weakly_canonical(whole, error);
  return text_of(error ? whole : real);
}

}  // namespace tidepool::detail
