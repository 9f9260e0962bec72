// Reads a `residency: disk` table through SQLite, in the order that a resident table would give.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "storage/persistent/row_codec.h"

namespace tidepool::detail {

class StoredTable;

/// Its table keeps it between uses. It holds the file's read transaction open from open() to close().
class DiskCursor {
 public:
  explicit DiskCursor(const StoredTable& table);

  /// With neither an id nor a range, every row.
  void open(const std::int64_t* id, const KeyRange* range, const Pushdown* pushdown);
  void close();

  RowRef next();
  void skip_group(std::uint32_t columns);
  const Status& status() const { return status_; }
  /// If it was opened on this record's id, its row takes the record's values, as a resident row would.
  void follow_update(const std::byte* record);

 private:
  /// One SELECT's conditions. A walk is several of these where one would not follow the index.
  struct Segment {
    std::string where;
    std::vector<SqlValue> arguments;
    /// How many more index columns have one value. Ordering by those too could make SQLite sort.
    std::size_t fixed_columns = 0;
  };

  void choose_columns(const Pushdown* pushdown);
  void add_conditions(const Pushdown& pushdown);
  /// `test` ends the condition, or if there is a value comes before it.
  void require(Segment& segment, ColumnIndex column, std::string_view test, const KeyPart* value = nullptr);
  void add_segments(Segment segment, std::size_t position, KeyRange::Bound lower, KeyRange::Bound upper);
  void add_segments_after_current(std::size_t position);
  std::string select_sql(const Segment& segment) const;

  Status start_segment();
  void end_segment();
  Result<bool> advance();
  void own_text();

  /// Returns whether the row with the cursor's id is withheld, and so not in the file.
  bool open_withheld();
  RowRef next_withheld();
  /// By the first `columns` index columns, ascending.
  int compare_keys(RowRef a, RowRef b, std::size_t columns) const;
  bool precedes(RowRef a, RowRef b) const;

  const StoredTable& table_;
  const RowCodec& codec_;
  std::vector<std::byte> record_;
  std::vector<std::byte*> cells_;
  std::vector<std::uint32_t> positions_;
  std::vector<SqlValue> values_;

  std::optional<std::int64_t> id_;
  const IndexInfo* index_ = nullptr;
  KeyRange range_;
  /// The conditions that every segment has.
  Segment common_;
  /// Those still to come, last first.
  std::vector<Segment> segments_;
  /// The bytes of the arguments: of `common_` first.
  std::deque<std::string> argument_bytes_;
  std::size_t common_bytes_ = 0;
  /// The text of a row that was updated.
  std::deque<std::string> updated_text_;

  /// The row that was given last, and whether `record_` has one that is still to be given.
  RowRef current_;
  bool is_ahead_ = false;
  /// The next of the table's WithheldRows, and the two ways to the rest. At most one has any.
  RowRef withheld_;
  IndexCursor withheld_range_;
  SlotScan withheld_scan_;

  std::string sql_;
  Statement statement_;
  Status status_;
};

}  // namespace tidepool::detail
