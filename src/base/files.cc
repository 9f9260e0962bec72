// File access through the C and C++ standard libraries.
#include "src/base/files.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "src/base/platform/os_file.h"
#include "src/base/platform/system.h"
#include "tidepool/detail/concat.h"

namespace tidepool {
namespace {

using detail::concat;
using detail::open_stream;
using detail::path_of;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

Status failure(std::string_view action, const std::string& path, std::error_code cause) {
  const bool is_missing = cause == std::errc::no_such_file_or_directory;
  return {is_missing ? Code::not_found : Code::io,
          concat("cannot ", action, " `", path, "`: ", cause.message(), "; check the path",
                 is_missing ? "" : " and its permissions")};
}

std::error_code last_error() { return {errno, std::generic_category()}; }

}  // namespace

bool is_save(const std::string& path) {
  // Looking into a pipe would take its bytes.
  if (std::error_code error; !std::filesystem::is_regular_file(path_of(path), error)) return false;
  const File file(open_stream(path, false));
  std::array<char, 16> bytes{};
  if (!file || std::fread(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) return false;
  const std::string_view start(bytes.data(), bytes.size());
  return start == std::string_view("SQLite format 3", bytes.size()) || start.starts_with("\x37\x7f\x06");
}

Status too_large(const std::string& path, std::size_t most_bytes) {
  return {Code::invalid_argument,
          concat("`", path, "` is past the limit of ", most_bytes >> 20, " MiB; split it")};
}

Result<std::string> read_file(const std::string& path, std::size_t most_bytes) {
  const File file(open_stream(path, false));
  if (!file) return failure("read", path, last_error());
  std::string contents;
  // A pipe has no size.
  std::error_code unknown;
  if (const std::uintmax_t size = std::filesystem::file_size(path_of(path), unknown); !unknown) {
    if (size > most_bytes) return too_large(path, most_bytes);
    contents.reserve(static_cast<std::size_t>(size));
  }
  std::array<char, 1 << 14> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    contents.append(block.data(), size);
    if (contents.size() > most_bytes) return too_large(path, most_bytes);
  }
  if (std::ferror(file.get()) != 0) return failure("read", path, last_error());
  return contents;
}

Status write_file(const std::string& path, std::string_view contents) {
  if (const Result<std::string> old = read_file(path, contents.size()); old && *old == contents) return {};
  if (is_save(path))
    return {Code::refused, concat("cannot write `", path, "`: it holds a save; give another file")};
  std::error_code error;
  const std::filesystem::path folder = path_of(path).parent_path();
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) return failure("make the folder", detail::text_of(folder), error);

  const std::string draft = path + ".partial";
  File file(open_stream(draft, true));
  if (!file) return failure("write", path, last_error());
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size();
  Status status = std::fclose(file.release()) == 0 && written ? detail::rename_file(draft, path)
                                                              : failure("write", path, last_error());
  if (!status) detail::remove_file(draft);
  return status;
}

Status check_is_no_input(const std::string& output, std::span<const std::string> inputs) {
  for (const std::string& input : inputs) {
    if (std::error_code error; std::filesystem::equivalent(path_of(input), path_of(output), error))
      return {Code::invalid_argument,
              concat("`", input, "` is already in use by this call; name another file to write")};
  }
  return {};
}

}  // namespace tidepool
