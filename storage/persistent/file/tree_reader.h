// Reads the rows of a damaged file straight from its pages. SQLite gives up on a table at its first bad page,
// and on the whole file if that page is the first.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "storage/persistent/file/sqlite.h"

namespace tidepool::detail {

/// Both ends are included.
struct IdRange {
  std::int64_t first = std::numeric_limits<std::int64_t>::min();
  std::int64_t last = std::numeric_limits<std::int64_t>::max();
};

class TreeReader {
 public:
  /// The values last for the call. An INTEGER PRIMARY KEY is null among them, since it is the id.
  using Visit = std::function<Status(std::int64_t id, std::span<SqlValue> values)>;

  /// With `plays_log`, the intact commits of the file's log count. The file must outlive the reader.
  static Result<TreeReader> open(const OsFile& file, bool plays_log);

  /// Visits each row under `page` that can be read, and adds to `gaps` where there may have been others. Only
  /// `visit` and the disk can make it fail.
  Status walk(std::uint64_t page, const Visit& visit, std::vector<IdRange>& gaps) {
    return walk(page, {}, 0, visit, gaps);
  }

  /// During a visit: whether the row ends in a page of nothing but zeros, which its form cannot show to be
  /// damage.
  bool row_ends_in_zeros() const { return row_ends_in_zeros_; }

  /// The pages of rows that no walk has reached and that are not free: their parent was damaged.
  Result<std::vector<std::uint64_t>> stray_leaves();
  /// As walk(), but any number of times.
  Status read_leaf(std::uint64_t page, const Visit& visit);

 private:
  explicit TreeReader(const OsFile& file) : file_(&file) {}

  Result<std::string> read_page(std::uint64_t page) const;
  /// False if it is no page, or has been reached too often to be part of a sound tree.
  bool reach(std::uint64_t page);
  Status walk(std::uint64_t page, IdRange ids, int depth, const Visit& visit, std::vector<IdRange>& gaps);
  /// Returns whether every cell could be read.
  Result<bool> visit_cells(std::string_view page, std::size_t header, const Visit& visit);
  Result<std::optional<std::string>> read_payload(std::string_view cell, std::uint64_t size);

  const OsFile* file_;
  std::optional<OsFile> log_;
  std::map<std::uint64_t, std::uint64_t> logged_pages_;
  std::size_t page_size_ = 0;
  std::size_t usable_size_ = 0;
  bool row_ends_in_zeros_ = false;
  /// By page, from 1.
  std::vector<std::uint8_t> times_reached_;
};

}  // namespace tidepool::detail
