// One table's way through a migration: which old column feeds which new one, and the copying of its rows.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "src/base/strings.h"
#include "storage/persistent/stored_schema.h"
#include "storage/table/conversion.h"
#include "tidepool/migration.h"

namespace tidepool::detail {

/// What a table is called while a migration replaces or drops it.
std::string set_aside_name(const std::string& table);

/// The loss for a change that costs no value, but is what an older build would do to a newer save.
MigrationReport::Loss possible_downgrade(std::string subject, std::string_view change);

/// For each wanted table or column, the old one that it continues: by `renamed_from` unless the file has seen
/// that rename, and otherwise by name.
template <class Item>
std::vector<std::optional<std::uint32_t>> match_by_name(const std::vector<Item>& old,
                                                        const std::vector<const Item*>& wanted) {
  std::vector<std::optional<std::uint32_t>> sources(wanted.size());
  std::vector<bool> taken(old.size());
  std::map<std::string, std::uint32_t> positions;
  for (std::uint32_t i = 0; i < old.size(); ++i) positions.emplace(fold_case(old[i].name), i);
  const auto find = [&](const std::string& name) {
    const auto found = positions.find(fold_case(name));
    return found != positions.end() ? std::optional(found->second) : std::nullopt;
  };
  const auto claim = [&](std::size_t item, std::optional<std::uint32_t> source) {
    if (sources[item] || !source || taken[*source]) return;
    sources[item] = source;
    taken[*source] = true;
  };
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const std::optional<std::uint32_t> namesake = find(wanted[i]->name);
    if (!namesake || old[*namesake].renamed_from != as_word(wanted[i]->renamed_from))
      claim(i, find(wanted[i]->renamed_from));
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) claim(i, find(wanted[i]->name));
  return sources;
}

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
  std::string subject(const std::string& column) const;
  /// If not, the SQLite table stays as it is.
  bool rebuilds() const { return rebuilds_; }
  /// Whether the rows are already known to satisfy this column's relation.
  bool had_relation(ColumnIndex column) const;

  /// Whether the table, a column or an enum's member gets another name.
  bool renames() const;
  /// Adds to `after` the columns that this adds, and those of `before` that it keeps.
  void note_fills(const Fills& before, Fills& after) const;

  /// Fills the new table from the one set aside, and reports what changed and what was lost.
  Status copy_rows(const Connection& connection, const Narrowing& narrowing, MigrationReport& report) const;

 private:
  void match_columns();
  void describe(MigrationReport& report) const;
  std::string select_old_rows() const;
  Result<std::int64_t> count_unlike(const Connection& connection, ColumnIndex source,
                                    const std::string& fill) const;
  Status report_dropped_columns(const Connection& connection, const Narrowing& narrowing,
                                MigrationReport& report) const;
  void report_guesses(MigrationReport& report) const;
  bool was_rounded(ColumnIndex source, std::span<const SqlValue> values) const;
  Status check_filled(const Connection& connection, const Conversion& conversion, ColumnIndex column,
                      std::byte* old_record) const;

  std::shared_ptr<const Catalog> old_catalog_;
  TableShape old_shape_;
  RowCodec old_codec_;
  const RowCodec& target_;
  bool adopts_;
  bool rebuilds_ = false;
  /// For each new column.
  std::vector<std::optional<ColumnIndex>> sources_;
};

}  // namespace tidepool::detail
