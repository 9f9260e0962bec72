// One saved table's way through a migration: from its old SQLite table, through a TableConversion, to its new
// one.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "storage/persistent/stored_schema.h"
#include "storage/table/table_conversion.h"

namespace tidepool::detail {

/// When a migration may drop or narrow what holds no value.
struct Narrowing {
  /// If not, the schema may be an older build's that has never had the file, and each such change is a loss.
  bool is_meant = false;
  /// These values do not count, since the build that added their columns would give them again.
  Fills filled;
};

class TableMove {
 public:
  /// From a table that the file's own catalog describes.
  TableMove(std::shared_ptr<const Catalog> old_catalog, TableIndex old_table, const RowCodec& target,
            bool adopts = false);
  TableMove(const TableMove&) = delete;
  TableMove& operator=(const TableMove&) = delete;

  /// From a table that something else made, which is taken to have the wanted types.
  static Result<std::unique_ptr<TableMove>> adopt(const Connection& connection, const std::string& old_name,
                                                  const RowCodec& target);

  const RowCodec& target() const { return target_; }
  const std::string& old_name() const { return old_shape_.info.name; }
  /// What a report calls one of its columns.
  std::string subject(const std::string& column) const { return conversion_.subject(column); }
  /// If not, the SQLite table stays as it is.
  bool rebuilds() const { return rebuilds_; }
  /// Whether it has values for this column of the new table.
  bool feeds(ColumnIndex column) const { return conversion_.source(column).has_value(); }
  /// Whether the rows are already known to satisfy this column's relation.
  bool had_relation(ColumnIndex column) const;

  /// Adds the ids of content that the old rows hold.
  Status add_held_ids(const Connection& connection, HeldIds& held) const;
  /// The patch must outlive it.
  void follow(const ContentPatch& patch);

  bool renames() const { return conversion_.renames(); }
  /// Adds to `after` the columns that this adds, and those of `before` that it keeps.
  void note_fills(const Fills& before, Fills& after) const;

  /// Fills the new table from the one set aside, and reports what changed and what was lost.
  Status copy_rows(const Connection& connection, const Narrowing& narrowing, MigrationReport& report);
  /// In place of that, for an old table that has only some of the columns: stores those to the rows of the
  /// new one that have their ids.
  Status copy_columns(const Connection& connection, MigrationReport& report);

 private:
  std::string select_old_rows() const;
  Result<std::int64_t> count_unlike(const Connection& connection, ColumnIndex source,
                                    const std::string& fill) const;
  Status report_dropped_columns(const Connection& connection, const Narrowing& narrowing,
                                MigrationReport& report) const;
  void report_guesses(MigrationReport& report) const;
  bool was_rounded(ColumnIndex source, std::span<const SqlValue> values) const;

  std::shared_ptr<const Catalog> old_catalog_;
  TableShape old_shape_;
  RowCodec old_codec_;
  const RowCodec& target_;
  bool adopts_;
  TableConversion conversion_;
  bool rebuilds_;
  /// For an adopted table that has no id: what to number its rows by, as an SQL window.
  std::optional<std::string> numbering_;
};

}  // namespace tidepool::detail
